#pragma once

#include "base/context.hpp"
#include "command/command.hpp"
#include "run/executed.hpp"

namespace cudaop::core {

/// Runs a parsed compile in our place, with its own words and output paths, and leaves no file that
/// the compiler alone would not. It finds out what the compile read only if there is a `cache`.
Executed execute_as_given(const Compile& compile, const Strings& launcher, const Cache* cache,
                          const Context& context);

}  // namespace cudaop::core
