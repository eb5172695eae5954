#pragma once

#include "inspect/elf.hpp"

namespace cudaop {

/// The namespaces in which a library defines torch operators. Empty for a stripped one.
struct TorchNamespaces {
  Strings defined;
  /// With TORCH_LIBRARY, of which torch allows one for each namespace in a process.
  Strings owned;
};
TorchNamespaces torch_namespaces(const ElfFile& library);

}  // namespace cudaop
