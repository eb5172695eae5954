#pragma once

#include "base/process.hpp"
#include "cache/costs.hpp"
#include "cache/inputs.hpp"

namespace cudaop::core {

/// A tool that has run.
struct Executed {
  Outcome outcome;
  Cost cost = {};
  /// Known only after a success.
  ReadFiles read = {};
  /// Why the result must not be reused; empty if it may.
  std::string untrackable = {};
};

}  // namespace cudaop::core
