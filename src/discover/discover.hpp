#pragma once

#include "discover/search.hpp"
#include "model/machine.hpp"
#include "model/request.hpp"

namespace cudaop::core {

/// Something that is missing or broken is recorded, not thrown.
Machine discover(const Request& request, const Search& search, Scope scope = Scope::request);

/// Finds only what decides whether a library can be loaded: the framework, the driver and the GPUs.
Machine discover_for_loading(const Request& request, const Search& search);

}  // namespace cudaop::core
