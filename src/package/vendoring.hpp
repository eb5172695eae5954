#pragma once

#include "check/extensions.hpp"

namespace cudaop::core {

/// What makes somebody's freshly built package find its libraries once the cache is gone.
struct Vendoring {
  /// For each library to put into the package, its original.
  std::map<std::string, Path> copies;
  /// For the files whose run path changes.
  std::map<std::string, Strings> run_paths;
  /// The names of those that it takes from the system.
  Strings from_system;
};

struct VendoringOrder {
  /// A library that the package would miss is taken from NVIDIA's wheels or from these.
  Paths build_folders;
  /// If it lies in one of these, it is copied into `own_folder`, which is at the package's top.
  Paths passing;
  Path own_folder;
  /// No path of this machine may stay then, and none of CUDA's libraries counts as the system's.
  bool for_other_machines = false;
};

Vendoring plan_vendoring(const std::vector<Extension>& package, const VendoringOrder& order,
                         const Surroundings& here);

}  // namespace cudaop::core
