#pragma once

#include "base/path.hpp"

namespace cudaop::core {

struct Executed {
  /// What the tool printed.
  std::string log;
  /// The files that it read, apart from the objects of a link.
  Paths read;
  /// Something else that it may have read, so that the result must not be reused.
  std::string untrackable;
};

}  // namespace cudaop::core
