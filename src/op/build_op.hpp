#pragma once

#include "engine/engine.hpp"
#include "model/recipe.hpp"
#include "plan/plan.hpp"

namespace cudaop::core {

/// The command lines that building would run, with placeholders for the files in between.
std::vector<Strings> planned_commands(const Recipe& recipe, const Toolchain& toolchain,
                                      const Strings& launcher, const Context& context);

/// Listing them takes time that a load from the cache should not spend.
enum class Dependencies { ignore, list };

struct BuiltOp {
  Done library;
  /// Whether any tool ran.
  bool built = false;
  /// Every source, header and library that went in. Filled only on request.
  Paths dependencies;
  /// Where a new header would change the op. Filled along with those.
  Paths watched;
  /// The op's own sources and headers, as they were read.
  FileHashes read;
  /// The same of the archives, objects and scripts that the link read.
  FileHashes linked;
  /// Set if it was made from some file that those lists lack.
  std::optional<Verdict> hidden_input;
};

/// Compiles the sources, in parallel, and links them.
BuiltOp build_op(const Recipe& recipe, const Toolchain& toolchain, const Engine& engine,
                 Dependencies dependencies);

}  // namespace cudaop::core
