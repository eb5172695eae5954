#pragma once

#include "base/path.hpp"

// What a loader wants to know about a library before it opens it.

namespace cudaop {

/// Throws if the library needs a newer libstdc++ than the one among `loaded`.
void check_cxx_runtime(const Path& library, const Paths& loaded);

/// The namespaces in which the library defines or implements torch operators.
struct TorchNamespaces {
  Strings defined;
  /// With TORCH_LIBRARY, of which torch allows one for each namespace in a process.
  Strings owned;
  Strings implemented;
};
TorchNamespaces torch_namespaces(const Path& library);

}  // namespace cudaop
