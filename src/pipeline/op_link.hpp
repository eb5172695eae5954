#pragma once

#include "base/context.hpp"

namespace cudaop::core {

/// Runs a command of CMake's rule for linking an op: the device link on the op's toolchain, the
/// link with the checks and explanations of `cudaop build`, and anything else as it is. Returns its
/// standard output. Without `op_file` it takes the command for the link.
std::string run_cmake_link(const Path& op_file, const Strings& command, const Strings& launcher,
                           const Context& context);

/// Where that link is recorded, for a library of that path.
Path cmake_link_record(const Path& op_file, const Path& library);

}  // namespace cudaop::core
