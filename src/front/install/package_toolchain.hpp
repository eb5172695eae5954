#pragma once

#include "front/install/package_files.hpp"
#include "front/view/environment.hpp"

namespace cudaop::core {

/// What somebody's package is built with.
struct PackageToolchain {
  Request request;
  Machine machine;
  /// It has no view if the package needs no toolkit, or if CudaOp steps aside.
  BuildEnvironment build;

  /// Those that the result must run on; none for the portable list.
  std::vector<Arch> gpus() const;
};

/// The machine as it bears on packages: with its Python, its driver and any framework.
Machine discover_for_packages(Request& request, const ToolchainOptions& options,
                              const Context& context);

/// Downloads what the package's build is sure to need.
PackageToolchain toolchain_for_package(const PackageFiles& files, const ToolchainOptions& options,
                                       const Context& context);

}  // namespace cudaop::core
