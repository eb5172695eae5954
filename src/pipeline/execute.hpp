#pragma once

#include "base/process.hpp"
#include "command/step.hpp"
#include "run/executed.hpp"

namespace cudaop::core {

/// Runs a step with its temporary files in `scratch`, under `launcher` if it compiles.
/// Throws an Error that holds the tool's own output if it fails.
Executed execute(const Step& step, const Strings& launcher, const Path& scratch, const Path& output,
                 const std::string& label);

/// Throws the Error for a failed tool: its output, then a line that names the cause if it is known.
[[noreturn]] void report_failure(const Outcome& outcome, const std::string& program,
                                 const std::string& label);

}  // namespace cudaop::core
