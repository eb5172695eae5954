#pragma once

#include <dlfcn.h>

#include <cudaop/detail/ops/description.hpp>

// The functions of torch's stable C interface that an op needs, looked up in the torch that the
// process has loaded. A test compiles these declarations against torch's own.

struct AtenTensorOpaque;
struct TorchLibraryOpaque;
struct CUDAGuardOpaque;
struct StableListOpaque;
struct StringOpaque;

// clang-format off
#define CUDAOP_DETAIL_TORCH_FUNCTIONS(X) \
  X(aoti_torch_abi_version, uint64_t()) \
  X(aoti_torch_device_type_cpu, int32_t()) \
  X(aoti_torch_device_type_cuda, int32_t()) \
  X(aoti_torch_library_init_fragment, int32_t(const char*, const char*, uint32_t, TorchLibraryOpaque**)) \
  X(aoti_torch_library_init_impl, int32_t(const char*, const char*, const char*, uint32_t, TorchLibraryOpaque**)) \
  X(aoti_torch_library_def, int32_t(TorchLibraryOpaque*, const char*)) \
  X(aoti_torch_library_impl, int32_t(TorchLibraryOpaque*, const char*, void (*)(uint64_t*, uint64_t, uint64_t))) \
  X(aoti_torch_call_dispatcher, int32_t(const char*, const char*, uint64_t*)) \
  X(aoti_torch_grad_mode_is_enabled, bool()) \
  X(aoti_torch_new_tensor_handle, int32_t(AtenTensorOpaque*, AtenTensorOpaque**)) \
  X(aoti_torch_copy_, int32_t(AtenTensorOpaque*, AtenTensorOpaque*, int32_t)) \
  X(aoti_torch_delete_tensor_object, int32_t(AtenTensorOpaque*)) \
  X(aoti_torch_get_data_ptr, int32_t(AtenTensorOpaque*, void**)) \
  X(aoti_torch_get_dim, int32_t(AtenTensorOpaque*, int64_t*)) \
  X(aoti_torch_get_sizes, int32_t(AtenTensorOpaque*, int64_t**)) \
  X(aoti_torch_get_strides, int32_t(AtenTensorOpaque*, int64_t**)) \
  X(aoti_torch_get_dtype, int32_t(AtenTensorOpaque*, int32_t*)) \
  X(aoti_torch_get_device_type, int32_t(AtenTensorOpaque*, int32_t*)) \
  X(aoti_torch_get_device_index, int32_t(AtenTensorOpaque*, int32_t*)) \
  X(aoti_torch_is_defined, int32_t(AtenTensorOpaque*, bool*)) \
  X(aoti_torch_empty_strided, int32_t(int64_t, const int64_t*, const int64_t*, int32_t, int32_t, int32_t, AtenTensorOpaque**))

// These may be missing: the first three without CUDA (also with ROCm), the others before 2.10.
#define CUDAOP_DETAIL_TORCH_OPTIONAL_FUNCTIONS(X) \
  X(aoti_torch_create_cuda_guard, int32_t(int32_t, CUDAGuardOpaque**)) \
  X(aoti_torch_delete_cuda_guard, int32_t(CUDAGuardOpaque*)) \
  X(aoti_torch_get_current_cuda_stream, int32_t(int32_t, void**)) \
  X(torch_list_size, int32_t(StableListOpaque*, size_t*)) \
  X(torch_list_get_item, int32_t(StableListOpaque*, size_t, uint64_t*)) \
  X(torch_new_list_reserve_size, int32_t(size_t, StableListOpaque**)) \
  X(torch_list_push_back, int32_t(StableListOpaque*, uint64_t)) \
  X(torch_delete_list, int32_t(StableListOpaque*)) \
  X(torch_string_length, int32_t(StringOpaque*, size_t*)) \
  X(torch_string_c_str, int32_t(StringOpaque*, const char**)) \
  X(torch_delete_string, int32_t(StringOpaque*))

// This one came with 2.13.
#define CUDAOP_DETAIL_TORCH_LATER_FUNCTIONS(X) X(torch_delete_stable_ivalue, int32_t(uint64_t*))
// clang-format on

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

template <typename Function>
using Pointer = Function*;

struct Torch {
#define CUDAOP_DETAIL_DECLARE(name, ...) Pointer<__VA_ARGS__> name;
  CUDAOP_DETAIL_TORCH_FUNCTIONS(CUDAOP_DETAIL_DECLARE)
  CUDAOP_DETAIL_TORCH_OPTIONAL_FUNCTIONS(CUDAOP_DETAIL_DECLARE)
  CUDAOP_DETAIL_TORCH_LATER_FUNCTIONS(CUDAOP_DETAIL_DECLARE)
#undef CUDAOP_DETAIL_DECLARE
  enum class State { absent, too_old, usable } state;
  /// torch's numbers for the two device types, and for each of `elements`.
  int32_t cpu;
  int32_t cuda;
  int32_t dtypes[element_count];
  /// Set in a C++ program, where nothing has told autograd of the ops.
  bool lacks_autograd;
};

inline Torch libtorch{};

/// Fills in `libtorch` if the process has loaded torch.
CUDAOP_DETAIL_COLD void find_torch() {
  if (libtorch.state != Torch::State::absent) return;
  void* library = dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return;
  libtorch.state = Torch::State::too_old;
  // In the order of the fields. An empty name ends those that are needed, and another the rest.
#define CUDAOP_DETAIL_SPELL(name, ...) #name "\0"
  const char* name = CUDAOP_DETAIL_TORCH_FUNCTIONS(
      CUDAOP_DETAIL_SPELL) "\0" CUDAOP_DETAIL_TORCH_OPTIONAL_FUNCTIONS(CUDAOP_DETAIL_SPELL)
      CUDAOP_DETAIL_TORCH_LATER_FUNCTIONS(CUDAOP_DETAIL_SPELL);
#undef CUDAOP_DETAIL_SPELL
  char* field = reinterpret_cast<char*>(&libtorch);
  for (int group = 0; group < 2; ++group, ++name) {
    for (; *name != '\0'; name += strlen(name) + 1, field += sizeof(void*)) {
      void* const function = dlsym(library, name);
      if (function == nullptr && group == 0) return;
      memcpy(field, static_cast<const void*>(&function), sizeof function);
    }
  }
  if (libtorch.aoti_torch_abi_version() >> 48U < 0x0209U) return;
  libtorch.cpu = libtorch.aoti_torch_device_type_cpu();
  libtorch.cuda = libtorch.aoti_torch_device_type_cuda();
  for (int element = 0; element < element_count; ++element) {
    char symbol[40];
    snprintf(symbol, sizeof symbol, "aoti_torch_dtype_%s", elements[element].name);
    libtorch.dtypes[element] = reinterpret_cast<int32_t (*)()>(dlsym(library, symbol))();
  }
  libtorch.state = Torch::State::usable;
}

}  // namespace cudaop::detail
#pragma GCC visibility pop
