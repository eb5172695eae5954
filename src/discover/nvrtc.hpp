#pragma once

#include "discover/search.hpp"
#include "model/machine.hpp"
#include "model/request.hpp"

namespace cudaop {

/// The first NVRTC that the driver can serve: a pinned or ordered one, else the loaded one,
/// NVIDIA's wheels, the toolkits, the loader's path. It stands in the place of nvcc, with the
/// headers that lie around it. Throws an Error that lists what was passed over if there is none.
Toolkit find_nvrtc(const Request& request, Machine& machine, const Search& search);

}  // namespace cudaop
