#pragma once

#include "command/command.hpp"
#include "model/machine.hpp"

namespace cudaop::core {

/// Compiles the recipe's one source with NVRTC, for the kernel that `expression` names.
KernelCompile plan_kernel(const Recipe& recipe, const std::string& expression, const Toolkit& nvrtc,
                          Target target);

/// The `#include <...>` lines with which the code starts, if one of them is slow to compile.
std::string heavy_start_of(std::string_view code);

}  // namespace cudaop::core
