#pragma once

#include "model/machine.hpp"

namespace cudaop::core {

/// What the user's settings say of the GPU targets of somebody else's build.
struct TargetPolicy {
  /// What is built if nothing of the build's own list can be.
  Targets targets;
  /// They were ordered, so the build's list is narrowed to the entries that serve those GPUs.
  bool narrows = false;
};

/// What is built for a command that names `given`. Each change is said in `notes`.
Targets fit_given_targets(const Targets& given, const TargetPolicy& policy, const Toolkit& toolkit,
                          Strings& notes);

}  // namespace cudaop::core
