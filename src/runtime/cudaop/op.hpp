#pragma once

// Portable ops: ordinary functions that serve torch, JAX, CuPy and NumPy, without their headers or
// libraries. See docs/portable-ops.md. Build time is the point, so these files include next to
// nothing of the C++ library.

#include <cudaop/detail/op_convert.hpp>
#include <utility>

#if defined(__CUDACC__) || (defined(CUDAOP_WITH_CUDA) && CUDAOP_WITH_CUDA)
#define CUDAOP_DETAIL_HAS_CUDA
#include <cuda_runtime_api.h>
#endif

/// Registers an op: CUDAOP_OP("demo::scale(x[...], by=2.0) -> y[...]", scale<float>, scale<Half>).
/// The text names the parameters and gives their shapes and defaults; their types come from the
/// functions. One that takes a Stream runs on GPUs, any other on the CPU.
#define CUDAOP_OP(signature, ...) \
  CUDAOP_DETAIL_OP(CUDAOP_DETAIL_NAME(__COUNTER__), signature, __VA_ARGS__)

/// Makes `backward` the gradient of `op`. Its parameters are named after the op's parameters and
/// results, or grad_<result>; its results are named grad_<parameter>.
#define CUDAOP_BACKWARD(op, backward) \
  CUDAOP_DETAIL_NOTE(op, CUDAOP_NOTE_BACKWARD, backward, ::cudaop::detail::link_backward)

/// Says that it is meant where the op passes no gradient.
#define CUDAOP_NO_GRADIENT(op) CUDAOP_DETAIL_NOTE(op, CUDAOP_NOTE_NO_GRADIENT, "", nullptr)

/// Under torch.autocast, casts the op's inputs: to autocast's type with "lower", or to "float32".
#define CUDAOP_AUTOCAST(op, to) CUDAOP_DETAIL_NOTE(op, CUDAOP_NOTE_AUTOCAST, to, nullptr)

/// Among the functions of CUDAOP_OP: those that exist only in a build with CUDA.
#ifdef CUDAOP_DETAIL_HAS_CUDA
#define CUDAOP_IF_CUDA(...) __VA_ARGS__
#else
#define CUDAOP_IF_CUDA(...) nullptr
#endif

#define CUDAOP_DETAIL_JOIN(a, b) a##b
#define CUDAOP_DETAIL_NAME(number) CUDAOP_DETAIL_JOIN(cudaop_registration_, number)
#define CUDAOP_DETAIL_NOTE(...) \
  static ::cudaop::detail::RegisteredNote CUDAOP_DETAIL_NAME(__COUNTER__)(__VA_ARGS__)
// The tool finds a library's namespaces by the mark before each signature.
#define CUDAOP_DETAIL_OP(name, signature, ...)                 \
  static ::cudaop::detail::RegisteredOp name(                  \
      "cudaop op: " signature,                                 \
      [](uint64_t* stack, uint64_t count, uint64_t) {          \
        ::cudaop::detail::call_from_torch(name, stack, count); \
      },                                                       \
      __VA_ARGS__)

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
  if constexpr ((traits & CUDAOP_IS_COPIED) != 0) extras.copy_tensor = copy_tensor;
  if constexpr ((kinds >> CUDAOP_KIND_IN_OUT & 1U) != 0) {
    extras.check_overlap = check_overlap;
    if constexpr ((traits & CUDAOP_IS_STRIDED) != 0) extras.interleaved = interleaved;
  }
  return extras;
}

template <typename... Parameters>
CUDAOP_DETAIL_COLD Overload overload_of(void (*function)(Parameters...)) {
  static_assert(sizeof...(Parameters) <= most_values, "an op has at most 32 parameters");
  // The last entry keeps the array from being empty.
  static constexpr Type types[] = {Convert<Plain<Parameters>>::type..., Type{}};
  constexpr Extras extras = extras_for<(0U | ... | (1U << Convert<Plain<Parameters>>::type.kind)),
                                       (0U | ... | Convert<Plain<Parameters>>::type.traits)>();
  Overload overload{};
  overload.types = types;
  overload.count = sizeof...(Parameters);
  overload.function = reinterpret_cast<void (*)()>(function);
  overload.invoke = [](Call& call) {
    invoke_with(reinterpret_cast<void (*)(Parameters...)>(call.overload->function), call,
                std::index_sequence_for<Parameters...>());
  };
  overload.extras = extras;
#ifdef CUDAOP_DETAIL_HAS_CUDA
  if constexpr ((std::is_same_v<Plain<Parameters>, Stream> || ...)) {
    overload.launch_error = []() -> const char* {
      const cudaError_t status = cudaGetLastError();
      return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
    };
    overload.get_device = [](int* device) -> int { return cudaGetDevice(device); };
    overload.set_device = [](int device) -> int { return cudaSetDevice(device); };
  }
#endif
  return overload;
}

inline Overload overload_of(decltype(nullptr) /*left_out*/) { return {}; }

struct RegisteredOp : Op {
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
#pragma GCC visibility pop
