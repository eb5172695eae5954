#include <array>
#include <atomic>
#include <cudaop/detail/ops/backward.hpp>
#include <cudaop/detail/ops/condition.hpp>
#include <cudaop/detail/ops/launch.hpp>
#include <cudaop/detail/ops/overlap.hpp>
#include <cudaop/detail/ops/signature.hpp>
#include <cudaop/detail/ops/tensor_map.hpp>
#include <cudaop/detail/ops/torch.hpp>
#include <utility>

// libcudaop_kernels.so: the host's side of what NVRTC has compiled, for _driver.py. It needs no
// Python. Functions that return text return null on success.

#define CUDAOP_EXPORT extern "C" __attribute__((visibility("default")))

namespace cudaop::detail {
namespace {

/// torch's C interface gives a kernel no state, so each op takes one of these.
constexpr size_t most_torch_kernels = 1024;
std::array<const Op*, most_torch_kernels> ops_of_torch;
std::atomic<size_t> torch_kernels_used{0};

__attribute__((noinline)) void call_numbered(uint64_t* stack, uint64_t count, size_t number) {
  static const bool found = (find_torch(), true);
  static_cast<void>(found);
  call_from_torch(*ops_of_torch[number], stack, count);
}

template <size_t number>
void torch_kernel(uint64_t* stack, uint64_t count, uint64_t /*results*/) {
  call_numbered(stack, count, number);
}

template <size_t... numbers>
constexpr auto torch_kernels(std::index_sequence<numbers...> /*unused*/) {
  return std::array<decltype(cudaop_op::torch_kernel), sizeof...(numbers)>{
      torch_kernel<numbers>...};
}

template <typename Work>
const char* error_of(const char* name, const Work& work) {
  try {
    work();
    return nullptr;
  } catch (...) {
    return current_error(name);
  }
}

/// Sets the driver's handle of a kernel in the current context, or returns an error.
using FindKernel = const char*(void** function);

Overload overload_of_kernel(const Type* types, FindKernel* find) {
  Overload overload{};
  overload.types = types;
  while (types[overload.count].kind != unnamed_kind) {
    if (types[overload.count].kind == CUDAOP_KIND_IN_OUT)
      overload.extras.check_overlap = check_overlap;
    if ((types[overload.count].traits & CUDAOP_IS_ZEROED) != 0)
      overload.extras.zero_results = zero_results;
    ++overload.count;
  }
  overload.extras.zero_on_gpu = [](void* data, size_t bytes, void* stream) {
    return cu().MemsetD8Async(data, 0, bytes, stream);
  };
  overload.extras.compile_conditions = compile_conditions;
  overload.function = reinterpret_cast<void (*)()>(find);
  overload.invoke = invoke_kernel;
  overload.extras.compile_launch = compile_launch;
  overload.extras.tiled_argument = tiled_argument;
  overload.extras.interleaved = interleaved;
  overload.extras.take_sequence = take_sequence;
  overload.extras.copy_tensor = copy_tensor;
  overload.launch_error = []() -> const char* { return nullptr; };
  overload.get_device = [](int* device) {
    if (cu().CtxGetDevice(device) != 0) *device = -1;
    return 0;
  };
  overload.set_device = [](int device) { return cu().CtxSetCurrent(primary_context(device)); };
  overload.find_kernel = [](const Overload& own) {
    void* function = nullptr;
    if (const char* error = reinterpret_cast<FindKernel*>(own.function)(&function))
      refuse("%s", error);
    return function;
  };
  return overload;
}

}  // namespace

/// The fields of a table that are the same for all.
CUDAOP_EXPORT const cudaop_table_2* cudaop_table_of_kernels() {
  static constexpr cudaop_table_2 table{2, elements, nullptr, nullptr, link_backward, call_op};
  return &table;
}

/// `types` has each kernel's KernelTypes, followed by its Condition. All arguments must last.
CUDAOP_EXPORT const cudaop_op* cudaop_make_op(const char* signature, const Type* types,
                                              FindKernel* const* kernels, int count) {
  auto* op = new Op;
  if (count > most_overloads) {
    op->problem = "an op has at most 32 kernels";
    return op;
  }
  Overload overloads[most_overloads];
  for (int i = 0; i < count; ++i) {
    overloads[i] = overload_of_kernel(types, kernels[i]);
    const char* condition = reinterpret_cast<const char*>(types + overloads[i].count + 1);
    if (*condition != '\0') overloads[i].condition = condition;
    types = reinterpret_cast<const Type*>(condition + (strlen(condition) + 4) / 4 * 4);
  }
  describe(*op, signature, overloads, count);
  static constexpr auto all = torch_kernels(std::make_index_sequence<most_torch_kernels>());
  if (const size_t number = torch_kernels_used++; number < most_torch_kernels) {
    ops_of_torch[number] = op;
    op->torch_kernel = all[number];
  }
  return op;
}

CUDAOP_EXPORT const char* cudaop_load_kernel(void* function, LoadedKernel** kernel) {
  return error_of("cannot load the kernel", [&] { *kernel = loaded_kernel(function); });
}

/// `bytes` gets the 128 of the descriptor.
CUDAOP_EXPORT const char* cudaop_tensor_map(const Tensor* tensor, const Tiling* tiling,
                                            void* bytes) {
  return error_of("tensor_map", [&] {
    TensorMap map;
    make_tensor_map("the array", *tensor, *tiling, map);
    memcpy(bytes, &map, sizeof map);
  });
}

CUDAOP_EXPORT const char* cudaop_launch(const char* name, LoadedKernel* kernel,
                                        const LaunchShape* shape, void* stream, void** arguments) {
  return error_of(name, [&] { launch(*kernel, *shape, stream, arguments); });
}

}  // namespace cudaop::detail
