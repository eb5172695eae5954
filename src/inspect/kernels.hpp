#pragma once

#include "inspect/fatbin.hpp"

namespace cudaop::core {

/// What one kernel takes of a GPU, as its machine code records it.
struct KernelUsage {
  std::string symbol;
  Arch arch;
  int registers = 0;
  /// For each thread: spilled registers, and arrays that did not fit into any. Recursion adds
  /// an amount that is not known.
  std::uint32_t stack_bytes = 0;
  /// Static, for each block.
  std::uint64_t shared_bytes = 0;
  /// From __launch_bounds__, or 0.
  int most_threads = 0;
};

/// `image` is a cubin.
std::vector<KernelUsage> read_kernels(const DeviceImage& image);

/// The share of a multiprocessor's warps that blocks of this size keep busy, with no dynamic shared
/// memory. Nothing for an architecture whose limits are not known.
std::optional<double> occupancy(const KernelUsage& kernel, int threads);

}  // namespace cudaop::core
