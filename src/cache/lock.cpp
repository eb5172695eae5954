#include "cache/lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <thread>

#include "base/files.hpp"

namespace cudaop::core {

FileLock::FileLock(Path file, const Context& context) : path_(std::move(file)) {
  if (!context.environment.flag("CUDAOP_NO_LOCKS")) attempt();
}

FileLock::FileLock(Path file, const std::string& purpose, const Context& context)
    : FileLock(std::move(file), context) {
  if (state_ != State::busy) return;
  using std::chrono::seconds;
  const seconds patience(context.positive("CUDAOP_LOCK_TIMEOUT").value_or(1800));
  const auto start = std::chrono::steady_clock::now();
  bool announced = false;
  for (auto pause = std::chrono::milliseconds(2); state_ == State::busy; attempt()) {
    throw_if_interrupted();
    const auto waited = std::chrono::steady_clock::now() - start;
    const auto holder = [&] {
      return std::string(trim(read_file(path_, 200).value_or("another process")));
    };
    if (waited > patience) {
      context.log.warning("no longer waiting for " + holder() +
                          " (CUDAOP_LOCK_TIMEOUT); building " + purpose + " here");
      return;
    }
    if (!announced && waited > seconds(1)) {
      context.log.note("waiting for " + holder() + ", which is building " + purpose);
      announced = true;
    }
    std::this_thread::sleep_for(pause);
    pause = std::min(2 * pause, std::chrono::milliseconds(50));
  }
}

void FileLock::attempt() {
  state_ = State::unsupported;
  // A holder removes the file as it lets go, so the lock counts only if the name still leads to it.
  for (int tries = 0; tries < 100; ++tries) {
    file_ = Descriptor(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, mode_for(path_, 0666)));
    if (!file_) return;
    if (::flock(file_.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK) state_ = State::busy;
      return;
    }
    struct stat opened {};
    const auto named = file_status(path_.c_str());
    if (::fstat(file_.get(), &opened) == 0 && named && named->inode == opened.st_ino) {
      state_ = State::held;
      if (::ftruncate(file_.get(), 0) == 0)
        file_.write_all("process " + std::to_string(::getpid()) + " on " + host_name() + "\n");
      return;
    }
  }
}

FileLock::~FileLock() {
  if (file_ && state_ != State::busy) ::unlink(path_.c_str());
}

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace cudaop::core
