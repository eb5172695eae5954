#pragma once

#include "base/context.hpp"

namespace cudaop::core {

struct Served {
  Outcome outcome;
  bool from_cache = false;
};

/// Does what the command does, through the cache, the job budget and the split passes, and returns
/// its outcome for the caller to print and end with. For a command that is no compile of one
/// source, this process becomes the compiler.
///
/// `in_any_folder` says that the project's files are named from the working folder, so that the
/// result also serves a copy of the project.
Served serve_compile(const Strings& command, const Context& context, bool in_any_folder = false);

}  // namespace cudaop::core
