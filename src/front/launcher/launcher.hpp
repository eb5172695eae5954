#pragma once

#include "command/command_line.hpp"
#include "command/edit.hpp"
#include "engine/engine.hpp"

// Standing in for a compiler. The files, messages and exit status are the compiler's own.

namespace cudaop::core {

enum class OnMiss { compile, give_up };

/// Has the engine do what the line does. `edits` are for a compile that can be cached. For a line
/// that is neither a link nor the compile of one source, this process becomes the compiler.
Done stand_in(const CommandLine& line, Edits<Compile> edits, const Context& context,
              OnMiss on_miss = OnMiss::compile);

/// `cudaop compile`. `command` starts with the compiler.
Outcome serve_launcher(const Strings& command, const Context& context);

}  // namespace cudaop::core
