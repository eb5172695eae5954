#pragma once

#include "command/parse_options.hpp"
#include "pipeline/serve_compile.hpp"

namespace cudaop::core {

/// As `serve_compile`, but such that the result also serves a copy of the package in another
/// folder: the package's files are named from the working folder, whose own path is put into the
/// debug information afterwards.
Served serve_in_any_folder(Tool tool, const Strings& command, const Context& context);

}  // namespace cudaop::core
