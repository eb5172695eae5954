#pragma once

#include "model/downloads.hpp"

namespace cudaop::core {

/// Packages of conda-forge that are installed together.
struct CondaEnvironment {
  Strings packages;
  /// If not, those that they depend on are left out.
  bool with_dependencies = true;
  std::string subfolder = {};
};

struct Download {
  /// Its name below `downloads` in the cache.
  std::string folder;
  /// For people.
  std::string what;
  std::vector<CondaEnvironment> environments;
  /// Those of its programs that builds are to find on PATH.
  Strings programs = {};
};

/// What a name of model/downloads.hpp stands for on this processor. Throws if it is no such name.
Download download_named(const std::string& name, const std::string& cpu);

}  // namespace cudaop::core
