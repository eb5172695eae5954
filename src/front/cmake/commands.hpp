#pragma once

#include "base/context.hpp"

// The commands that CMake writes for an op. `op_file` is what the probe saved. These throw if the
// command fails.

namespace cudaop::core {

/// `launcher` is the project's own, such as ccache.
Outcome serve_cmake_compile(const Path& op_file, const Strings& launcher, const Strings& command,
                            const Context& context);

/// Runs a command of the rule for linking: the device link on the op's toolchain, the link with the
/// checks and explanations of `cudaop build`, and anything else as it is.
Outcome serve_cmake_link(const Path& op_file, const Strings& command, const Context& context);

/// Where that link is recorded, for a library of that path.
Path cmake_link_record(const Path& op_file, const Path& library);

}  // namespace cudaop::core
