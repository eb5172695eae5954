#include "base/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <termios.h>

#include <array>
#include <atomic>
#include <boost/version.hpp>
#include <csignal>
#include <cstring>
#include <mutex>
#include <thread>

#if BOOST_VERSION >= 108600
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/error.hpp>
#include <boost/process/v1/exe.hpp>
#include <boost/process/v1/extend.hpp>
#include <boost/process/v1/posix.hpp>
namespace bp = boost::process::v1;
#else
#include <boost/process/child.hpp>
#include <boost/process/error.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
#include <boost/process/posix.hpp>
namespace bp = boost::process;
#endif

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/files.hpp"

// Boost.Process starts, watches and reaps every child. Its pipes are not used, since they leak into
// children started in parallel, nor its timed wait, which sleeps out the whole time.

namespace cudaop::core {
namespace {

std::atomic<int> received_signal{0};

/// What a child writes to, and the end from which we read it.
struct Channel {
  Descriptor read;
  Descriptor write;
};

Channel open_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw Error(Failure::system, std::string("cannot create a pipe: ") + std::strerror(errno),
                "raise the limit of open files (ulimit -n), or lower MAX_JOBS");
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

/// A pseudo-terminal of the size of ours that leaves the bytes alone, so that a compiler colours
/// and wraps its messages as it would there. A pipe if we have no terminal.
Channel open_like_our_stderr() {
  winsize size{};
  if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) return open_pipe();
  Descriptor master(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  std::array<char, 64> name{};
  if (!master || ::unlockpt(master.get()) != 0 ||
      ::ptsname_r(master.get(), name.data(), name.size()) != 0)
    return open_pipe();
  Descriptor terminal(::open(name.data(), O_WRONLY | O_NOCTTY | O_CLOEXEC));
  termios modes{};
  if (!terminal || ::tcgetattr(terminal.get(), &modes) != 0) return open_pipe();
  ::cfmakeraw(&modes);
  ::tcsetattr(terminal.get(), TCSANOW, &modes);
  ::ioctl(terminal.get(), TIOCSWINSZ, &size);
  return {std::move(master), std::move(terminal)};
}

std::vector<char*> null_terminated(Strings& words) {
  std::vector<char*> pointers;
  for (auto& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// Has the kernel kill a child's whole process group if we die, as when our own group is killed.
/// We hold the one writing end of a pipe, and its closing sends the signal.
class Lifeline {
 public:
  Lifeline() = default;
  Lifeline(const Lifeline&) = delete;
  Lifeline& operator=(const Lifeline&) = delete;
  ~Lifeline() { ::fcntl(pipe_.read.get(), F_SETFL, 0); }

  /// Runs in the child, once it leads its group.
  void hold() const {
    const int end = pipe_.read.get();
    ::fcntl(end, F_SETFD, 0);
    ::fcntl(end, F_SETOWN, -::getpid());
    ::fcntl(end, F_SETSIG, SIGKILL);
    ::fcntl(end, F_SETFL, O_ASYNC);
  }

 private:
  Channel pipe_ = open_pipe();
};

/// Runs in the child. Only calls that are safe after a fork may stand here.
void tie_to_parent(bool in_our_place) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (in_our_place) return;
  ::setpgid(0, 0);
  ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
}

/// Collects the output of a running child until it ends.
class Watch {
 public:
  Watch(Channel out, Channel err, bool in_our_place)
      : streams_{std::move(out.read), std::move(err.read)}, in_our_place_(in_our_place) {}

  Outcome until_end(bp::child& child, TimeLimit time_limit,
                    const std::function<void(int)>& while_running) {
    using Clock = std::chrono::steady_clock;
    const auto deadline = time_limit ? Clock::now() + *time_limit : Clock::time_point::max();
    bool passed_on = false;
    auto pause = std::chrono::microseconds(20);
    std::error_code error;
    while (child.running(error)) {
      if (in_our_place_ && received_signal != 0 && !std::exchange(passed_on, true))
        ::kill(child.id(), received_signal);
      if ((!in_our_place_ && received_signal != 0) || Clock::now() > deadline)
        return give_up_on(child);
      if (while_running) while_running(child.id());
      if (streams_[0] || streams_[1]) {
        drain(while_running ? 10 : 50);
      } else {
        std::this_thread::sleep_for(pause);
        pause = std::min(2 * pause, std::chrono::microseconds(20'000));
      }
    }
    // A daemon started by the child may keep the pipes open, so only what is there now is read.
    for (int i = 0; i < 64 && drain(0); ++i) {
    }
    if (!in_our_place_) throw_if_interrupted();
    const int status = child.native_exit_code();
    outcome_.end = WIFEXITED(status) ? Outcome::End::exited : Outcome::End::signalled;
    outcome_.code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
    return std::move(outcome_);
  }

 private:
  Outcome give_up_on(bp::child& child) {
    ::kill(-child.id(), SIGKILL);
    ::kill(child.id(), SIGKILL);
    // A process stuck in the kernel, as a broken driver leaves it, may never be reaped.
    std::error_code error;
    for (int i = 0; i < 200 && child.running(error); ++i) ::poll(nullptr, 0, 5);
    child.detach();
    throw_if_interrupted();
    outcome_.end = Outcome::End::timed_out;
    return std::move(outcome_);
  }

  /// Reads what arrives within `wait_ms`. Returns whether anything did.
  bool drain(int wait_ms) {
    constexpr std::size_t kept = std::size_t{32} << 20;
    std::array<pollfd, 2> polled{{{streams_[0].get(), POLLIN, 0}, {streams_[1].get(), POLLIN, 0}}};
    if (::poll(polled.data(), polled.size(), wait_ms) <= 0) return false;
    std::array<char, 65536> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (std::size_t i = 0; i < streams_.size(); ++i) {
      if (polled[i].revents == 0) continue;
      std::string& text = i == 0 ? outcome_.out : outcome_.err;
      const auto count = ::read(streams_[i].get(), buffer.data(), buffer.size());
      if (count == 0 || (count < 0 && errno != EINTR)) streams_[i].close();
      if (count > 0 && (in_our_place_ || text.size() < kept))
        text.append(buffer.data(), static_cast<std::size_t>(count));
    }
    return true;
  }

  std::array<Descriptor, 2> streams_;
  bool in_our_place_;
  Outcome outcome_;
};

Outcome run_in_fork(const Process& process) {
  Channel out = open_pipe();
  Channel err = open_pipe();
  pid_t id = ::fork();
  if (id < 0) return {Outcome::End::not_started, errno, {}, {}};
  if (id == 0) {
    tie_to_parent(/*in_our_place=*/false);
    // What the work itself prints must not mix with its result.
    ::dup2(err.write.get(), STDOUT_FILENO);
    ::dup2(err.write.get(), STDERR_FILENO);
    try {
      ::_exit(out.write.write_all(process.work()) ? 0 : 1);
    } catch (const std::exception& error) {
      err.write.write_all(error.what());
      ::_exit(1);
    }
  }
  bp::child child(id);
  Watch watch(std::move(out), std::move(err), /*in_our_place=*/false);
  return watch.until_end(child, process.time_limit, process.while_running);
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
  if (process.work) return run_in_fork(process);
  const auto program = find_program(process.command.at(0), process.environment.paths("PATH"));
  if (!program)
    return {Outcome::End::not_started, is_file(process.command[0]) ? EACCES : ENOENT, {}, {}};

  Strings words = process.command;
  Strings variables;
  for (const auto& [name, value] : process.environment.variables)
    variables.push_back(std::string(name).append("=").append(value));
  std::vector<char*> arguments = null_terminated(words);
  std::vector<char*> environment = null_terminated(variables);
  const Lifeline lifeline;
  // Boost would replace the first word by the program's path, and drop variables with no value.
  const auto prepare = [&](auto& executor) {
    executor.cmd_line = arguments.data();
    executor.env = environment.data();
    tie_to_parent(process.in_our_place);
    if (!process.in_our_place) lifeline.hold();
    if (!process.folder.empty() && ::chdir(process.folder.c_str()) != 0) ::_exit(126);
  };

  Channel out = open_pipe();
  Channel err = process.in_our_place ? open_like_our_stderr() : open_pipe();
  if (process.with_our_streams) {
    out.write = Descriptor(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3));
    err.write = Descriptor(::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3));
  }
  // Boost's own error pipe is inheritable for a moment.
  static std::mutex starting;
  std::unique_lock<std::mutex> lock(starting);
  std::error_code error;
  bp::child child(bp::exe = program->string(), bp::posix::fd.bind(STDOUT_FILENO, out.write.get()),
                  bp::posix::fd.bind(STDERR_FILENO, err.write.get()),
                  bp::extend::on_exec_setup = prepare, error);
  lock.unlock();
  if (error) return {Outcome::End::not_started, error.value(), {}, {}};
  Watch watch(std::move(out), std::move(err), process.in_our_place);
  return watch.until_end(child, process.time_limit, process.while_running);
}

int become(const Strings& command) {
  throw_if_interrupted();
  Strings words = command;
  ::execvp(words.at(0).c_str(), null_terminated(words).data());
  return errno;
}

void end_as(const Outcome& outcome) {
  std::fflush(nullptr);
  if (outcome.end != Outcome::End::signalled) ::_exit(outcome.code);
  std::signal(outcome.code, SIG_DFL);
  std::raise(outcome.code);
  ::_exit(128 + outcome.code);
}

std::optional<int> terminal_width() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 ? std::optional<int>(size.ws_col)
                                                        : std::nullopt;
}

Outcome run_isolated(const std::function<std::string()>& work, TimeLimit time_limit) {
  return run({.time_limit = time_limit, .work = work});
}

void handle_signals() {
  std::signal(SIGCHLD, SIG_DFL);
  // A signal that our parent ignores, as nohup does, stays ignored.
  const auto handle = [](int number, void (*handler)(int)) {
    if (std::signal(number, handler) == SIG_IGN) std::signal(number, SIG_IGN);
  };
  for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGHUP})
    handle(number, [](int received) { received_signal = received; });
  // A handler, unlike SIG_IGN, is not handed down to the compilers.
  handle(SIGXFSZ, [](int /*received*/) {});
}

void throw_if_interrupted() {
  if (received_signal != 0) throw Interrupted(received_signal);
}

}  // namespace cudaop::core
