#pragma once

#include "discover/search.hpp"
#include "model/machine.hpp"
#include "model/request.hpp"

namespace cudaop::core {

/// The requested interpreter, else that of the tool's own or the active environment, else the one
/// on PATH. Throws an Error whose text is the reason if there is none that works.
Python find_python(const Request& request, const Search& search);

}  // namespace cudaop::core
