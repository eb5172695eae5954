#pragma once

#include "package/own_files.hpp"

namespace cudaop::core {

struct SealOptions {
  bool with_sources = false;
  /// The way from the library's folder to the one that holds torch and NVIDIA's wheels.
  std::string site_packages = "..";
  /// If set, a CMake package of this name is written beside the library.
  std::string cmake_package;
  /// The folders beside the library's may hold other builds of the op, whose sources it then
  /// shares.
  bool in_variant_folder = false;
  /// Only throw what sealing would throw.
  bool trial = false;
};

/// Makes `built` fit to be shipped as `library`, which may be the same file: leaves only $ORIGIN
/// entries in its run path, adds those that reach the wheels it needs, and writes its manifest. A
/// failure leaves all files as they were.
void seal(const Path& built, const Path& library, const Provenance& op, const SealOptions& options,
          const Context& context);

/// Copies a packaged op into the folder below `package` that is named after what it was built for.
/// Returns the new manifest.
Path add_variant(const Path& manifest_file, const Path& package);

}  // namespace cudaop::core
