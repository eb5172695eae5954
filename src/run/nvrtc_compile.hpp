#pragma once

#include "base/context.hpp"
#include "command/command.hpp"
#include "run/executed.hpp"

namespace cudaop::core {

/// Runs NVRTC in a child process. The output is a file that the driver loads as it is, with its PTX
/// and a `KernelSignature` after its end. `header` is that of `heavy_start`, or empty.
Executed compile_with_nvrtc(const KernelCompile& kernel, const Path& header, const Path& output,
                            const Context& context);

std::string read_ptx(const Path& image);

struct KernelSignature {
  std::string symbol;
  /// The types, as C++ spells them: "float const*".
  Strings parameters;
};

KernelSignature read_kernel_signature(const Path& image);

}  // namespace cudaop::core
