#pragma once

#include "command/command_line.hpp"

// What kind of step a command line is.

namespace cudaop::core {

/// nvcc, or gcc or clang, by the program's name alone: "g++-12", "x86_64-conda-linux-gnu-cc".
std::optional<Tool> tool_named(const Path& program);

/// The compile of one source that the line stands for. Any other that makes files from files is a
/// link. For the rest, such as a question, it is the reason why that is no step.
std::variant<Compile, Link, Verdict> step_in(const CommandLine& line);

/// The line as a link, whatever it does. Everything but the output is in `libraries`, in its order.
Link link_in(const CommandLine& line);

/// Reads files of options from the disk, up to a size that no real one has.
std::optional<std::string> read_options_from_disk(const Path& file);

}  // namespace cudaop::core
