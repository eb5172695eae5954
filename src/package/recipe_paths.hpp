#pragma once

#include <functional>

#include "command/option.hpp"
#include "model/recipe.hpp"

// The files and folders that a recipe names, in its fields or within its options.

namespace cudaop::core {

enum class PathUse {
  source,
  include_dir,
  /// Of -include: a file, or a name to be found in the include folders.
  forced_include,
  /// Read by an option, as a version script is.
  file,
  library_dir,
  /// An object or a library.
  linked,
};

/// None unless the option's value is a path.
std::optional<PathUse> path_use(const Option& option);

/// Each list of options in the recipe, with the tool that reads it.
std::vector<std::pair<Tool, Strings*>> option_lists(Recipe& recipe);

/// Replaces each path by what `change` returns. An empty result removes it, with its option.
void change_paths(Recipe& recipe, const std::function<Path(PathUse, const Path&)>& change);

/// What the compiler takes a path for, when it runs in the working folder.
Path anchored(PathUse use, const Path& path);
void anchor_paths(Options& options);

/// Objects and archives among the sources are linked like libraries.
Recipe with_prebuilt_sources(Recipe recipe);

/// The op's own options for the link, with each of its libraries as a file or a -l.
Options own_link_options(const Recipe& recipe);

/// The file that the linker would take for -lNAME from these folders.
std::optional<Path> find_library(const std::string& name, const Strings& folders);

}  // namespace cudaop::core
