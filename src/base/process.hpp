#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/path.hpp"

namespace cudaop::core {

using TimeLimit = std::optional<std::chrono::milliseconds>;

struct Process {
  /// The program, then its arguments. No shell is involved.
  Strings command;
  /// Changes to our own environment; no value removes the variable.
  std::map<std::string, std::optional<std::string>> environment = {};
  TimeLimit time_limit = {};
  Path folder = {};
};

struct Outcome {
  enum class End { exited, signalled, timed_out, not_started };
  End end = End::not_started;
  /// The exit status, the signal or the errno, according to `end`.
  int code = 0;
  /// Each stream is kept up to 32 MiB.
  std::string out;
  std::string err;

  bool ok() const { return end == End::exited && code == 0; }
  /// How it ended, to follow a program's name: "exited with status 1".
  std::string ending() const;
};

/// Runs a program in its own process group, with no input. Safe to call from several threads.
Outcome run(const Process& process);

/// Runs `work` in a child process and returns its text as `out`, so that code which may hang,
/// crash or leave threads behind cannot harm this one. Call it while there is only one thread.
Outcome run_isolated(const std::function<std::string()>& work, TimeLimit time_limit);

/// Thrown by `run` once this process was told to stop; the child is gone by then.
struct Interrupted : std::exception {
  explicit Interrupted(int number) : signal(number) {}
  int signal;
};

/// Turns SIGINT, SIGTERM and SIGHUP into `Interrupted`, and restores an ignored SIGCHLD, with which
/// no exit status could be read.
void handle_signals();
void throw_if_interrupted();

}  // namespace cudaop::core
