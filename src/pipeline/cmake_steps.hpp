#pragma once

#include "base/context.hpp"

// What the build of add_cuda_op() runs.

namespace cudaop::core {

/// Compiles one CUDA source of an op, or links its device code, from the files that describe the
/// target.
void make_cmake_object(const Path& toolchain_file, const Strings& descriptions, const Path& output,
                       const Path& depfile, const Context& context);

/// Runs CMake's own compile of a C or C++ source of an op through the cache. Returns the compiler's
/// standard output.
std::string run_cmake_compile(const Path& toolchain_file, const Strings& command,
                              const Strings& launcher, const Context& context);

/// Runs CMake's own link of an op, with the checks and explanations of `cudaop build`. Returns the
/// linker's standard output.
std::string run_cmake_link(const Strings& command, const Strings& launcher, const Context& context);

}  // namespace cudaop::core
