#pragma once

#include <optional>
#include <set>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "cache/confirmed.hpp"
#include "command/install_folders.hpp"

// A record of everything that one compile or link read: the files' contents, and enough about the
// searched folders to notice a new file that would now be found first. Its lines, with tabs between
// the fields:
//
//   file    HASH STAMP PLACE         a file's contents
//   shared  HASH STAMP PLACE         what a link reads of a shared library
//   exists  0|1  -     PLACE         a header that was looked for beside the file that named it
//   link    HASH -     PLACE         where a searched folder or a header leads through links
//   folder  HASH STAMP PLACE PREFIX  which of the `name`s below PREFIX are in PLACE/PREFIX
//   place   HASH -     PLACE         the path of an install folder that the output holds
//   name    NAME
//
// PLACE is "N:path" below the Nth movable folder, "iN:path" below the Nth install folder, or
// ":path". While STAMP (size, times and inode) is unchanged the file is not read again; "-" stands
// where it was too fresh to tell.

namespace cudaop::core {

/// What differs from the record, or nothing if it holds with the roots where they now are.
std::optional<std::string> find_change(std::string_view record, const Roots& roots,
                                       Confirmed* confirmed = nullptr);

/// The recorded files, where they now are.
Paths recorded_files(std::string_view record, const Roots& roots);

/// The same without shared libraries, with the hashes of their contents as they were read.
FileHashes recorded_hashes(std::string_view record, const Roots& roots);

/// The folders in which a new file could change the result.
Paths recorded_folders(std::string_view record, const Roots& roots);

/// The lines that tie a record to those install folders whose paths stand in its output.
std::string lines_for_places_in(const Path& output, const InstallFolders& installed);

// What the hashes of the lines are made of.

std::optional<std::string> shared_library_hash(const Path& library);
std::string link_hash(const Path& place, const InstallFolders& installed);

/// Whether nothing, a file or a folder is there.
std::string presence(const std::optional<FileStatus>& status);

/// The first parts of the sorted names that start with `prefix`. A folder's ends in a slash.
template <typename Names>
std::set<std::string_view> parts_below(const Names& names, std::string_view prefix) {
  std::set<std::string_view> parts;
  for (auto name = std::lower_bound(names.begin(), names.end(), prefix);
       name != names.end() && starts_with(*name, prefix); ++name) {
    const std::string_view rest = std::string_view(*name).substr(prefix.size());
    const auto slash = rest.find('/');
    parts.insert(slash == std::string_view::npos ? rest : rest.substr(0, slash + 1));
  }
  return parts;
}

Strings present_parts(const std::string& folder, const std::set<std::string_view>& parts);

}  // namespace cudaop::core
