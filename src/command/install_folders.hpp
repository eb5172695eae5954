#pragma once

#include <optional>

#include "base/path.hpp"

namespace cudaop::core {

/// The folders in which a compile's toolkit, host compiler and framework are installed. The cache
/// knows each by its number and not by its path, so that an entry also serves where they lie
/// elsewhere.
class InstallFolders {
 public:
  InstallFolders() = default;
  /// A folder that cannot be numbered keeps its place in the list, as an empty path. Those are the
  /// system's, and those whose names a prefix map or a depfile would have to escape.
  explicit InstallFolders(const Paths& folders);

  const Paths& all() const { return folders_; }
  bool operator==(const InstallFolders&) const = default;

  /// The number of the innermost folder that holds the path, as it is spelled.
  std::optional<std::size_t> number_of(std::string_view path) const;
  /// The path with a mark in the place of that folder.
  std::string numbered_path(std::string_view path) const;

  /// The same for each path within a text, and the reverse.
  std::string numbered(std::string_view text) const;
  std::string spelled_out(std::string text) const;

  /// Which folder lies in which. Only where that is the same do the numbers name the same files.
  Strings nesting() const;
  InstallFolders as_in_a_depfile() const;

 private:
  std::optional<std::size_t> innermost(std::string_view path, std::size_t except) const;

  Paths folders_;
};

/// The folders from which the cache's record of a compile names its inputs.
struct Roots {
  Paths movable = {};
  InstallFolders installed = {};
};

}  // namespace cudaop::core
