#include "run/jobserver.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

namespace cudaop::core {
namespace {

/// 0 unless it is a pipe that we inherited. Our own are all closed on exec.
ino_t inherited_pipe(const std::string& number) {
  const auto descriptor = static_cast<int>(parse_integer(number).value_or(-1));
  struct stat status {};
  return descriptor > STDERR_FILENO && ::fcntl(descriptor, F_GETFD) == 0 &&
                 ::fstat(descriptor, &status) == 0 && S_ISFIFO(status.st_mode)
             ? status.st_ino
             : 0;
}

}  // namespace

Jobserver::Jobserver(const Environment& environment) {
  std::string pool;
  for (const auto& word : shell_words(environment.get("MAKEFLAGS").value_or(""))) {
    if (word == "--") break;
    if (starts_with(word, "--jobserver-auth=") || starts_with(word, "--jobserver-fds="))
      pool = word.substr(word.find('=') + 1);
  }
  const Strings ends = split(pool, ",");
  const bool passed = ends.size() == 2 && inherited_pipe(ends[0]) != 0 &&
                      inherited_pipe(ends[0]) == inherited_pipe(ends[1]);
  // Opened anew, so that not waiting is our own affair.
  const std::string path = starts_with(pool, "fifo:") ? pool.substr(5)
                           : passed                   ? "/proc/self/fd/" + ends[0]
                                                      : "";
  struct stat status {};
  if (::stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode))
    pipe_ = Descriptor(::open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
}

bool Jobserver::has_token() const {
  pollfd polled{pipe_.get(), POLLIN, 0};
  return ::poll(&polled, 1, 0) > 0;
}

std::optional<char> Jobserver::take() const {
  char token = 0;
  return ::read(pipe_.get(), &token, 1) == 1 ? std::optional(token) : std::nullopt;
}

}  // namespace cudaop::core
