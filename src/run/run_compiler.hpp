#pragma once

#include "base/context.hpp"
#include "command/command.hpp"
#include "run/executed.hpp"

namespace cudaop::core {

struct CompilerRun {
  /// The whole command of the compile.
  Process process;
  /// It starts with ccache or the like.
  bool has_launcher = false;
  Path scratch;
  /// Where passes and costs are kept; null for nowhere.
  const Cache* cache = nullptr;
  /// Whose costs they are.
  Path source;
  bool ask_assembler = true;
};

/// Runs a compile within the job budget, split into its passes if it can be. Of the files that it
/// read, the headers are known only if it was split.
Executed run_compiler(const Compile& compile, CompilerRun how, const Context& context);

}  // namespace cudaop::core
