#pragma once

#include "command/command.hpp"
#include "model/machine.hpp"

namespace cudaop::core {

/// Compiles the recipe's one source, whose text is `code`, with NVRTC, for the kernel that
/// `expression` names.
KernelCompile plan_kernel(const Recipe& recipe, std::string_view code,
                          const std::string& expression, const Toolkit& nvrtc, Target target);

/// The same with hiprtc.
KernelCompile plan_amd_kernel(const Recipe& recipe, const std::string& expression,
                              const Hiprtc& hiprtc, const std::string& gfx);

/// The `#include <...>` lines with which the code starts, if one of them is slow to compile.
std::string heavy_start_of(std::string_view code);

}  // namespace cudaop::core
