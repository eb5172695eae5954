#pragma once

#include "arch/arch.hpp"
#include "base/version.hpp"
#include "inspect/elf.hpp"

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

/// The largest group first. Only headers are read. Throws if they are corrupt.
FatbinGroups read_fatbins(const ElfFile& file);

/// Where one image lies in the file.
struct FatbinEntry {
  enum class Compression { none, lz4, zstd };
  Target target;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  Compression compression = Compression::none;
  std::uint64_t whole_size = 0;
};

/// Those that are linked, and the PTX of those that are relocatable.
std::vector<FatbinEntry> read_fatbin_entries(const ElfFile& file);

struct DeviceImage {
  Target target;
  std::string contents;
};

Targets all_targets(const FatbinGroups& groups);

}  // namespace cudaop::core
