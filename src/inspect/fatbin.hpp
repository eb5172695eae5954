#pragma once

#include "base/version.hpp"
#include "inspect/fatbin_entry.hpp"

namespace cudaop::core {

/// Fatbins that hold the same targets. nvcc makes one fatbin for each source file, so a library has
/// several groups where files were given their own architectures.
struct FatbinGroup {
  Targets targets;
  /// The CUDA version of the oldest driver that can compile the PTX; unknown without PTX.
  Version ptx_needs;
  std::size_t count = 0;
};
using FatbinGroups = std::vector<FatbinGroup>;

/// The largest group first. Only headers and tiny cubins are read. Throws if they are corrupt.
FatbinGroups read_fatbins(const ElfFile& file);

/// Those that are linked, and the PTX of those that are relocatable.
std::vector<FatbinEntry> read_fatbin_entries(const ElfFile& file);

struct DeviceImage {
  Target target;
  std::string contents;
};

Targets all_targets(const FatbinGroups& groups);

}  // namespace cudaop::core
