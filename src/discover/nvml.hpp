#pragma once

#include <nlohmann/json_fwd.hpp>

#include "discover/search.hpp"
#include "model/machine.hpp"

namespace cudaop::core {

/// For each GPU, an object of what NVML can tell, under the keys of `cudaop devices`. NVML is asked
/// in a child process with a time limit; if it fails, that is a warning and the objects are empty.
nlohmann::json read_nvml(const std::vector<Gpu>& gpus, const Search& search,
                         const std::string& pinned);

}  // namespace cudaop::core
