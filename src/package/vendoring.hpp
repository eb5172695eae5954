#pragma once

#include "check/extensions.hpp"

namespace cudaop::core {

/// What makes somebody's freshly built package find its libraries once the cache is gone.
struct Vendoring {
  /// For each library to put into the package, its original.
  std::map<std::string, Path> copies;
  /// For the files whose run path changes.
  std::map<std::string, Strings> run_paths;
};

/// A library that the package would miss is taken from NVIDIA's wheels or from `build_folders`.
/// If it lies in one of `passing`, it is copied into `own_folder`.
Vendoring plan_vendoring(const std::vector<Extension>& package, const Paths& build_folders,
                         const Paths& passing, const Path& own_folder, const Surroundings& here);

}  // namespace cudaop::core
