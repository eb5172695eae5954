#pragma once

#include "discover/search.hpp"
#include "model/machine.hpp"
#include "model/request.hpp"

namespace cudaop::core {

/// Fills `machine.toolkits` and `machine.places_searched`, in the order of preference. Where an
/// order settles the matter, other places are examined only with `Scope::everything`.
void find_toolkits(Machine& machine, const Request& request, const Search& search,
                   Scope scope = Scope::request);

}  // namespace cudaop::core
