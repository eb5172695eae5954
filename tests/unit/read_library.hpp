#pragma once

#include <sys/mman.h>

#include "base/error.hpp"
#include "inspect/coverage.hpp"
#include "inspect/torch_namespaces.hpp"

namespace cudaop::core {

/// Runs every reader of libraries on these bytes. Returns false if one refuses them with an Error.
inline bool read_library(std::string_view bytes) {
  const Descriptor file(::memfd_create("library", MFD_CLOEXEC));
  file.write_all(bytes);
  try {
    const ElfFile library("/proc/self/fd/" + std::to_string(file.get()));
    coverage_of(read_fatbins(library), {90}, {13, 0});
    library.dynamic_info();
    library.dynamic_symbols();
    torch_namespaces(library);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace cudaop::core
