#pragma once

#include "discover/search.hpp"
#include "model/machine.hpp"

namespace cudaop::core {

/// AMD's run-time compiler: the pinned one, else the one that the soft link finds. Throws without.
Hiprtc find_hiprtc(const std::string& pinned, const Search& search);

}  // namespace cudaop::core
