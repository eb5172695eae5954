#pragma once

#include "command/step.hpp"
#include "model/recipe.hpp"
#include "model/toolchain.hpp"

// Recipe and toolchain in, command lines out. Pure: paths in the recipe must be absolute.

namespace cudaop::core {

/// One source of an op, as selection left it.
struct Unit {
  Path path;
  /// Empty unless it has its own.
  Targets targets = {};
};

/// Compiles one source. Without CUDA in the toolchain, a CUDA source is compiled as C++.
/// What had to be adjusted is added to `warnings`.
Step plan_compile(const Recipe& recipe, const Toolchain& toolchain, const Unit& source,
                  Strings& warnings);

/// The step for a C++ compile whose options a build system chose.
Step plan_host_compile(const Strings& command, const Path& source, const Toolchain& toolchain);

/// Links the device code of separably compiled objects into one more object.
Step plan_device_link(const Recipe& recipe, const Toolchain& toolchain, const Paths& objects);

Step plan_link(const Recipe& recipe, const Toolchain& toolchain, const Paths& objects);

/// The compile that decides whether an nvcc works with a host compiler, and the text of its source.
Strings plan_trial(const Toolchain& toolchain, const Path& source, const Path& output);
extern const char* const trial_source;

}  // namespace cudaop::core
