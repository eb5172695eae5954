#pragma once

#include "base/context.hpp"
#include "command/command_line.hpp"

// Telling a build tool when to compile again.

namespace cudaop::core {

/// Writes the depfile that `given` asks for. Its targets, and the files that were `read`, are named
/// as the compiler would have named them for that command, since build tools connect them by name.
void write_depfile(const Compile& given, const Paths& read);

/// Adds a file to the depfile that the line has written, if it has written one.
void add_prerequisite(const CommandLine& line, const Path& file);

/// For a result that depends on a variable, whose change no build tool can see. The line then runs
/// in every build, and the cache answers if nothing has changed.
void keep_out_of_date(const CommandLine& line);

/// Does that for a line of nvcc's, if CUDAOP_FAST_COMPILE is set.
void follow_fast_compile(const CommandLine& line, const Context& context);

}  // namespace cudaop::core
