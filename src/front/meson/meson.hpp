#pragma once

#include "base/context.hpp"
#include "model/configured_op.hpp"
#include "model/request.hpp"
#include "package/own_files.hpp"

// Meson's compilers are `cudaop compile --ops=FOLDER`. The folder holds the toolchain of plain
// targets, and for each of CudaOp's dependencies a toolchain and a pkg-config file. A dependency
// puts a macro into the commands of its targets, which tells `cudaop compile` that they are an
// op's.

namespace cudaop::core {

struct MesonSetUp {
  Path folder;
  /// nvcc as Meson is to call it, with the options that find its toolkit; empty without CUDA.
  Strings nvcc;
  /// The toolkit's programs, for find_program().
  Paths programs;
  /// In a cross build, the processor, and the compiler's ar and strip by those names.
  std::string cross_cpu;
  std::map<std::string, Path> binutils;
  /// Why a dependency is not offered.
  Strings absent;
};

/// Writes the folder for what `request` chose. The frameworks get toolchains of their own.
MesonSetUp set_up_meson(const Request& request, const Toolchain& chosen, const Context& context);

/// Runs one of Meson's commands, and returns its outcome.
Outcome serve_meson(const Path& folder, const Strings& command, const Context& context);

/// The op that Meson linked into that library.
Provenance op_built_by_meson(const Path& library);

}  // namespace cudaop::core
