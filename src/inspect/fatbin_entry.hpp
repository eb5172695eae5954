#pragma once

#include "arch/arch.hpp"
#include "inspect/elf.hpp"

namespace cudaop::core {

constexpr std::uint64_t largest_image = std::uint64_t{2} << 30;

/// Where one image of a fatbin lies in the file.
struct FatbinEntry {
  enum class Compression { none, lz4, zstd };
  Target target;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  Compression compression = Compression::none;
  std::uint64_t whole_size = 0;
};

/// Throws if it is damaged.
std::string read_image(const ElfFile& file, const FatbinEntry& entry);

/// Whenever nvcc links, it makes a device link too, for the link command's own architectures. With
/// no relocatable code the result is an empty cubin, which is never loaded.
bool is_empty_device_link(const ElfFile& file, const FatbinEntry& entry);

}  // namespace cudaop::core
