#pragma once

#include "model/settings.hpp"

// CMake configures again by itself, in whatever environment the build has. So the variables that
// chose the toolchain are kept in the build folder.

namespace cudaop::core {

/// Saves the environment's choices in `file`. An earlier one stays there, unless its variable is
/// now empty or another variable on the same matter is new or has changed.
void keep_choices(const Path& file, const Environment& environment);

/// Gives the environment the kept variables that it lacks, and returns those.
Settings restore_choices(const Path& file, Environment& environment);

}  // namespace cudaop::core
