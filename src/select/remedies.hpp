#pragma once

#include "model/downloads.hpp"

// The commands that errors offer. tests/toolkits/test_remedies.py runs each kind.

namespace cudaop::core {

/// The newest CUDA that still compiles for Maxwell, Pascal and Volta.
constexpr Version last_cuda_12{12, 9, 0};

std::string install_toolkit(const Version& version);

/// Brings all of NVIDIA's compiler wheels to one version.
std::string pin_wheels(const Version& version, const Machine& machine);

/// Adds whichever parts a conda environment lacks, and keeps its CUDA version.
std::string complete_conda_toolkit(const Path& prefix, const Version& version);

/// Installs a g++ whose major version is at most this.
std::string install_gcc(int newest);

/// The CUDA version to suggest: the framework's, else one that the driver and the GPUs can use.
Version fitting_version(const Machine& machine);

}  // namespace cudaop::core
