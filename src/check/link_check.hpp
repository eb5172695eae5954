#pragma once

#include "base/context.hpp"
#include "check/loader.hpp"
#include "command/command.hpp"

namespace cudaop::core {

/// The symbols that a library uses and that nothing it loads from its run path or from `folders`
/// defines. Empty also if a library that could define them is not to be found.
Symbols unresolved_symbols(const Path& library, const Paths& folders);

/// Does what the linker's --no-undefined would, except for Python's functions. If the library uses
/// a symbol that nothing it loads defines, `outcome` becomes a failure that says so.
void check_undefined_symbols(const Path& library, const Link& link, Outcome& outcome,
                             const Context& context);

}  // namespace cudaop::core
