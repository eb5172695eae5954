// Comes first in a CUDA source that clangd reads. The other headers in this folder stand in for
// those that clang's wrapper includes, where the toolkit lacks them.
#pragma once
#pragma clang system_header

#include <__clang_cuda_runtime_wrapper.h>

// clang turns a launch into a call of this, as long as it does not know the toolkit's version.
extern "C" cudaError_t cudaConfigureCall(dim3 grid, dim3 block, size_t shared = 0,
                                         cudaStream_t stream = nullptr);
