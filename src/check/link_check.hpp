#pragma once

#include "base/process.hpp"

namespace cudaop::core {

/// Does what the linker's --no-undefined would, except for Python's functions. If the library uses
/// a symbol that nothing it loads defines, `outcome` becomes a failure that says so.
void check_undefined_symbols(const Path& library, const Strings& link_command, Outcome& outcome);

}  // namespace cudaop::core
