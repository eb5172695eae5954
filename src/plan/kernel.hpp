#pragma once

#include "model/machine.hpp"
#include "plan/step.hpp"

namespace cudaop {

/// Compiles the recipe's one source with NVRTC, for the kernel that `expression` names. The step's
/// command is the library's path and its options.
Step plan_kernel(const Recipe& recipe, const std::string& expression, const Toolkit& nvrtc,
                 Target target);

}  // namespace cudaop
