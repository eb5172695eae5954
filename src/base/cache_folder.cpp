#include "base/cache_folder.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "base/error.hpp"
#include "base/files.hpp"

namespace cudaop::core {

namespace {

bool others_may_write(const struct stat& status) {
  // Where each user has a group of the same number, the group holds nobody else.
  return (status.st_mode & S_IWOTH) != 0 ||
         ((status.st_mode & S_IWGRP) != 0 && status.st_gid != status.st_uid);
}

void make_root(const Path& root, bool shared) {
  if (is_folder(root)) return;
  const Path made = root.parent_path() / (".cudaop-" + random_name());
  const mode_t mode = shared ? 0777 : 0755;
  if (::mkdir(made.c_str(), mode) != 0) return;
  // All that is made inside then belongs to the group of the cache, and not to that of its maker.
  struct stat cache {};
  struct stat own {};
  if (shared && ::stat(root.parent_path().c_str(), &cache) == 0 &&
      ::stat(made.c_str(), &own) == 0 && ::chown(made.c_str(), own.st_uid, cache.st_gid) == 0)
    ::chmod(made.c_str(), own.st_mode | S_ISGID);
  // A rename would replace an empty folder that somebody has just made, but none with a file.
  ::mkdir((made / "work").c_str(), mode);
  if (::rename(made.c_str(), root.c_str()) != 0) remove_tree(made);
}

}  // namespace

std::optional<std::string> prepare_cache_folder(const Path& folder,
                                                const Environment& environment) {
  const bool shared = environment.flag("CUDAOP_CACHE_SHARED");
  if (!is_folder(folder)) {
    try {
      make_folders(folder.parent_path());
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): mkdir reports the same cause.
    }
    if (::mkdir(folder.c_str(), shared ? 0777 : 0700) != 0 && errno != EEXIST)
      return std::strerror(errno);
  }
  if (::access((folder / ".").c_str(), W_OK | X_OK) != 0) return std::strerror(errno);
  if (!why_untrusted(folder, environment)) make_root(folder / "v1", shared);
  return std::nullopt;
}

std::optional<std::string> why_untrusted(const Path& folder, const Environment& environment) {
  if (environment.flag("CUDAOP_CACHE_SHARED")) return std::nullopt;
  for (const Path& place : {folder, folder / "v1"}) {
    struct stat status {};
    if (::stat(place.c_str(), &status) != 0) break;
    if (status.st_uid != ::geteuid() && status.st_uid != 0) return "belongs to another user";
    if (others_may_write(status)) return "is writable by other users";
    // Nobody else can reach what lies below.
    if ((status.st_mode & (S_IXGRP | S_IXOTH)) == 0 && !is_link(folder / "v1")) break;
  }
  return std::nullopt;
}

bool is_open_to_others(const Path& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && others_may_write(status);
}

}  // namespace cudaop::core
