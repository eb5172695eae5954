// Comes first in every CUDA source.
#pragma once

// nvcc names a file's private symbols after its first external definition, or without one after the
// process id. This one makes them the same in every run and in the host and device passes.
#pragma weak cudaop_unit
extern "C" __attribute__((visibility("hidden"))) void cudaop_unit();
extern "C" void cudaop_unit() {}

#ifdef CUDAOP_PINNED_DRIVER
#include <dlfcn.h>

// cudart looks for the driver by name alone, so it finds a pinned one only if that is loaded.
__attribute__((constructor)) static void cudaop_load_driver() {
  if (!dlopen("libcuda.so.1", RTLD_LAZY)) dlopen(CUDAOP_PINNED_DRIVER "/libcuda.so.1", RTLD_LAZY);
}
#endif
