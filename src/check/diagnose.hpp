#pragma once

#include <optional>

#include "base/process.hpp"

namespace cudaop::core {

/// One line that names the cause of a compiler's or linker's failure, if it is a known one.
std::optional<std::string> diagnose(const Outcome& outcome);

}  // namespace cudaop::core
