#pragma once

#include "model/request.hpp"

namespace cudaop::core {

/// Adds what torch.utils.cpp_extension takes from the environment and other builds do not: CC,
/// PYTORCH_NVCC, CUDNN_HOME, CUDNN_PATH and CUDA_INC_PATH.
void follow_torchs_builder(Recipe& recipe, Settings& settings, const Environment& environment);

/// torch writes inline sources into the build directory, so their headers may lie there. Does
/// nothing unless that is the working folder.
void search_beside_inline_sources(Recipe& recipe, const Path& working_folder);

/// Turns flags in nvcc's own spelling, where a comma separates unless it is escaped, into options
/// of a recipe.
Strings options_from_nvcc_flags(const Strings& flags);

}  // namespace cudaop::core
