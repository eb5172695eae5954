#pragma once

#include "base/context.hpp"
#include "command/command.hpp"

namespace cudaop::core {

/// Does what the linker's --no-undefined would, except for Python's functions. If the library uses
/// a symbol that nothing it loads defines, `outcome` becomes a failure that says so.
void check_undefined_symbols(const Path& library, const Link& link, Outcome& outcome,
                             const Context& context);

}  // namespace cudaop::core
