#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <optional>
#include <string>

#include "base/environment.hpp"

namespace cudaop::core {

using TimeLimit = std::optional<std::chrono::milliseconds>;

struct Process {
  /// The program, then its arguments. No shell is involved.
  Strings command;
  Environment environment;
  TimeLimit time_limit = {};
  Path folder = {};
  /// Run it as our caller would have: in our process group, with our input, on a terminal if our
  /// messages go to one. A signal that we receive is passed on, and how it ends is its own affair.
  bool in_our_place = false;
  /// With that, it writes to our own streams, and the outcome holds none of its output.
  bool with_our_streams = false;
  /// Called with its process id every few milliseconds while it runs.
  std::function<void(int)> while_running = {};
  /// If set, this is run in place of a command, as by `run_isolated`.
  std::function<std::string()> work = {};
};

struct Outcome {
  enum class End { exited, signalled, timed_out, not_started };
  End end = End::not_started;
  /// The exit status, the signal or the errno, according to `end`.
  int code = 0;
  /// Each stream is kept up to 32 MiB, or whole for a program run in our place.
  std::string out;
  std::string err;

  bool ok() const { return end == End::exited && code == 0; }
  /// How it ended, to follow a program's name: "exited with status 1".
  std::string ending() const;
};

/// Runs a program, by default in its own process group and with no input. Safe to call from several
/// threads.
Outcome run(const Process& process);

/// Turns this process into the program. Returns only if it cannot be started, with the errno.
int become(const Strings& command);

/// Ends this process as that one ended.
[[noreturn]] void end_as(const Outcome& outcome);

/// The columns of the terminal that standard error goes to; none if it goes elsewhere.
std::optional<int> terminal_width();

/// Runs `work` in a child process and returns its text as `out`, so that code which may hang,
/// crash or leave threads behind cannot harm this one. Call it while there is only one thread.
Outcome run_isolated(const std::function<std::string()>& work, TimeLimit time_limit);

/// Thrown by `run` once this process was told to stop; the child is gone by then.
struct Interrupted : std::exception {
  explicit Interrupted(int number) : signal(number) {}
  int signal;
};

/// Turns SIGINT, SIGQUIT, SIGTERM and SIGHUP into `Interrupted`, and SIGXFSZ into a failed write,
/// and restores an ignored SIGCHLD, with which no exit status could be read.
void handle_signals();
void throw_if_interrupted();

}  // namespace cudaop::core
