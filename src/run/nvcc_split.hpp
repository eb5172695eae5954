#pragma once

#include "base/context.hpp"
#include "command/command.hpp"
#include "run/execute.hpp"

namespace cudaop::core {

class Trimming;

/// nvcc runs its host pass and each device pass one after the other. This runs them as jobs of
/// their own, side by side and through `cache`, if there is one, with the same files, messages and
/// exit status. `nvcc` is the process for `compile`, and its temporary files go to `scratch`.
/// With `trimming`, which may be null, the passes get trimmed text. Returns nothing if nvcc is to
/// run as it is.
std::optional<Executed> run_split(const Compile& compile, Process nvcc, const Path& scratch,
                                  CostHistory& history, const Cache* cache, Trimming* trimming,
                                  const Context& context);

}  // namespace cudaop::core
