#pragma once

#include "discover/search.hpp"
#include "model/machine.hpp"

namespace cudaop {

/// Asks the driver library for the visible GPUs, in a child process with a time limit.
Driver find_driver(const Search& search);

}  // namespace cudaop
