#pragma once

#include "base/process.hpp"

namespace cudaop::core {

/// A tool that has run.
struct Executed {
  Outcome outcome;
  /// The files that it read, apart from the objects of a link. Known only after a success.
  Paths read = {};
  /// Why the result must not be reused; empty if it may.
  std::string untrackable = {};
};

}  // namespace cudaop::core
