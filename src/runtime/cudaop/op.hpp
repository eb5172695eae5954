#pragma once

// Portable ops: ordinary functions that register themselves with torch, without its headers or
// libraries. See docs/portable-ops.md. Build time is the point, so these files include next to
// nothing of the C++ library.

#include <cudaop/detail/op_python.hpp>
#include <cudaop/detail/op_table.hpp>
#include <cudaop/detail/op_types.hpp>

/// Registers an op: CUDAOP_OP("demo::scale(x[...], by=2.0) -> y[...]", scale<float>, scale<Half>).
/// The text names the parameters and gives their shapes and defaults; their types come from the
/// functions. One that takes a Stream runs on GPUs, any other on the CPU.
#define CUDAOP_OP(signature, ...) \
  CUDAOP_DETAIL_OP(CUDAOP_DETAIL_NAME(__COUNTER__), signature, __VA_ARGS__)

/// Makes `backward` the gradient of `op`. Its parameters are named after the op's parameters and
/// results, or grad_<result>; its results are named grad_<parameter>.
#define CUDAOP_BACKWARD(op, backward) \
  static ::cudaop::detail::Backward CUDAOP_DETAIL_NAME(__COUNTER__)(op, backward)

/// Among the functions of CUDAOP_OP: those that exist only in a build with CUDA.
#ifdef CUDAOP_DETAIL_HAS_CUDA
#define CUDAOP_IF_CUDA(...) __VA_ARGS__
#else
#define CUDAOP_IF_CUDA(...) nullptr
#endif

#define CUDAOP_DETAIL_JOIN(a, b) a##b
#define CUDAOP_DETAIL_NAME(number) CUDAOP_DETAIL_JOIN(cudaop_registration_, number)
// The tool finds a library's namespaces by the mark before each signature.
#define CUDAOP_DETAIL_OP(name, signature, ...)                                                     \
  static ::cudaop::detail::RegisteredOp name(                                                      \
      "cudaop op: " signature,                                                                     \
      [](uint64_t* stack, uint64_t, uint64_t) { ::cudaop::detail::call_from_torch(name, stack); }, \
      __VA_ARGS__)

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

template <typename... Parameters, size_t... places>
void invoke_with(void (*function)(Parameters...), Call& call,
                 std::index_sequence<places...> /*unused*/) {
  [[maybe_unused]] const signed char* slots = call.overload->slots;
  function(Convert<Plain<Parameters>>::from(call, slots[places])...);
}

template <typename... Parameters>
Overload overload_of(void (*function)(Parameters...)) {
  static_assert(sizeof...(Parameters) <= most_values, "an op has at most 32 parameters");
  // The last entry keeps the array from being empty.
  static constexpr Type types[] = {Convert<Plain<Parameters>>::type..., Type{}};
  Overload overload{
      types, sizeof...(Parameters), reinterpret_cast<void (*)()>(function), [](Call& call) {
        invoke_with(reinterpret_cast<void (*)(Parameters...)>(call.overload->function), call,
                    std::index_sequence_for<Parameters...>());
      }};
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
  RegisteredOp(const char* marked_signature, Boxed boxed_call, Functions... functions) {
    static_assert(sizeof...(Functions) <= most_overloads, "an op has at most 32 functions");
    const Overload given[] = {overload_of(functions)...};
    boxed = boxed_call;
    describe(*this, marked_signature + sizeof "cudaop op: " - 1, given, sizeof...(Functions));
    append_to(all_ops(), static_cast<Op*>(this));
    announce_to_torch(this);
  }
};

}  // namespace cudaop::detail
#pragma GCC visibility pop
