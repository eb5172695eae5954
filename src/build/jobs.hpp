#pragma once

#include <cstdint>

#include "base/environment.hpp"

namespace cudaop {

/// How many compilers to run at once: MAX_JOBS, else what the cores and the free memory allow, also
/// within this process's control groups.
std::size_t job_limit(std::int64_t bytes_a_job, const Environment& environment);

}  // namespace cudaop
