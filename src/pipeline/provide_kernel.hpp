#pragma once

#include "model/machine.hpp"
#include "model/request.hpp"
#include "run/nvrtc_compile.hpp"

namespace cudaop::core {

struct ProvidedKernel {
  Path image;
  KernelSignature signature;
  /// The compute capability that it was compiled for, if there is a GPU or one was named.
  std::optional<Arch> device;
  Target target;
  Path nvrtc;
  Path driver;
  bool built = false;
};

/// Compiles the kernel that `expression` names in the recipe's one source, with NVRTC and through
/// the cache, for `device` or else the first GPU.
ProvidedKernel provide_kernel(const Recipe& recipe, const std::string& expression, Request request,
                              std::optional<Arch> device, const Context& context);

}  // namespace cudaop::core
