#pragma once

#include <optional>

#include "command/command.hpp"

namespace cudaop::core {

/// Those of the folders that a compile has `searched` in which somebody may yet put a header that
/// it would find. A folder's time changes with each new file, so a depfile can name it. Those
/// within the build folder change in every build. Their headers come from the project's
/// description, so the files that change with that stand for them.
Paths folders_to_watch(const Compile& given, const Paths& searched);

/// The nearest folder with a CMakeCache.txt, from the working folder up.
std::optional<Path> cmake_folder_around();

}  // namespace cudaop::core
