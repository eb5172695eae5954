#pragma once

#include "discover/search.hpp"
#include "model/machine.hpp"

namespace cudaop::core {

/// Reads what an op needs to know from the framework's files, without importing it.
/// Throws an Error whose text is the reason if it is not installed or is incomplete.
Framework find_framework(FrameworkKind kind, const Python& python, const Search& search);

/// Of the package in that folder; unknown if there is none.
Version version_of_torch(const Path& root);

/// Those that TORCH_CUDA_ARCH_LIST may name, sorted. Empty if they cannot be found out.
std::vector<Arch> architectures_of_torchs_builder(const Framework& torch);

}  // namespace cudaop::core
