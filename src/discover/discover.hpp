#pragma once

#include "discover/search.hpp"
#include "model/machine.hpp"
#include "model/request.hpp"

namespace cudaop::core {

/// Finds what the request can depend on, or with `everything` all that there is. Something that is
/// missing or broken is recorded, not thrown.
Machine discover(const Request& request, const Search& search, bool everything = false);

/// Finds only what decides whether a library can be loaded: the framework, the driver and the GPUs.
Machine discover_for_loading(const Request& request, const Search& search);

}  // namespace cudaop::core
