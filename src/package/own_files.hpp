#pragma once

#include <set>

#include "base/context.hpp"
#include "base/hash.hpp"
#include "command/command.hpp"
#include "model/toolchain.hpp"

// Which files an op is made of, as against those of its toolchain and framework.

namespace cudaop::core {

/// A recipe, with what is known of the build that it stands for.
struct Provenance {
  Recipe recipe;
  Toolchain toolchain;
  /// The op's files as the compilers read them. It may lack some.
  FileHashes read = {};
  /// Why the recipe would build another program; empty if it would not.
  std::string inexact = {};
  /// For an op that an earlier process built: the variables that named its include folders, and
  /// its `own_files` at that time.
  std::optional<Environment> environment = {};
  std::optional<std::set<Path>> files = {};
  /// Those among them that must not have changed, although `read` lacks them.
  FileHashes perhaps_read = {};
};

/// Of the inputs in a compile's record, those that are not the toolchain's.
FileHashes own_inputs(std::string_view record, const Compile& compile, const Toolchain& toolchain);

/// The same of a link, without its shared libraries.
FileHashes own_link_inputs(std::string_view record, const Toolchain& toolchain);

/// The include folders that CPATH and its like add.
Paths folders_of_environment(const Environment& environment);

/// Those of the recipe's folders of headers and libraries that any build gets from its toolchain.
std::set<Path> foreign_folders(Recipe recipe, const Toolchain& toolchain,
                               const Environment& environment);

/// The sources, the files that options read, and each header that they can include under some
/// conditions, which is the first of its name along the include folders. Files of `read` within
/// those folders count too. The recipe's paths must be absolute.
std::set<Path> own_files(Recipe recipe, const std::set<Path>& foreign, const FileHashes& read);

/// The objects and libraries that the recipe names, or whose folders it names.
Paths linked_files(const Recipe& recipe);

/// Throws if a file is no longer what the op was built from.
void check_unchanged(const Provenance& op);

}  // namespace cudaop::core
