#pragma once

#include <cstdint>

#include "base/text.hpp"

namespace cudaop::core {

/// One CUDAOP_KERNEL_OP, or with no kernels a note. See <cudaop/detail/ops/nvrtc.hpp>.
struct KernelOp {
  std::string text;
  std::vector<std::uint8_t> types;
  Strings kernels;
};

std::vector<KernelOp> read_kernel_ops(std::string_view ptx);

}  // namespace cudaop::core
