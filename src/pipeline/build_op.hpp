#pragma once

#include "model/recipe.hpp"
#include "pipeline/builder.hpp"
#include "plan/plan.hpp"

namespace cudaop::core {

/// Whether a CUDA source has a CPU side, and so is compiled as C++ in a build without CUDA: it has
/// one if it tests CUDAOP_WITH_CUDA or __CUDACC__. Others are left out.
bool has_cpu_side(const Path& source);

Unit unit_of(const Source& source, const Toolchain& toolchain, Strings& warnings);

/// The command lines that building would run, with placeholders for the files in between.
std::vector<Strings> planned_commands(const Recipe& recipe, const Toolchain& toolchain);

struct BuiltOp {
  Builder::Result library;
  /// Whether any tool ran.
  bool built = false;
  /// Every source, header and library that went in. Filled only on request.
  Paths dependencies;
};

/// Compiles the sources, in parallel, and links them.
BuiltOp build_op(const Recipe& recipe, const Toolchain& toolchain, const Builder& builder,
                 bool list_dependencies);

}  // namespace cudaop::core
