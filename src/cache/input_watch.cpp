#include "cache/input_watch.hpp"

#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <boost/filesystem/operations.hpp>
#include <ctime>
#include <thread>

#include "base/hash.hpp"
#include "cache/include_scan.hpp"

namespace cudaop::core {
namespace {

/// How far a file server's clock may lag behind ours.
constexpr std::int64_t largest_skew_ns = 600 * second_ns;

std::int64_t now_on(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return time.tv_sec * second_ns + time.tv_nsec;
}

/// A time that every later change reaches and no earlier one does. Times of files run behind by up
/// to one tick of the coarse clock, or on newer kernels not at all.
std::int64_t next_tick() {
  const std::int64_t now = now_on(CLOCK_REALTIME);
  for (int i = 0; i < 100 && now_on(CLOCK_REALTIME_COARSE) <= now; ++i)
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  return now_on(CLOCK_REALTIME_COARSE);
}

std::optional<std::int64_t> time_in(const Path& folder) {
  const Path probe = folder / (".cudaop-" + random_name());
  // A sweep may take the probe away at once.
  while (::mkdir(probe.c_str(), 0700) == 0) {
    const auto status = file_status(probe.c_str());
    const bool was_there = ::rmdir(probe.c_str()) == 0 || errno != ENOENT;
    if (status) return status->changed_ns;
    if (was_there) break;
  }
  return std::nullopt;
}

bool has_a_clock_of_its_own(const Path& folder) {
  // NFS, SMB in two versions, Lustre, GPFS, Ceph, BeeGFS, PanFS, AFS, WekaFS, 9P and FUSE.
  static const std::vector<std::uint32_t> remote = {0x6969,     0xff534d42, 0xfe534d42, 0x0bd00bd0,
                                                    0x47504653, 0x00c36400, 0x19830326, 0xaad7aaea,
                                                    0x5346414f, 0x18031977, 0x01021997, 0x65735546};
  struct statfs mount {};
  return ::statfs(folder.c_str(), &mount) == 0 &&
         has(remote, static_cast<std::uint32_t>(mount.f_type));
}

}  // namespace

InputWatch::InputWatch(const SearchedFolders& folders, const Path& writable, Sightings earlier)
    : started_(next_tick()), before_(std::move(earlier)) {
  const std::int64_t there = time_in(writable).value_or(started_);
  const bool skewed = std::abs(there - started_) > second_ns / 10;
  started_ = std::min(started_, there);
  bool remote = false;
  for (const Paths* list_of : {&folders.movable, &folders.fixed}) {
    for (const auto& folder : *list_of) {
      folder_inodes_[folder.string()] = file_status(folder.c_str()).value_or(FileStatus{}).inode;
      list(folder);
      remote = remote || has_a_clock_of_its_own(folder);
    }
  }
  if (remote) started_ -= largest_skew_ns;
  if (remote || skewed) look_ahead(folders);
}

/// Times say little here, so what the tool is likely to read is compared before and after its run.
void InputWatch::look_ahead(const SearchedFolders& folders) {
  for (const auto& [folder, inode] : folder_inodes_) check_way(folder);
  for (const auto& file : reachable_files(folders.edited_sources, folders.edited_folders).files) {
    const auto status = file_status(file.c_str());
    if (!status) continue;
    list(absolute_path(file).parent_path());
    check_file(file.string(), *status, "");
    if (is_fresh(*status)) check_file(file.string(), *status, hash_file(file).value_or(""));
  }
  before_.merge(seen_);
  seen_.clear();
  walked_.clear();
  unsettled_.clear();
}

void InputWatch::list(const Path& folder) {
  if (const auto status = file_status(folder.c_str()); status && !listings_.contains(status->inode))
    listings_[status->inode] = list_folder(folder);
}

bool InputWatch::is_fresh(const FileStatus& status) const {
  // Some file systems count whole seconds.
  return status.changed_ns + (status.changed_ns % second_ns == 0 ? 2 * second_ns : 0) >= started_;
}

void InputWatch::sight(const std::string& path, const std::string& sighting) {
  seen_.insert(sighting);
  if (!before_.contains(sighting)) unsettled_ = path;
}

void InputWatch::check_file(const std::string& path, const FileStatus& status,
                            const std::string& hash) {
  if (is_fresh(status)) sight(path, status.stamp() + hash);
  check_way(path);
}

void InputWatch::check_way(const Path& path) {
  if (!path.has_relative_path() || !walked_.insert(path.string()).second) return;
  check_way(path.parent_path());
  const auto known = folder_inodes_.find(path.string());
  if (known != folder_inodes_.end() &&
      known->second != file_status(path.c_str()).value_or(FileStatus{}).inode)
    unsettled_ = path.string();
  const auto status = link_status(path.c_str());
  if (!status) return;
  // A rename moves only a folder's ctime, and a new file in it both times.
  if (status->folder && is_fresh(*status) && status->changed_ns != status->modified_ns)
    sight(path.string(), std::to_string(status->inode) + absolute_path(path).string());
  if (!status->link) return;
  boost::system::error_code ignored;
  const Path target = boost::filesystem::read_symlink(path, ignored);
  if (is_fresh(*status))
    sight(path.string(), absolute_path(path).string() + " to " + target.string());
  // From the real folder, so that a cycle of links ends.
  if (file_status(path.c_str()))
    check_way(target.is_absolute() ? target
                                   : real_path(absolute_path(path).parent_path()) / target);
}

void InputWatch::check_absent(const std::string& folder, const Strings& names) {
  const auto status = file_status(folder.c_str());
  if (!status || !is_fresh(*status) || names.empty()) return;
  const auto listing = listings_.find(status->inode);
  for (const auto& name : names) {
    if (listing == listings_.end()) {
      sight(folder, std::to_string(status->inode) + " lacks " + name);
    } else if (std::ranges::binary_search(listing->second, name)) {
      unsettled_ = (Path(folder) / name).string();
    }
  }
}

}  // namespace cudaop::core
