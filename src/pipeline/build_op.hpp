#pragma once

#include "model/recipe.hpp"
#include "pipeline/builder.hpp"
#include "plan/plan.hpp"

namespace cudaop::core {

/// The command lines that building would run, with placeholders for the files in between.
std::vector<Strings> planned_commands(const Recipe& recipe, const Toolchain& toolchain,
                                      const Strings& launcher, const Context& context);

struct BuiltOp {
  Builder::Result library;
  /// Whether any tool ran.
  bool built = false;
  /// Every source, header and library that went in. Filled only on request.
  Paths dependencies;
  /// The op's own sources and headers among them, as they were read.
  FileHashes read;
};

/// Compiles the sources, in parallel, and links them.
BuiltOp build_op(const Recipe& recipe, const Toolchain& toolchain, const Builder& builder,
                 bool list_dependencies);

}  // namespace cudaop::core
