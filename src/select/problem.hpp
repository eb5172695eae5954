#pragma once

#include <string>

namespace cudaop::core {

/// Why a candidate cannot be used, and what would mend that, if anything is known to.
struct Problem {
  std::string reason;
  std::string fix = {};
};

}  // namespace cudaop::core
