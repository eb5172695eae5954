#pragma once

#include "base/path.hpp"

namespace cudaop::core {

/// What a package's files tell of its build, before any of its code has run.
struct PackageFiles {
  /// The text of setup.py and its like.
  std::string build_files;
  bool has_cuda_sources = false;
  bool has_other_sources = false;

  bool mentions(const Strings& words) const;
  /// Whether its build should give device code.
  bool has_kernels() const;
  /// Whether it is built in a toolkit view. torch's headers need the view's mends.
  bool needs_toolkit() const;
  /// Those that it runs by name, and that can be downloaded.
  Strings programs() const;
};

PackageFiles read_package_files(const Path& folder);

}  // namespace cudaop::core
