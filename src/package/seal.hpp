#pragma once

#include "base/log.hpp"
#include "model/toolchain.hpp"

namespace cudaop::core {

struct SealOptions {
  bool with_sources = false;
  /// The way from the library's folder to the one that holds torch and NVIDIA's wheels.
  std::string site_packages = "..";
  /// If set, a CMake package of this name is written beside the library.
  std::string cmake_package;
};

/// An entry for the run path of a library that will be sealed. It leads to the library's own
/// folder, and is long enough to make room for the entries that sealing writes.
std::string reserved_run_path();

/// Makes a linked library fit to be shipped: leaves only $ORIGIN entries in its run path, adds
/// those that reach the wheels it needs, and writes its manifest.
void seal(const Path& library, Recipe recipe, const Toolchain& toolchain,
          const SealOptions& options, const Log& log);

/// The options that keep `auditwheel repair` from bundling the driver, CUDA's libraries or torch's.
Strings auditwheel_options(const Strings& needed);

}  // namespace cudaop::core
