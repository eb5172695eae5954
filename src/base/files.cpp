#include "base/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <boost/filesystem/operations.hpp>
#include <cstring>
#include <random>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/version.hpp"

namespace cudaop::core {
namespace {

/// Set once, before any thread starts.
Paths private_folders;

[[noreturn]] void fail_on(const std::string& action, const Path& path, int code) {
  const bool full = code == ENOSPC || code == EDQUOT || code == EFBIG;
  throw Error(Failure::system,
              "cannot " + action + " " + path.string() + ": " + std::strerror(code),
              full ? "free some space on that disk" : "check the path and its permissions");
}

/// Lets `write` make a sibling of `path`, then renames it over `path`.
template <typename Write>
void through_sibling(const Path& path, const Write& write) {
  StagedFiles staged;
  write(staged.add(path));
  staged.commit();
}

std::optional<FileStatus> status_of(const char* path, int flags, int folder = AT_FDCWD) {
  struct stat status {};
  if (::fstatat(folder, path, &status, flags) != 0) return std::nullopt;
  const auto nanoseconds = [](const timespec& time) {
    return std::int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
  };
  return FileStatus{status.st_size, nanoseconds(status.st_mtim), nanoseconds(status.st_ctim),
                    status.st_ino,  S_ISDIR(status.st_mode),     S_ISLNK(status.st_mode)};
}

}  // namespace

bool is_file(const Path& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

bool is_link(const Path& path) { return link_status(path.c_str()).value_or(FileStatus{}).link; }

bool is_folder(const Path& path) {
  const auto status = file_status(path.c_str());
  return status && status->folder;
}

bool is_program(const Path& path) { return is_file(path) && ::access(path.c_str(), X_OK) == 0; }

Strings list_folder(const Path& folder) {
  Strings names;
  if (DIR* stream = ::opendir(folder.c_str())) {
    while (const dirent* entry = ::readdir(stream)) {
      const std::string_view name = static_cast<const char*>(entry->d_name);
      if (name != "." && name != "..") names.emplace_back(name);
    }
    ::closedir(stream);
  }
  std::sort(names.begin(), names.end());
  return names;
}

Paths entries_newest_first(const Path& folder, std::string_view prefix) {
  Paths entries;
  for (const auto& name : list_folder(folder)) {
    if (starts_with(name, prefix)) entries.push_back(folder / name);
  }
  const auto version = [](const Path& path) {
    const std::string name = name_of(path);
    return version_in(name.substr(std::min(name.find_first_of("0123456789"), name.size())));
  };
  std::ranges::stable_sort(entries,
                           [&](const Path& a, const Path& b) { return version(b) < version(a); });
  return entries;
}

Path real_path(const Path& path) {
  std::array<char, PATH_MAX> buffer{};
  if (::realpath(path.c_str(), buffer.data()) != nullptr) return buffer.data();
  return absolute_path(path);
}

Path absolute_path(const Path& path) {
  boost::system::error_code error;
  std::string result = path.is_absolute() ? "" : boost::filesystem::current_path(error).string();
  if (error) {
    throw Error(Failure::input, "cannot find the working folder: " + error.message(),
                "change to a folder that exists");
  }
  if (result == "/") result.clear();
  // The current folder's path holds no links, so a leading ".." is exactly its parent.
  bool leading = !path.is_absolute();
  for (const auto piece : pieces(path.string(), "/")) {
    if (piece == ".") continue;
    leading = leading && piece == "..";
    if (!leading) {
      result.append("/").append(piece);
    } else if (!result.empty()) {
      result.erase(result.rfind('/'));
    }
  }
  return result.empty() ? "/" : result;
}

std::optional<Path> find_program(const std::string& name, const Paths& folders) {
  if (contains(name, "/")) {
    return is_program(name) ? std::optional(absolute_path(name)) : std::nullopt;
  }
  for (const auto& folder : folders) {
    if (is_program(folder / name)) return absolute_path(folder / name);
  }
  return std::nullopt;
}

std::optional<std::string> read_file(const Path& path, std::size_t limit) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) return std::nullopt;
  // Files in /proc report no size, so the size is only a first guess.
  const auto guess = std::max<std::size_t>(static_cast<std::size_t>(status.st_size) + 1, 4096);
  std::string contents(std::min(guess, limit), '\0');
  std::size_t filled = 0;
  while (filled < limit) {
    if (filled == contents.size()) contents.resize(std::min(2 * filled, limit));
    const auto count = ::read(file.get(), &contents[filled], contents.size() - filled);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return std::nullopt;
    if (count == 0) break;
    filled += static_cast<std::size_t>(count);
  }
  contents.resize(filled);
  return contents;
}

bool is_script(const Path& path) { return read_file(path, 2) == "#!"; }

Path own_executable() { return real_path("/proc/self/exe"); }

std::string FileStatus::stamp() const {
  return std::to_string(size) + ":" + std::to_string(modified_ns) + ":" +
         std::to_string(changed_ns) + ":" + std::to_string(inode);
}

std::optional<FileStatus> file_status(const char* path) { return status_of(path, 0); }

std::optional<FileStatus> StatusReader::of(const std::string& path) {
  const std::size_t start = path.rfind('/') + 1;
  if (start == 0 || start == path.size()) return file_status(path.c_str());
  if (const std::string_view folder(path.data(), start); folder != path_of_folder_) {
    path_of_folder_ = folder;
    folder_ = Descriptor(::open(path_of_folder_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  }
  return folder_ ? status_of(path.c_str() + start, 0, folder_.get()) : file_status(path.c_str());
}

std::optional<FileStatus> link_status(const char* path) {
  return status_of(path, AT_SYMLINK_NOFOLLOW);
}

std::string stamp_of(const Path& path) {
  const auto status = file_status(path.c_str());
  return status ? status->stamp() : "absent";
}

Stamps stamps_of(const Paths& files) {
  Stamps stamps;
  for (const auto& file : files) stamps[file] = stamp_of(file);
  return stamps;
}

Path first_changed(const Stamps& before) {
  for (const auto& [file, stamp] : before) {
    if (stamp_of(file) != stamp) return file;
  }
  return {};
}

Path first_unwritten(const Stamps& before) {
  for (const auto& [file, stamp] : before) {
    if (stamp_of(file) == stamp || !is_file(file)) return file;
  }
  return {};
}

std::string read_input(const Path& path, std::size_t limit) {
  auto contents = read_file(path, limit + 1);
  if (!contents) {
    throw Error(Failure::input, "cannot read " + path.string() + ": " + std::strerror(errno),
                "check the path and its permissions");
  }
  if (contents->size() > limit) {
    throw Error(
        Failure::input,
        path.string() + " is larger than the limit of " + std::to_string(limit >> 20) + " MiB",
        "check that it is the file you meant");
  }
  return std::move(*contents);
}

std::string size_and_time(const Path& path) {
  const FileStatus status = file_status(path.c_str()).value_or(FileStatus{});
  return std::to_string(status.size) + " " + std::to_string(status.modified_ns);
}

void refuse_utf16(std::string_view text, const Path& path) {
  if (!is_utf16(text)) return;
  throw Error(Failure::input, path.string() + " is saved as UTF-16, but must be UTF-8",
              "save it again as UTF-8");
}

std::optional<std::string> blame_utf16(std::string_view messages) {
  for (const auto line : pieces(messages, "\r\n")) {
    const auto end = std::min(line.find(":1:"), line.find("(1): "));
    if (end == std::string_view::npos) continue;
    const std::string file(line.substr(0, end));
    if (is_file(file) && is_utf16(read_file(file, 4).value_or("")))
      return file + " is saved as UTF-16; save it again as UTF-8";
  }
  return std::nullopt;
}

void keep_private(const Paths& folders) { private_folders = folders; }

unsigned mode_for(const Path& path, unsigned usual) {
  return lies_in_any(path, private_folders) ? usual & ~unsigned{S_IWGRP | S_IWOTH} : usual;
}

void close_to_others(const Path& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0 || S_ISLNK(status.st_mode)) return;
  if (const mode_t mode = mode_for(path, status.st_mode); mode != status.st_mode)
    ::chmod(path.c_str(), mode);
  for (const auto& name : S_ISDIR(status.st_mode) ? list_folder(path) : Strings())
    close_to_others(path / name);
}

void make_folders(const Path& folder) {
  if (folder.empty() || is_folder(folder)) return;
  make_folders(folder.parent_path());
  if (::mkdir(folder.c_str(), mode_for(folder, 0777)) == 0) return;
  if (const int code = errno; !is_folder(folder))
    fail_on("create the folder", folder, code == EEXIST ? ENOTDIR : code);
}

void write_file(const Path& path, std::string_view contents) {
  Descriptor file(
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode_for(path, 0666)));
  if (!file || !file.write_all(contents) || !file.close()) fail_on("write", path, errno);
}

void replace_file(const Path& path, std::string_view contents) {
  if (is_stream(path)) return write_file(path, contents);
  through_sibling(path, [&](const Path& sibling) { write_file(sibling, contents); });
}

void update_file(const Path& path, std::string_view contents) {
  if (read_file(path) != contents) replace_file(path, contents);
}

void update_script(const Path& path, std::string_view contents) {
  if (read_file(path) == contents) return;
  through_sibling(path, [&](const Path& sibling) {
    const Descriptor file(
        ::open(sibling.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode_for(path, 0777)));
    if (!file || !file.write_all(contents)) fail_on("write", path, errno);
  });
}

void replace_link(const Path& link, const Path& target) {
  through_sibling(link, [&](const Path& sibling) {
    if (::symlink(target.c_str(), sibling.c_str()) != 0) fail_on("write", link, errno);
  });
}

void copy_into_place(const Path& from, const Path& to) {
  const Descriptor source(::open(from.c_str(), O_RDONLY | O_CLOEXEC));
  if (!source) fail_on("read", from, errno);
  const mode_t mode = mode_for(to, ::access(from.c_str(), X_OK) == 0 ? 0777 : 0666);
  const auto write = [&](const Path& file) {
    Descriptor copy(::open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode));
    if (!copy) fail_on("write", to, errno);
    std::string buffer(std::size_t{1} << 18, '\0');
    while (const auto count = ::read(source.get(), buffer.data(), buffer.size())) {
      if (count < 0) fail_on("read", from, errno);
      if (!copy.write_all({buffer.data(), static_cast<std::size_t>(count)}))
        fail_on("write", to, errno);
    }
    if (!copy.close()) fail_on("write", to, errno);
  };
  is_stream(to) ? write(to) : through_sibling(to, write);
}

bool is_stream(const Path& path) {
  const auto status = file_status(path.c_str());
  if (!status || status->folder) return false;
  if (!is_file(path)) return true;
  if (!is_link(path)) return false;
  const Path folder = real_path(absolute_path(path).parent_path());
  return folder == "/dev" || is_within(folder.string(), "/proc");
}

StagedFiles::~StagedFiles() {
  for (const auto& move : moves_) ::unlink(move.first.c_str());
}

Path StagedFiles::add(const Path& path) {
  make_folders(absolute_path(path).parent_path());
  return moves_.emplace_back(path.parent_path() / (".cudaop-" + random_name()), path).first;
}

void StagedFiles::commit() {
  // The one obstacle that writing the siblings has not ruled out.
  for (const auto& move : moves_) {
    if (link_status(move.second.c_str()).value_or(FileStatus{}).folder)
      fail_on("write", move.second, EISDIR);
  }
  for (const auto& [sibling, path] : moves_) {
    if (::rename(sibling.c_str(), path.c_str()) != 0) fail_on("write", path, errno);
  }
  moves_.clear();
}

void remove_tree(const Path& path) {
  boost::system::error_code ignored;
  boost::filesystem::remove_all(path, ignored);
}

std::string random_name() {
  std::random_device device;
  std::string name(16, '0');
  for (char& c : name) c = "0123456789abcdef"[device() % 16];
  return name;
}

TemporaryFolder::TemporaryFolder(const Path& parent) : path_(parent / ("cudaop-" + random_name())) {
  if (::mkdir(path_.c_str(), 0700) != 0) fail_on("create the folder", path_, errno);
}

bool is_plain_path(const Path& path) {
  return shell_quote(path.string()) == path.string() &&
         path.string().find_first_of(",=:") == std::string::npos;
}

}  // namespace cudaop::core
