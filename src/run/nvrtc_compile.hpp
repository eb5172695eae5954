#pragma once

#include "base/context.hpp"
#include "command/command.hpp"
#include "run/executed.hpp"

namespace cudaop::core {

/// Runs NVRTC in a child process. The output is a file that the driver loads as it is, with
/// a `KernelSignature` after its end.
Executed compile_with_nvrtc(const KernelCompile& kernel, const Path& output,
                            const Context& context);

struct KernelSignature {
  std::string symbol;
  /// The types, as C++ spells them: "float const*".
  Strings parameters;
};

KernelSignature read_kernel_signature(const Path& image);

}  // namespace cudaop::core
