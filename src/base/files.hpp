#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "base/path.hpp"

namespace cudaop::core {

// Queries never throw: what cannot be read counts as absent.

bool is_file(const Path& path);
bool is_link(const Path& path);
bool is_folder(const Path& path);
bool is_program(const Path& path);
/// The sorted names in a folder.
Strings list_folder(const Path& folder);
/// The entries of `folder` whose names start with `prefix`, highest version first.
Paths entries_newest_first(const Path& folder, std::string_view prefix = "");
/// Absolute, with symbolic links resolved as far as the path exists.
Path real_path(const Path& path);
/// Absolute, without "." and doubled or trailing slashes. Links and inner ".." stay as they are.
Path absolute_path(const Path& path);
/// `name` itself if it has a slash, else its first match in `folders`.
std::optional<Path> find_program(const std::string& name, const Paths& folders);
/// At most `limit` bytes from the start of a file.
std::optional<std::string> read_file(const Path& path, std::size_t limit = SIZE_MAX);
/// Reads files for code that must also run without a disk.
using ReadFile = std::function<std::optional<std::string>(const Path&)>;
bool is_script(const Path& path);
Path own_executable();
/// The folder that the tool is installed below.
inline Path own_prefix() { return own_executable().parent_path().parent_path(); }

constexpr std::int64_t second_ns = 1'000'000'000;

/// What the file system says of a file. Every write changes it, since ctime cannot be set back.
struct FileStatus {
  std::int64_t size = 0;
  std::int64_t modified_ns = 0;
  std::int64_t changed_ns = 0;
  std::uint64_t inode = 0;
  bool folder = false;
  bool link = false;

  std::string stamp() const;
};
std::optional<FileStatus> file_status(const char* path);
/// The same of a link itself.
std::optional<FileStatus> link_status(const char* path);
/// The same as `file_status`, for thousands of files that come folder by folder. The kernel then
/// walks the way to each folder only once.
class StatusReader {
 public:
  std::optional<FileStatus> of(const std::string& path);

 private:
  std::string path_of_folder_;
  Descriptor folder_;
};
/// The file's stamp, or "absent".
std::string stamp_of(const Path& path);

/// Tells the releases of a tool's file apart. Unlike its stamp, it is the same on all machines that
/// run one image.
std::string size_and_time(const Path& path);

using Stamps = std::map<Path, std::string>;
Stamps stamps_of(const Paths& files);
// The first of the files that has changed since, or that was not written since; empty for none.
Path first_changed(const Stamps& before);
Path first_unwritten(const Stamps& before);

/// The contents of a file that the user named. Throws if it is unreadable or above `limit` bytes.
std::string read_input(const Path& path, std::size_t limit);

/// Throws if `text`, the start of that file, is UTF-16.
void refuse_utf16(std::string_view text, const Path& path);

/// The cause of a compiler's messages, if one starts with a file ("a.h:1:2: ", "a.h(1): ") that is
/// UTF-16.
std::optional<std::string> blame_utf16(std::string_view messages);

/// From now on, what is made below these folders is never writable by others, whatever the umask.
void keep_private(const Paths& folders);
/// The mode with which to create that path, for one who would ask for `usual`.
unsigned mode_for(const Path& path, unsigned usual);
/// For what other programs have made: applies that rule to the path and all below it.
void close_to_others(const Path& path);

// Changes throw an Error that names the file and the system's reason.

void make_folders(const Path& folder);
void write_file(const Path& path, std::string_view contents);
/// Readers see the old contents or the new, never a part. A device or a pipe is written to.
void replace_file(const Path& path, std::string_view contents);
/// Leaves the file and its time alone if it already has these contents.
void update_file(const Path& path, std::string_view contents);
/// The same for a script, which can be run from the moment that it is there.
void update_script(const Path& path, std::string_view contents);
/// Copies with permissions, as atomically as `replace_file`.
void copy_into_place(const Path& from, const Path& to);
/// Makes `link` a symbolic link to `target`, as atomically.
void replace_link(const Path& link, const Path& target);
/// Best effort.
void remove_tree(const Path& path);

/// Whether writing there goes to a device or a pipe, or to an open file as /dev/stdout does.
bool is_stream(const Path& path);

/// Files that take their places together, or not at all if this object ends before `commit`.
class StagedFiles {
 public:
  StagedFiles() = default;
  ~StagedFiles();
  StagedFiles(const StagedFiles&) = delete;
  StagedFiles& operator=(const StagedFiles&) = delete;

  /// Where to write what is to become `path`.
  Path add(const Path& path);
  void commit();

 private:
  std::vector<std::pair<Path, Path>> moves_;
};

/// Letters and digits that no other process will pick.
std::string random_name();

/// A new private folder that is removed with this object.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const Path& parent);
  ~TemporaryFolder() { remove_tree(path_); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const Path& path() const { return path_; }

 private:
  Path path_;
};

/// Whether every compiler takes this path as it is, with no quoting.
bool is_plain_path(const Path& path);

}  // namespace cudaop::core
