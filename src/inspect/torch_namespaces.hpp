#pragma once

#include "inspect/elf.hpp"

namespace cudaop::core {

/// The namespaces in which a library defines torch operators. Stripping hides all but the
/// portable ones.
struct TorchNamespaces {
  Strings defined;
  /// With TORCH_LIBRARY, of which torch allows one for each namespace in a process.
  Strings owned;
  /// With CUDAOP_OP.
  Strings portable;
};
TorchNamespaces torch_namespaces(const ElfFile& library);

}  // namespace cudaop::core
