#pragma once

#include "command/step.hpp"
#include "model/machine.hpp"

namespace cudaop::core {

/// Compiles the recipe's one source with NVRTC, for the kernel that `expression` names. The step's
/// command is the library's path and its options.
Step plan_kernel(const Recipe& recipe, const std::string& expression, const Toolkit& nvrtc,
                 Target target);

}  // namespace cudaop::core
