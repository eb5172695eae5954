#pragma once

#include "base/context.hpp"
#include "base/json.hpp"
#include "inspect/elf.hpp"

// The part of `cudaop inspect` that reads the device code itself.

namespace cudaop::core {

/// `threads` is the size of a block for the occupancy, or 0 for the kernel's bound, else 256.
Json kernels_json(const ElfFile& file, int threads);
std::string kernels_text(const Json& kernels);

void print_ptx(const ElfFile& file);
void print_sass(const ElfFile& file, const Context& context);

}  // namespace cudaop::core
