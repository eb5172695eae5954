#pragma once

#include "base/context.hpp"

namespace cudaop::core {

/// Does what the command does, through the cache, the job budget and the split passes, and returns
/// its outcome for the caller to print and end with. For a command that cannot be cached, this
/// process becomes the compiler.
Outcome serve_compile(const Strings& command, const Context& context);

}  // namespace cudaop::core
