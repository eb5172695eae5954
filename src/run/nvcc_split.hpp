#pragma once

#include "base/context.hpp"
#include "command/command.hpp"
#include "run/executed.hpp"

namespace cudaop::core {

/// nvcc runs its host pass and each device pass one after the other. Where job slots and cores are
/// free, this runs them side by side, with the same files, messages and exit status. `nvcc` is the
/// process for `compile`, and its temporary files go to `scratch`. Returns nothing if nvcc is to
/// run as it is.
std::optional<Executed> run_split(const Compile& compile, Process nvcc, const Path& scratch,
                                  std::size_t job_limit, const Context& context);

}  // namespace cudaop::core
