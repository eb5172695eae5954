#pragma once

#include "base/environment.hpp"
#include "command/command.hpp"
#include "command/edit.hpp"
#include "model/toolchain.hpp"

namespace cudaop::core {

/// Lets a C++ or CUDA compile do without the parts of torch's headers that it does not need.
Edit<Compile> trim_torchs_headers(const Toolchain& toolchain, const Environment& environment);

}  // namespace cudaop::core
