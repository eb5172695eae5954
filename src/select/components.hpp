#pragma once

#include "model/machine.hpp"

// The libraries and headers that a toolkit may lack.

namespace cudaop::core {

struct MissingComponent {
  /// As "curand.h" or "libcuda".
  std::string file;
  std::string fix;
};

/// The first of CUDA's headers and libraries that a compiler, a linker or CMake says is missing.
std::optional<MissingComponent> missing_component(const std::string& messages,
                                                  const Toolkit& toolkit);

/// conda-forge's package for a component such as "curand", if there is such a component.
std::optional<std::string> package_of_component(const std::string& name);

}  // namespace cudaop::core
