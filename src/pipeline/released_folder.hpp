#pragma once

#include "base/context.hpp"
#include "model/configured_op.hpp"

// A build folder that release da65bb1 configured describes its targets in files, and compiles CUDA
// sources in custom commands. These serve it until CMake configures it again.

namespace cudaop::core {

/// Compiles one CUDA source of an op, or links its device code.
void make_described_object(const Path& toolchain_file, const Strings& descriptions,
                           const Path& output, const Path& depfile, const Context& context);

/// The whole op, for its manifest.
ConfiguredOp described_op(const Path& toolchain_file, const Strings& descriptions);

}  // namespace cudaop::core
