#pragma once

#include "base/environment.hpp"
#include "base/files.hpp"
#include "command/command.hpp"
#include "command/parse_options.hpp"

namespace cudaop::core {

/// nvcc, or gcc or clang, by the program's name alone: "g++-12", "x86_64-conda-linux-gnu-cc".
std::optional<Tool> tool_named(const Path& program);

struct ParsedCommand {
  /// Set if it compiles one C, C++ or CUDA source to one file.
  std::optional<Compile> compile;
  /// Why its result cannot be cached, as far as the words tell; empty if it can.
  std::string doubt;
};

/// Reads somebody else's command line, with the variables that nvcc adds to it.
ParsedCommand parse_command(Tool tool, const Strings& command, const Environment& environment,
                            const ReadFile& read, Values values = Values::nvcc_lists);

/// Reads a command line of gcc or clang that links. Everything but the output stays in `libraries`,
/// in its order.
Link parse_link(const Strings& command, const ReadFile& read);

/// Reads files of options from the disk, up to a size that no real one has.
std::optional<std::string> read_options_from_disk(const Path& file);

}  // namespace cudaop::core
