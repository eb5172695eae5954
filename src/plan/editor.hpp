#pragma once

#include "command/command.hpp"
#include "model/toolchain.hpp"

// clangd cannot read nvcc's options, so an editor is given commands for clang.

namespace cudaop::core {

/// What makes clang read a source as CUDA of this toolkit.
Strings clang_cuda_options(const Toolkit& toolkit, const Path& own_headers);

/// A command of clang's that sees the source as the planned compile does.
Strings editor_command(const Compile& compile, const Toolchain& toolchain);

}  // namespace cudaop::core
