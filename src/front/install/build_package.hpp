#pragma once

#include "base/json.hpp"
#include "package/vendoring.hpp"
#include "toolchain/resolve.hpp"

namespace cudaop::core {

/// Somebody's package, ready to be built.
struct PackageOrder {
  /// For messages: the requirement, and what stands for `source`.
  std::string label;
  std::string shown_source;
  Path source;
  /// An empty folder for the build's layer and its results.
  Path work;
  bool editable = false;
  /// The backend's, as pip's --config-settings.
  std::map<std::string, std::string> settings;
  bool for_other_machines = false;
};

struct BuiltPackage {
  Path wheel;
  /// The wheel, unpacked.
  Path tree;
  Vendoring vendoring;
  // The rest is for a wheel for other machines.
  /// See wheel_facts.hpp.
  Json facts = {};
  /// What stands in for the driver where there is none. Empty if the toolkit has no stub.
  Path driver_stub = {};
};

/// Builds its wheel and checks it. While that fails for want of a download or of a mend, it tries
/// again with that.
BuiltPackage build_package(const PackageOrder& order, const ToolchainOptions& options,
                           const Context& context);

}  // namespace cudaop::core
