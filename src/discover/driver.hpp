#pragma once

#include <cudaop/softlink.hpp>

#include "discover/search.hpp"
#include "model/machine.hpp"

namespace cudaop::core {

/// Asks the driver library for the visible GPUs, in a child process with a time limit.
/// `pinned` is the list that pinned_locations() returns.
Driver find_driver(const Search& search, const std::string& pinned);

/// How this search finds one of the driver's libraries.
SoftLibrary::Options driver_part(SoftLibrary::Options options, const Search& search,
                                 const std::string& pinned);

/// Calls a function that returns a status. One that is missing answers -1.
template <typename... Arguments>
int status_of(const SoftLibrary& library, const char* name, Arguments... arguments) {
  const SoftFunction<int(Arguments...)> function(library, name);
  return function ? function(arguments...) : -1;
}

}  // namespace cudaop::core
