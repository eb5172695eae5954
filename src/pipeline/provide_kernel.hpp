#pragma once

#include "model/machine.hpp"
#include "model/request.hpp"
#include "run/nvrtc_compile.hpp"

namespace cudaop::core {

/// What the caller knows of its GPU. With both, the driver need not be asked.
struct KernelDevice {
  std::optional<Arch> capability;
  Version driver;
};

struct ProvidedKernel {
  Path image;
  KernelSignature signature;
  /// The compute capability that it was compiled for, if there is a GPU or one was named.
  std::optional<Arch> device;
  /// As "90-real", or "gfx90a".
  std::string architecture;
  Path nvrtc;
  Path driver;
  bool built = false;
  /// Of the source and its headers.
  std::string inputs_hash;
};

/// Compiles the kernel that `expression` names in the recipe's one source, with NVRTC and through
/// the cache, for the known GPU or else the first. Without `expression` there is no signature. A
/// request that orders an AMD target gets hiprtc.
ProvidedKernel provide_kernel(const Recipe& recipe, const std::string& expression, Request request,
                              const KernelDevice& known, bool forbid_compiling,
                              const Context& context);

}  // namespace cudaop::core
