#pragma once

#include "base/context.hpp"
#include "run/jobs.hpp"

namespace cudaop::core {

/// Adds a job that has just ended to the file that CUDAOP_TRACE names, if any. The file is a whole
/// trace in Chrome's format at all times, whichever processes write to it.
void trace_job(const Job& job, const FinishedJob& finished, const Context& context);

}  // namespace cudaop::core
