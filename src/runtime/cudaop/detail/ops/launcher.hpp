#pragma once

#include <dlfcn.h>
#include <string.h>

#include <cudaop/detail/ops/error.hpp>

// Launching through the driver, for kernel ops and for cudaop::kernel in C++ and Python. Failures
// are OpErrors.

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

struct LaunchAttribute {
  int64_t id;
  unsigned value[16];
};

/// The driver's CUlaunchConfig.
struct LaunchConfig {
  unsigned grid[3];
  unsigned block[3];
  unsigned shared;
  void* stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

/// Without their prefix. Those that an older driver lacks are null.
// clang-format off
#define CUDAOP_DETAIL_DRIVER_FUNCTIONS(X) \
  X(Init, unsigned) \
  X(GetErrorString, int, const char**) \
  X(DriverGetVersion, int*) \
  X(DeviceGetAttribute, int*, int, int) \
  X(DevicePrimaryCtxRetain, void**, int) \
  X(CtxGetCurrent, void**) \
  X(CtxSetCurrent, void*) \
  X(CtxGetDevice, int*) \
  X(CtxGetId, void*, unsigned long long*) \
  X(MemsetD8Async, void*, unsigned char, size_t, void*) \
  X(ModuleLoadData, void**, const void*) \
  X(ModuleGetFunction, void**, void*, const char*) \
  X(FuncGetAttribute, int*, int, void*) \
  X(FuncSetAttribute, void*, int, int) \
  X(FuncGetParamInfo, void*, size_t, size_t*, size_t*) \
  X(TensorMapEncodeTiled, void*, int, unsigned, void*, const uint64_t*, const uint64_t*, const unsigned*, const unsigned*, int, int, int, int) \
  X(LaunchKernel, void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**, void**) \
  X(LaunchKernelEx, const LaunchConfig*, void*, void**, void**)
// clang-format on

struct DriverApi {
#define CUDAOP_DETAIL_DECLARE(name, ...) int (*name)(__VA_ARGS__);
  CUDAOP_DETAIL_DRIVER_FUNCTIONS(CUDAOP_DETAIL_DECLARE)
#undef CUDAOP_DETAIL_DECLARE
};

CUDAOP_DETAIL_COLD DriverApi open_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY);
  if (library == nullptr) refuse("cannot load the driver: %s", dlerror());
  DriverApi api{};
#define CUDAOP_DETAIL_FIND(name, ...) \
  api.name = reinterpret_cast<int (*)(__VA_ARGS__)>(dlsym(library, "cu" #name));
  CUDAOP_DETAIL_DRIVER_FUNCTIONS(CUDAOP_DETAIL_FIND)
#undef CUDAOP_DETAIL_FIND
  return api;
}

/// A driver at another place must have been loaded before.
CUDAOP_DETAIL_WARM const DriverApi& cu() {
  static const DriverApi api = open_driver();
  return api;
}

CUDAOP_DETAIL_WARM void check_driver(int status) {
  if (status == 0) return;
  const char* text = nullptr;
  cu().GetErrorString(status, &text);
  refuse("CUDA error: %s (%d)", text != nullptr ? text : "unknown", status);
}

/// Null if this thread has none.
CUDAOP_DETAIL_WARM void* current_context() {
  void* context = nullptr;
  return cu().CtxGetCurrent(&context) == 0 ? context : nullptr;
}

/// The context that torch, CuPy and cudart share.
CUDAOP_DETAIL_COLD void* primary_context(int device) {
  void* context = nullptr;
  check_driver(cu().Init(0));
  check_driver(cu().DevicePrimaryCtxRetain(&context, device));
  return context;
}

/// A device that was reset keeps its context's address, but gets a new id.
CUDAOP_DETAIL_WARM unsigned long long id_of_context(void* context) {
  auto id = reinterpret_cast<unsigned long long>(context);
  if (context != nullptr && cu().CtxGetId != nullptr) cu().CtxGetId(context, &id);
  return id;
}

/// Of the current context's device: 90 for 9.0.
CUDAOP_DETAIL_COLD int current_capability() {
  constexpr int capability_major = 75;
  int device = 0;
  int major = 0;
  int minor = 0;
  check_driver(cu().CtxGetDevice(&device));
  check_driver(cu().DeviceGetAttribute(&major, capability_major, device));
  check_driver(cu().DeviceGetAttribute(&minor, capability_major + 1, device));
  return 10 * major + minor;
}

/// A kernel in one context.
struct LoadedKernel {
  void* function;
  void* context;
  unsigned long long context_id;
  /// The dynamic shared memory that it has been allowed.
  unsigned allowed;
  /// Whether it was compiled for 9.0 or later. Only such code can wait for the kernel before it.
  bool can_wait;
  LoadedKernel* next;
};

/// In the current context.
CUDAOP_DETAIL_COLD LoadedKernel* loaded_kernel(void* function) {
  constexpr int ptx_architecture = 5;
  constexpr int most_dynamic_shared = 8;
  constexpr int clusters_above_8 = 14;
  int allowed = 0;
  int architecture = 0;
  check_driver(cu().FuncGetAttribute(&allowed, most_dynamic_shared, function));
  check_driver(cu().FuncGetAttribute(&architecture, ptx_architecture, function));
  // Where the GPU has no such clusters, a launch that asks for one fails.
  if (architecture >= 90) cu().FuncSetAttribute(function, clusters_above_8, 1);
  return new LoadedKernel{function,
                          current_context(),
                          id_of_context(current_context()),
                          static_cast<unsigned>(allowed),
                          architecture >= 90,
                          nullptr};
}

/// Writes a number to the first bytes of `word`, as a kernel's parameter of this type has it:
/// `real` for a float or a double, and else `integer`. Returns false if the type cannot hold that
/// integer.
CUDAOP_DETAIL_WARM bool store_number(cudaop_dl_type type, int64_t integer, double real,
                                     int64_t& word) {
  enum { signed_code, unsigned_code, float_code, bool_code = 6 };
  if (type.code == float_code) {
    const auto narrow = static_cast<float>(real);
    type.bits == 64 ? memcpy(&word, &real, sizeof real) : memcpy(&word, &narrow, sizeof narrow);
    return true;
  }
  word = integer;
  const bool is_signed = type.code == signed_code;
  const int digits = type.code == bool_code ? 1 : type.bits - (is_signed ? 1 : 0);
  const int64_t rest = integer >> (digits < 63 ? digits : 63);
  return rest == 0 || (rest == -1 && is_signed);
}

struct LaunchShape {
  unsigned grid[3];
  unsigned block[3];
  /// Zeros leave it to the kernel's own attribute.
  unsigned cluster[3];
  unsigned shared;
  unsigned is_cooperative;
  /// Programmatic dependent launch: it may start before the kernel before it has ended.
  unsigned is_dependent;
};

/// Past 48 KiB, static shared memory included, a kernel must opt in. The allowance only grows.
CUDAOP_DETAIL_COLD void allow_shared_memory(LoadedKernel& kernel, unsigned bytes) {
  constexpr int most_dynamic_shared = 8;
  static bool busy = false;
  while (__atomic_test_and_set(&busy, __ATOMIC_ACQUIRE)) {
  }
  const bool allowed =
      bytes <= kernel.allowed ||
      cu().FuncSetAttribute(kernel.function, most_dynamic_shared, static_cast<int>(bytes)) == 0;
  if (allowed && bytes > kernel.allowed) __atomic_store_n(&kernel.allowed, bytes, __ATOMIC_RELEASE);
  __atomic_clear(&busy, __ATOMIC_RELEASE);
  if (!allowed) refuse("the GPU cannot give it %u bytes of dynamic shared memory", bytes);
}

/// In the kernel's context, which must be current. An empty grid launches nothing.
CUDAOP_DETAIL_WARM void launch(LoadedKernel& kernel, const LaunchShape& shape, void* stream,
                               void** arguments) {
  const unsigned* grid = shape.grid;
  const unsigned* block = shape.block;
  if (grid[0] == 0 || grid[1] == 0 || grid[2] == 0) return;
  if (shape.shared > __atomic_load_n(&kernel.allowed, __ATOMIC_ACQUIRE))
    allow_shared_memory(kernel, shape.shared);
  enum { cooperative = 2, cluster_size = 4, programmatic_serialization = 6 };
  LaunchAttribute attributes[3];
  unsigned count = 0;
  if (shape.is_cooperative != 0) attributes[count++] = {cooperative, {1}};
  if (shape.cluster[0] != 0)
    attributes[count++] = {cluster_size, {shape.cluster[0], shape.cluster[1], shape.cluster[2]}};
  if (shape.is_dependent != 0 && kernel.can_wait)
    attributes[count++] = {programmatic_serialization, {1}};
  if (count == 0) {
    return check_driver(cu().LaunchKernel(kernel.function, grid[0], grid[1], grid[2], block[0],
                                          block[1], block[2], shape.shared, stream, arguments,
                                          nullptr));
  }
  if (cu().LaunchKernelEx == nullptr) refuse("this kind of launch needs a driver for CUDA 11.8");
  const LaunchConfig config{{grid[0], grid[1], grid[2]},
                            {block[0], block[1], block[2]},
                            shape.shared,
                            stream,
                            attributes,
                            count};
  check_driver(cu().LaunchKernelEx(&config, kernel.function, arguments, nullptr));
}

}  // namespace cudaop::detail
#pragma GCC visibility pop
