#pragma once

#include "base/context.hpp"
#include "command/option.hpp"
#include "model/configured_op.hpp"

namespace cudaop::core {

/// A command that a build system wrote for an op.
struct OpCommand {
  Tool tool = Tool::host;
  Strings words;
  ConfiguredOp op;
  /// Where `op` was read from.
  Path op_file;
  /// The project's own, such as ccache.
  Strings launcher = {};
};

/// Takes a command as CMake wrote it. For nvcc, CMake's host compiler gives way to the op's.
OpCommand cmake_command(const Path& op_file, Strings words, Strings launcher);

/// Compiles one source of an op, on the op's toolchain and through the cache. Throws if that fails.
/// Returns the compiler's standard output.
std::string compile_for_op(const OpCommand& command, const Context& context);

Outcome run_through(const Strings& launcher, const Strings& command, const Context& context);

/// For a source that is left out, since the build system expects its object all the same.
Path empty_source_for(const Path& object);

void write_depfile(const Path& depfile, const std::string& target, const Path& source, Paths read);

}  // namespace cudaop::core
