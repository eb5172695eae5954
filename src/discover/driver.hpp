#pragma once

#include <cudaop/softlink.hpp>

#include "discover/search.hpp"
#include "model/machine.hpp"

namespace cudaop {

/// Asks the driver library for the visible GPUs, in a child process with a time limit.
Driver find_driver(const Search& search);

/// How this search finds one of the driver's libraries.
SoftLibrary::Options driver_part(SoftLibrary::Options options, const Search& search);

/// Calls a function that returns a status. One that is missing answers -1.
template <typename... Arguments>
int status_of(const SoftLibrary& library, const char* name, Arguments... arguments) {
  const SoftFunction<int(Arguments...)> function(library, name);
  return function ? function(arguments...) : -1;
}

}  // namespace cudaop
