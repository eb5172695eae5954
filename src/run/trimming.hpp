#pragma once

#include <mutex>

#include "run/execute.hpp"
#include "run/jobs.hpp"
#include "trim/needs.hpp"

namespace cudaop::core {

/// One try at a compile with torch's headers trimmed. Safe for several threads.
class Trimming {
 public:
  Trimming(const Compile& compile, Bodies bodies, CostHistory& history, const Context& context)
      : compile_(compile), bodies_(bodies), history_(history), context_(context) {}

  /// Rewrites a preprocessor's output. It fails if the file must be left alone.
  FinishedJob trim(const Path& preprocessed);
  /// A failure if this PTX needs a function that has lost its body.
  static FinishedJob check_device_code(const Path& ptx);
  /// The host and the GPU get texts that are trimmed apart. This makes nvcc's generated host code
  /// fail to compile if it launches a kernel that the GPU's text no longer instantiates.
  FinishedJob guard_launches(const Path& generated);

  /// Why a file was left alone; empty if none was.
  std::string refusal() const;

 private:
  FinishedJob refuse(const std::string& why);

  const Compile& compile_;
  Bodies bodies_;
  CostHistory& history_;
  const Context& context_;
  mutable std::mutex mutex_;
  std::string refusal_;
};

/// What came of trimming. Without a result, the compile is to run as written.
struct TrimmedCompile {
  std::optional<Executed> executed = {};
  /// Why not, for the statistics. Empty if there was nothing to trim.
  std::string reason = {};
};

/// `process` runs the compile as written, and ends in `added` words of CudaOp's own.
TrimmedCompile run_trimmed(const Compile& compile, const Process& process, const Strings& added,
                           const Execution& how, CostHistory& history, const Context& context);

}  // namespace cudaop::core
