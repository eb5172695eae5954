#include "run/shared_budget.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <csignal>
#include <cstring>
#include <ctime>
#include <mutex>

#include "base/descriptor.hpp"

namespace cudaop::core {
namespace {

constexpr std::int64_t patience_ms = 10'000;

/// The file holds this, and then the claims.
struct Header {
  std::int64_t least_guess = 0;
  std::int64_t last_stop = 0;
  std::int64_t last_sweep = 0;
};

/// Closed if the file is somebody else's, or a holder of the lock stands still.
Descriptor open_locked(const Path& path) {
  for (int tries = 0; tries < 2000; ++tries) {
    Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
    struct stat status {};
    const bool locked = file && ::flock(file.get(), LOCK_EX | LOCK_NB) == 0;
    if ((!locked && errno != EWOULDBLOCK) || ::fstat(file.get(), &status) != 0 ||
        status.st_uid != ::geteuid())
      break;
    // The last to leave removes the file.
    if (locked && file_status(path.c_str()).value_or(FileStatus{}).inode == status.st_ino)
      return file;
    ::usleep(500);
  }
  return Descriptor();
}

void drop_the_gone(std::vector<Claim>& claims, std::int64_t now) {
  const auto is_gone = [&](const Claim& claim) {
    return std::abs(now - claim.last_seen) > patience_ms ||
           (::kill(static_cast<pid_t>(claim.process), 0) != 0 && errno == ESRCH);
  };
  std::erase_if(claims, is_gone);
}

}  // namespace

std::int64_t milliseconds_since_boot() {
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000 + time.tv_nsec / 1'000'000 + 1;
}

void with_budget(const std::string& name, const std::function<void(Budget&)>& change) {
  static std::mutex mutex;
  static Budget own;
  const std::lock_guard<std::mutex> lock(mutex);
  const Path path = (is_folder("/dev/shm") ? "/dev/shm/" : "/tmp/") +
                    ("cudaop-jobs-1-" + std::to_string(::geteuid()) + "-" + name);
  const Descriptor file = open_locked(path);
  if (!file) return change(own);

  std::string bytes = read_file(path).value_or("");
  bytes.resize(std::max(bytes.size(), sizeof(Header)));
  Header header;
  std::memcpy(&header, bytes.data(), sizeof header);
  Budget budget{std::vector<Claim>((bytes.size() - sizeof header) / sizeof(Claim)),
                header.least_guess, header.last_stop};
  if (!budget.claims.empty())
    std::memcpy(budget.claims.data(), &bytes[sizeof header], budget.claims.size() * sizeof(Claim));
  if (const std::int64_t now = milliseconds_since_boot(); std::abs(now - header.last_sweep) > 20) {
    header.last_sweep = now;
    drop_the_gone(budget.claims, now);
    if (budget.claims.empty()) budget = {};
  }
  change(budget);

  header = {budget.least_guess, budget.last_stop, header.last_sweep};
  bytes.assign(reinterpret_cast<const char*>(&header), sizeof header);
  if (!budget.claims.empty())
    bytes.append(reinterpret_cast<const char*>(budget.claims.data()),
                 budget.claims.size() * sizeof(Claim));
  if (budget.claims.empty() || !file.write_all(bytes) ||
      ::ftruncate(file.get(), static_cast<off_t>(bytes.size())) != 0)
    ::unlink(path.c_str());
  // A child that is being started may hold a copy of the descriptor.
  ::flock(file.get(), LOCK_UN);
}

}  // namespace cudaop::core
