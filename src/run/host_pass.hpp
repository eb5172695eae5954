#pragma once

#include "cache/costs.hpp"
#include "command/command.hpp"
#include "run/jobs.hpp"

// The host compiler's work on trimmed text. It goes through the cache as assembly, known by the
// text and not by the source, so it outlasts an edit that only the GPU's code or a macro sees.

namespace cudaop::core {

struct HostPass {
  const Compile& compile;
  /// Its environment and folder count. Each command runs in a shell.
  Process process;
  /// The compiler with its options, but no input or output.
  std::string command;
  Path scratch;
  CostHistory& history;
  /// May be null.
  const Cache* cache;
  const Context& context;

  /// Runs the command with more words.
  FinishedJob run(const std::string& pass, const Strings& more) const;

  /// Makes the object of preprocessed C++.
  FinishedJob compile_preprocessed(const Path& file) const;
  /// Makes the object of what nvcc's front end wrote, which includes `fatbin`.
  FinishedJob compile_generated(const Path& file, const Path& fatbin,
                                const std::string& module_id) const;
};

}  // namespace cudaop::core
