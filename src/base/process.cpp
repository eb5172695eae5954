#include "base/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <boost/version.hpp>
#include <csignal>
#include <cstring>
#include <mutex>
#include <thread>

#if BOOST_VERSION >= 108600
#include <boost/process/v1/args.hpp>
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/env.hpp>
#include <boost/process/v1/error.hpp>
#include <boost/process/v1/exe.hpp>
#include <boost/process/v1/extend.hpp>
namespace bp = boost::process::v1;
#else
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/error.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
namespace bp = boost::process;
#endif

#include "base/descriptor.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/files.hpp"

// Boost.Process starts the child. Pipes and waiting are done here, because its pipes leak into
// children started in parallel and its timed wait sleeps out the whole time.

namespace cudaop::core {
namespace {

std::atomic<int> received_signal{0};

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
      throw Error(Failure::system, std::string("cannot create a pipe: ") + std::strerror(errno),
                  "raise the limit of open files (ulimit -n), or lower MAX_JOBS");
    }
    read = Descriptor(ends[0]);
    write = Descriptor(ends[1]);
  }
  Descriptor read;
  Descriptor write;
};

void become_child(const Pipe& out, const Pipe& err) {
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::dup2(out.write.get(), STDOUT_FILENO);
  ::dup2(err.write.get(), STDERR_FILENO);
  ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
}

/// Reads what arrives within `wait_ms`. Returns whether anything did.
bool drain(Pipe& out, Pipe& err, Outcome& outcome, int wait_ms) {
  constexpr std::size_t kept = std::size_t{32} << 20;
  std::array<pollfd, 2> polled{{{out.read.get(), POLLIN, 0}, {err.read.get(), POLLIN, 0}}};
  if (::poll(polled.data(), polled.size(), wait_ms) <= 0) return false;
  std::array<char, 65536> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (const bool is_out : {true, false}) {
    if (polled[is_out ? 0 : 1].revents == 0) continue;
    Descriptor& stream = is_out ? out.read : err.read;
    std::string& text = is_out ? outcome.out : outcome.err;
    const auto count = ::read(stream.get(), buffer.data(), buffer.size());
    if (count == 0 || (count < 0 && errno != EINTR)) stream.close();
    if (count > 0 && text.size() < kept)
      text.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return true;
}

Outcome await(pid_t child, Pipe& out, Pipe& err, TimeLimit time_limit) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = time_limit ? Clock::now() + *time_limit : Clock::time_point::max();
  out.write.close();
  err.write.close();
  Outcome outcome;
  int status = 0;
  auto pause = std::chrono::microseconds(20);
  while (::waitpid(child, &status, WNOHANG) == 0) {
    if (received_signal != 0 || Clock::now() > deadline) {
      ::kill(-child, SIGKILL);
      ::kill(child, SIGKILL);
      // A process stuck in the kernel, as a broken driver leaves it, may never be reaped.
      for (int i = 0; i < 200 && ::waitpid(child, &status, WNOHANG) == 0; ++i)
        ::poll(nullptr, 0, 5);
      throw_if_interrupted();
      outcome.end = Outcome::End::timed_out;
      return outcome;
    }
    if (out.read || err.read) {
      drain(out, err, outcome, 50);
    } else {
      std::this_thread::sleep_for(pause);
      pause = std::min(2 * pause, std::chrono::microseconds(20'000));
    }
  }
  // A daemon started by the child may keep the pipes open, so only what is there now is read.
  for (int i = 0; i < 64 && drain(out, err, outcome, 0); ++i) {
  }
  throw_if_interrupted();
  outcome.end = WIFEXITED(status) ? Outcome::End::exited : Outcome::End::signalled;
  outcome.code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
  return outcome;
}

}  // namespace

std::string Outcome::ending() const {
  switch (end) {
    case End::exited:
      return "exited with status " + std::to_string(code);
    case End::signalled:
      return "was ended by signal " + std::to_string(code) + " (" + ::strsignal(code) + ")";
    case End::timed_out:
      return "did not answer in time";
    case End::not_started:
      break;
  }
  return std::string("could not be started: ") + std::strerror(code);
}

Outcome run(const Process& process) {
  throw_if_interrupted();
  const auto program = find_program(process.command.at(0), Environment::current().paths("PATH"));
  if (!program)
    return {Outcome::End::not_started, is_file(process.command[0]) ? EACCES : ENOENT, {}, {}};

  auto variables = Environment::current().variables;
  for (const auto& [name, value] : process.environment) {
    if (value) {
      variables[name] = *value;
    } else {
      variables.erase(name);
    }
  }
  Strings entries;
  for (const auto& [name, value] : variables)
    entries.push_back(std::string(name).append("=").append(value));
  std::vector<char*> environment;
  for (auto& entry : entries) environment.push_back(entry.data());
  environment.push_back(nullptr);

  Pipe out;
  Pipe err;
  std::error_code error;
  pid_t id = 0;
  {
    // Boost's own error pipe is inheritable for a moment.
    static std::mutex starting;
    const std::lock_guard<std::mutex> lock(starting);
    const auto prepare = [&](auto& executor) {
      become_child(out, err);
      executor.env = environment.data();
      if (!process.folder.empty() && ::chdir(process.folder.c_str()) != 0) ::_exit(126);
    };
    bp::child child(bp::exe = program->string(),
                    bp::args = Strings(process.command.begin() + 1, process.command.end()),
                    bp::extend::on_exec_setup = prepare, error);
    id = child.id();
    child.detach();
  }
  if (error) return {Outcome::End::not_started, error.value(), {}, {}};
  return await(id, out, err, process.time_limit);
}

Outcome run_isolated(const std::function<std::string()>& work, TimeLimit time_limit) {
  Pipe out;
  Pipe err;
  const pid_t child = ::fork();
  if (child < 0) return {Outcome::End::not_started, errno, {}, {}};
  if (child == 0) {
    // What the work itself prints must not mix with its result.
    become_child(err, err);
    try {
      ::_exit(out.write.write_all(work()) ? 0 : 1);
    } catch (const std::exception& error) {
      err.write.write_all(error.what());
      ::_exit(1);
    }
  }
  return await(child, out, err, time_limit);
}

void handle_signals() {
  std::signal(SIGCHLD, SIG_DFL);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    // A signal that our parent ignores, as nohup does, stays ignored.
    if (std::signal(number, [](int received) { received_signal = received; }) == SIG_IGN) {
      std::signal(number, SIG_IGN);
    }
  }
}

void throw_if_interrupted() {
  if (received_signal != 0) throw Interrupted(received_signal);
}

}  // namespace cudaop::core
