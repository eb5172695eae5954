#pragma once

#include "command/step.hpp"
#include "run/executed.hpp"

namespace cudaop::core {

/// Runs a kernel step in a child process. The output is a file that the driver loads as it is, with
/// a `KernelSignature` after its end.
Executed compile_with_nvrtc(const Step& step, const Path& output);

struct KernelSignature {
  std::string symbol;
  /// The types, as C++ spells them: "float const*".
  Strings parameters;
};

KernelSignature read_kernel_signature(const Path& image);

}  // namespace cudaop::core
