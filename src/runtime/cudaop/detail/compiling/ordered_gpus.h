// CMake learns what "native" stands for from a small program that lists the GPUs. Under
// `cudaop run --arch`, this comes first in that program, which then lists those of --arch.
#pragma once

#include <cuda_runtime.h>

static const int cudaop_ordered_gpus[] = {CUDAOP_ORDERED_GPUS};

#undef cudaGetDeviceProperties
#define cudaGetDeviceCount(count) (*(count) = sizeof cudaop_ordered_gpus / sizeof(int), cudaSuccess)
#define cudaGetDeviceProperties(gpu, index)                                                        \
  ((gpu)->major = cudaop_ordered_gpus[index] / 10, (gpu)->minor = cudaop_ordered_gpus[index] % 10, \
   cudaSuccess)
