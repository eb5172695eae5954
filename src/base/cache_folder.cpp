#include "base/cache_folder.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "base/error.hpp"
#include "base/files.hpp"

namespace cudaop::core {

std::optional<std::string> prepare_cache_folder(const Path& folder) {
  if (!is_folder(folder)) {
    try {
      make_folders(folder.parent_path());
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): mkdir reports the same cause.
    }
    if (::mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) return std::strerror(errno);
  }
  if (::access((folder / ".").c_str(), W_OK | X_OK) != 0) return std::strerror(errno);
  return std::nullopt;
}

std::optional<std::string> why_untrusted(const Path& folder, const Environment& environment) {
  struct stat status {};
  if (environment.flag("CUDAOP_CACHE_SHARED") || ::stat(folder.c_str(), &status) != 0) {
    return std::nullopt;
  }
  if (status.st_uid != ::geteuid() && status.st_uid != 0) return "belongs to another user";
  // Where each user has a group of the same number, the group holds nobody else.
  const bool shared_group = (status.st_mode & S_IWGRP) != 0 && status.st_gid != status.st_uid;
  if ((status.st_mode & S_IWOTH) != 0 || shared_group) return "is writable by other users";
  return std::nullopt;
}

}  // namespace cudaop::core
