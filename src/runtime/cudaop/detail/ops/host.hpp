#pragma once

#include <cudaop/detail/ops/convert.hpp>
#include <utility>

// CudaOp's builds define this; a plain nvcc command does not.
#if defined(__CUDACC__) && !defined(CUDAOP_WITH_CUDA)
#define CUDAOP_WITH_CUDA 1
#endif

#if defined(__CUDACC__) || (defined(CUDAOP_WITH_CUDA) && CUDAOP_WITH_CUDA)
#define CUDAOP_DETAIL_HAS_CUDA
#include <cuda_runtime_api.h>
#endif

// What the macros of <cudaop/op.hpp> become for a host compiler: objects that register themselves.

#define CUDAOP_DETAIL_NOTE(...) \
  static cudaop_registered_note CUDAOP_DETAIL_NAME(__COUNTER__)(__VA_ARGS__)
// The tool finds a library's namespaces by the mark before each signature.
#define CUDAOP_DETAIL_OP(name, signature, ...) \
  static cudaop_registered_op name("cudaop op: " signature, cudaop_torch_kernel<&name>, __VA_ARGS__)

#define CUDAOP_DETAIL_KERNEL_OP(name, signature, ...) \
  CUDAOP_DETAIL_OP(name, signature, cudaop_are_kernels(), __VA_ARGS__)

#define CUDAOP_DETAIL_WHEN(condition, ...) cudaop_when(condition, __VA_ARGS__)

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

template <typename T>
using Plain = std::remove_cv_t<std::remove_reference_t<T>>;

template <typename... Parameters, size_t... places>
void invoke_with(void (*function)(Parameters...), Call& call,
                 std::index_sequence<places...> /*unused*/) {
  [[maybe_unused]] const signed char* slots = call.overload->slots;
  function(Convert<Plain<Parameters>>::from(call, slots[places])...);
}

/// `kinds` has a bit for each kind of parameter.
template <uint32_t kinds, uint32_t traits>
constexpr Extras extras_for() {
  Extras extras{};
  constexpr bool has_lists = (traits & CUDAOP_IS_LIST) != 0;
  if constexpr (has_lists) extras.check_lists = check_lists;
  if constexpr (has_lists) extras.give_list = give_list;
  if constexpr (has_lists || (kinds >> CUDAOP_KIND_INTEGERS & 3U) != 0)
    extras.take_sequence = take_sequence;
  if constexpr ((traits & CUDAOP_IS_DYNAMIC) != 0) extras.allocate_dynamic = allocate_dynamic;
  if constexpr ((traits & CUDAOP_IS_ZEROED) != 0) extras.zero_results = zero_results;
  if constexpr ((traits & CUDAOP_IS_COPIED) != 0) extras.copy_tensor = copy_tensor;
  if constexpr ((kinds >> CUDAOP_KIND_IN_OUT & 1U) != 0) {
    extras.check_overlap = check_overlap;
    if constexpr ((traits & CUDAOP_IS_STRIDED) != 0) extras.interleaved = interleaved;
  }
  return extras;
}

template <typename... Parameters>
CUDAOP_DETAIL_COLD Overload described_overload(const Type* types) {
  constexpr Extras extras = extras_for<(0U | ... | (1U << Convert<Parameters>::type.kind)),
                                       (0U | ... | Convert<Parameters>::type.traits)>();
  Overload overload{};
  overload.types = types;
  overload.count = sizeof...(Parameters);
  overload.extras = extras;
  return overload;
}

#ifdef CUDAOP_DETAIL_HAS_CUDA
CUDAOP_DETAIL_COLD void use_cudart(Overload& overload) {
  overload.extras.zero_on_gpu = [](void* data, size_t bytes, void* stream) -> int {
    return cudaMemsetAsync(data, 0, bytes, static_cast<cudaStream_t>(stream));
  };
  overload.launch_error = []() -> const char* {
    const cudaError_t status = cudaGetLastError();
    return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
  };
  overload.get_device = [](int* device) -> int { return cudaGetDevice(device); };
  overload.set_device = [](int device) -> int { return cudaSetDevice(device); };
}
#endif

template <typename... Parameters>
CUDAOP_DETAIL_COLD Overload overload_of(void (*function)(Parameters...)) {
  static_assert(sizeof...(Parameters) <= most_values, "an op has at most 32 parameters");
  // The last entry keeps the array from being empty.
  static constexpr Type types[] = {Convert<Plain<Parameters>>::type..., Type{}};
  Overload overload = described_overload<Plain<Parameters>...>(types);
  overload.function = reinterpret_cast<void (*)()>(function);
  overload.invoke = [](Call& call) {
    invoke_with(reinterpret_cast<void (*)(Parameters...)>(call.overload->function), call,
                std::index_sequence_for<Parameters...>());
  };
#ifdef CUDAOP_DETAIL_HAS_CUDA
  if constexpr ((std::is_same_v<Plain<Parameters>, Stream> || ...)) use_cudart(overload);
#endif
  return overload;
}

inline Overload overload_of(decltype(nullptr) /*left_out*/) { return {}; }
inline Overload overload_of(const Overload& made) { return made; }

struct AreKernels {};

#ifdef __CUDACC__
template <typename... Parameters>
CUDAOP_DETAIL_COLD Overload overload_of(AreKernels /*mark*/, void (*kernel)(Parameters...)) {
  static constexpr KernelTypes<Parameters...> described;
  Overload overload = described_overload<Parameters...>(described.types);
  overload.function = reinterpret_cast<void (*)()>(kernel);
  overload.invoke = invoke_kernel;
  overload.extras.compile_launch = compile_launch;
  if constexpr ((is_tiled(TypeOf<Parameters>::type) || ...))
    overload.extras.tiled_argument = tiled_argument;
  overload.find_kernel = [](const Overload& own) -> void* {
    cudaFunction_t function = nullptr;
    const cudaError_t status =
        cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(own.function));
    if (status != cudaSuccess) refuse("CUDA error: %s", cudaGetErrorString(status));
    return function;
  };
  use_cudart(overload);
  return overload;
}
#endif

template <typename Function>
struct When {
  const char* condition;
  Function function;

  /// `mark` is AreKernels, or nothing.
  template <typename... Mark>
  CUDAOP_DETAIL_COLD Overload overload(Mark... mark) const {
    Overload made = overload_of(mark..., function);
    made.condition = condition;
    made.extras.compile_conditions = compile_conditions;
    return made;
  }
};

template <typename Function>
Overload overload_of(const When<Function>& when) {
  return when.overload();
}
template <typename Function>
Overload overload_of(AreKernels mark, const When<Function>& when) {
  return when.overload(mark);
}

struct RegisteredOp : Op {
  template <typename... Kernels>
  RegisteredOp(const char* marked_signature, decltype(torch_kernel) kernel, AreKernels mark,
               Kernels... given)
      : RegisteredOp(marked_signature, kernel, overload_of(mark, given)...) {}

  template <typename... Functions>
  CUDAOP_DETAIL_COLD RegisteredOp(const char* marked_signature, decltype(torch_kernel) kernel,
                                  Functions... given) {
    static_assert(sizeof...(Functions) <= most_overloads, "an op has at most 32 functions");
    const Overload all[] = {overload_of(given)...};
    torch_kernel = kernel;
    register_op(*this, marked_signature + sizeof "cudaop op: " - 1, all, sizeof...(Functions));
  }
};

struct RegisteredNote : cudaop_note {
  RegisteredNote(const char* name, cudaop_topic about, const char* text, LinkBackward* link)
      : cudaop_note{name, about, text, nullptr} {
    register_note(*this, link);
  }
};

}  // namespace cudaop::detail

// The names that the macros use.
using cudaop_registered_op = cudaop::detail::RegisteredOp;
using cudaop_registered_note = cudaop::detail::RegisteredNote;
using cudaop_are_kernels = cudaop::detail::AreKernels;

template <typename Function>
cudaop::detail::When<Function> cudaop_when(const char* condition, Function function) {
  return {condition, function};
}

template <const cudaop_registered_op* op>
void cudaop_torch_kernel(uint64_t* stack, uint64_t count, uint64_t /*results*/) {
  cudaop::detail::call_from_torch(*op, stack, count);
}

CUDAOP_DETAIL_COLD const char* cudaop_link_backward(const cudaop_op* op, const cudaop_op* backward,
                                                    cudaop_link* links) {
  return cudaop::detail::link_backward(op, backward, links);
}
#pragma GCC visibility pop
