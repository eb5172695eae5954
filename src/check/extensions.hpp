#pragma once

#include "check/loader.hpp"
#include "discover/search.hpp"
#include "inspect/coverage.hpp"
#include "model/machine.hpp"

// Whether the libraries of somebody's Python package fit this torch and these GPUs. They are read,
// never loaded.

namespace cudaop::core {

struct Surroundings {
  std::optional<Framework> torch;
  /// The libraries that torch has loaded before any of its extensions, by their names.
  std::map<std::string, Path> loaded_by_torch;
  /// The loader's own folders, and those of NVIDIA's wheels.
  Paths system_folders;
  Paths wheel_folders;
  std::vector<Arch> gpus;
  Version driver;
};

/// Without the GPUs.
Surroundings surroundings_on(const Machine& machine, const Search& search);

/// Also under the name that auditwheel gives it, as "libcurand-1a2b3c.so.10".
bool is_cudas_library(const std::string& name);

struct Extension {
  Path file;
  bool uses_torch = false;
  /// CudaOp has packaged it, so its own loader picks a variant and checks it.
  bool has_manifest = false;
  /// None for a copy of one of NVIDIA's libraries, which says nothing of the package's kernels.
  FatbinGroups device_code;
};

/// Those of the files that are shared libraries.
std::vector<Extension> read_extensions(const Paths& files);

/// A package that was just built is held to the most. A published one may still get libraries from
/// its dependencies, and it or an installed one may hold a build for each CUDA.
enum class PackageState { built, published, installed };

struct Misfit {
  /// It starts with the library's name.
  std::string reason;
  /// The GPU that it has no code for, if that is the reason.
  std::optional<Arch> gpu = {};
};

std::optional<Misfit> misfit_of(const std::vector<Extension>& package, PackageState state,
                                const Surroundings& here);

}  // namespace cudaop::core
