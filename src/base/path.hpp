#pragma once

#include <algorithm>
#include <boost/filesystem/path.hpp>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/text.hpp"

namespace cudaop::core {

using Path = boost::filesystem::path;
using Paths = std::vector<Path>;

inline Strings to_strings(const Paths& paths) {
  Strings result;
  result.reserve(paths.size());
  for (const auto& path : paths) result.push_back(path.string());
  return result;
}

/// Keeps the first of those that are spelled alike.
inline void remove_repeats(Paths& paths) {
  std::unordered_set<std::string> seen;
  std::erase_if(paths, [&](const Path& path) { return !seen.insert(path.string()).second; });
}

inline std::string name_of(const Path& path) { return path.filename().string(); }

/// The folder that holds a file, as its path spells it; "." for a bare name.
inline Path parent_or_here(const Path& file) {
  return file.has_parent_path() ? file.parent_path() : ".";
}

inline bool is_shared_library(const Path& file) {
  return ends_with(name_of(file), ".so") || contains(name_of(file), ".so.");
}

/// Whether `path` is `folder` or is spelled as lying below it.
inline bool is_within(std::string_view path, std::string_view folder) {
  return starts_with(path, folder) &&
         (path.size() == folder.size() || path[folder.size()] == '/' || folder == "/");
}

inline bool lies_in_any(const Path& file, const Paths& folders) {
  return std::ranges::any_of(
      folders, [&](const Path& folder) { return is_within(file.string(), folder.string()); });
}

}  // namespace cudaop::core
