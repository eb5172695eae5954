#pragma once

#include "base/process.hpp"

namespace cudaop::core {

/// Does what `run` does for an nvcc compile with a depfile. nvcc runs its host pass and each device
/// pass one after the other; where job slots and cores are free, they run side by side here.
Outcome run_nvcc(const Process& nvcc, std::size_t job_limit);

}  // namespace cudaop::core
