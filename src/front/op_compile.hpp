#pragma once

#include "base/context.hpp"
#include "command/command_line.hpp"
#include "model/configured_op.hpp"

// What CMake's and Meson's commands for an op have in common.

namespace cudaop::core {

/// Parses such a command. A definition in it is one piece of text, whatever it holds, and nvcc's
/// variables are left to `compile_for_op`.
CommandLine parse_op_command(Tool tool, const Strings& words, Environment environment);

/// Compiles one source of an op, on the op's toolchain and through the cache. Throws if that fails.
/// `op` was read from `op_file`. The line's launcher is the project's own, such as ccache.
Outcome compile_for_op(const CommandLine& given, const ConfiguredOp& op, const Path& op_file,
                       const Context& context);

/// Runs a command that is no step, such as ar, and throws if it fails.
Outcome run_other_command(const Strings& command, const Context& context);

}  // namespace cudaop::core
