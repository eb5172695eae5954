#pragma once

#include <cstdint>

#include "base/text.hpp"

namespace cudaop::core {

/// One CUDAOP_KERNEL_OP, or with no kernels a note. See <cudaop/detail/ops/nvrtc.hpp>.
struct KernelOp {
  std::string text;
  std::vector<std::uint8_t> types;
  /// The symbol of each, or for one that is not compiled yet the number of its instance.
  Strings kernels;
};

std::vector<KernelOp> read_kernel_ops(std::string_view ptx);

/// Whether an instruction names a `__device__` or `__constant__` variable, which kernels may share.
bool uses_variables(std::string_view ptx);

}  // namespace cudaop::core
