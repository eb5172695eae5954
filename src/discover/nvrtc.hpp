#pragma once

#include "discover/search.hpp"
#include "model/machine.hpp"
#include "model/request.hpp"

namespace cudaop::core {

using NvrtcSuffices = std::function<bool(const Candidate<Toolkit>&)>;

/// A pinned or ordered NVRTC, else the loaded one, those in NVIDIA's wheels, the toolkits' and
/// those on the loader's path. Each stands in the place of nvcc, with the headers that lie around
/// it. Examining one costs a process, so the list ends with the first that `suffices`.
std::vector<Candidate<Toolkit>> find_nvrtcs(const Request& request, Machine& machine,
                                            const Search& search, const NvrtcSuffices& suffices,
                                            bool with_headers);

}  // namespace cudaop::core
