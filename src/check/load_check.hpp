#pragma once

#include "inspect/coverage.hpp"
#include "model/machine.hpp"

// What a loader wants to know about a library before it opens it.

namespace cudaop::core {

/// Throws if the library needs a newer libstdc++ than the one among `loaded`, or a newer glibc or
/// jaxlib than the machine's, or if none of the visible GPUs can run it. Returns what is worth a
/// warning.
Strings check_before_loading(const ElfFile& library, const Machine& machine, const Paths& loaded);

}  // namespace cudaop::core
