#pragma once

#include "plan/plan.hpp"

namespace cudaop::core {

/// The reverse of planning: the recipe that gives a build system's compiles and link of an op, less
/// all that belongs to the toolchain. `link` is without the objects of `compiles`. Says in
/// `inexact` what a recipe cannot hold.
Recipe recipe_of_commands(const ConfiguredOp& op, const std::vector<Compile>& compiles,
                          const Options& link, std::string& inexact);

}  // namespace cudaop::core
