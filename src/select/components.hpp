#pragma once

#include "model/machine.hpp"

namespace cudaop::core {

/// If a compiler's or linker's messages say that a header or library of CUDA's is missing: which,
/// and the command that installs it. `pip` is how one for wheels starts.
std::optional<std::string> missing_component(const std::string& messages, const Toolkit& toolkit,
                                             const std::string& pip);

}  // namespace cudaop::core
