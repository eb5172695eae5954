#pragma once

#include "base/json.hpp"
#include "command.hpp"
#include "pipeline/provide_kernel.hpp"

namespace cudaop::core {

/// The options that say which GPU NVRTC compiles for.
struct DeviceOptions {
  void declare(Command& command);
  KernelDevice parsed() const;

  std::string device;
  std::string driver_version;
};

/// Whether the op has kernel ops, and nothing that plainly needs nvcc.
bool suits_nvrtc(const Recipe& recipe);

/// Compiles each source. The answer is for the Python package, which makes ops of it.
Json build_with_nvrtc(const Recipe& recipe, const Request& request, const KernelDevice& device,
                      bool forbid_compiling, const Context& context);

}  // namespace cudaop::core
