#pragma once

// Portable ops: ordinary functions that serve torch, JAX, CuPy and NumPy, without their headers or
// libraries. See docs/reference/ops.md. Build time is the point, so these files include next to
// nothing of the C++ library.

// The user may have a macro with any name that these headers use, such as T or size. So those are
// put aside meanwhile; NVRTC cannot do that, and the tool includes this file before them instead.
// The macros below expand in the user's code, where they use only names that start with cudaop.
#ifdef __CUDACC_RTC__
#include <cudaop/detail/ops/nvrtc.hpp>
#else
// clang-format off
#include <cudaop/detail/ops/hide_macros.h>
#include <cudaop/detail/ops/host.hpp>
#include <cudaop/detail/ops/restore_macros.h>
// clang-format on
#endif

/// Registers an op: CUDAOP_OP("demo::scale(x[...], by=2.0) -> y[...]", scale<float>, scale<Half>).
/// The text names the parameters and gives their shapes and defaults; their types come from the
/// functions. One that takes a Stream runs on GPUs, any other on the CPU.
#define CUDAOP_OP(signature, ...) \
  CUDAOP_DETAIL_OP(CUDAOP_DETAIL_NAME(__COUNTER__), signature, __VA_ARGS__)

/// Registers an op whose functions are kernels, with the launch in the signature:
/// CUDAOP_KERNEL_OP("demo::f(x[n]) -> y[n] <<<(n + 255) / 256, 256>>>", f<float>, f<Half>).
/// A file of such ops needs no host compiler. See docs/reference/kernels.md.
#define CUDAOP_KERNEL_OP(signature, ...) \
  CUDAOP_DETAIL_KERNEL_OP(CUDAOP_DETAIL_NAME(__COUNTER__), signature, __VA_ARGS__)

/// Among an op's functions: one that serves only the calls for which the condition holds, as in
/// CUDAOP_WHEN("d == 64 && causal", attend<64, true>).
#define CUDAOP_WHEN(condition, ...) CUDAOP_DETAIL_WHEN(condition, __VA_ARGS__)

/// A macro's value as a piece of a signature or a condition: "<<<n, " CUDAOP_TEXT(THREADS) ">>>".
#define CUDAOP_TEXT(...) "(" CUDAOP_DETAIL_SPELLED(__VA_ARGS__) ")"

/// Says that the items along the op's leading "..." are independent, so that vmap makes one call.
#define CUDAOP_BATCHED(op) CUDAOP_DETAIL_NOTE(op, CUDAOP_NOTE_BATCHED, "", nullptr)

/// Makes `backward` the gradient of `op`. Its parameters are named after the op's parameters and
/// results, or grad_<result>; its results are named grad_<parameter>.
#define CUDAOP_BACKWARD(op, backward) \
  CUDAOP_DETAIL_NOTE(op, CUDAOP_NOTE_BACKWARD, backward, cudaop_link_backward)

/// Says that gradients stop at these arguments and results, where reaching them would otherwise be
/// an error: CUDAOP_NO_GRADIENT("demo::norm", "mask", "rstd"). With the op's name alone, they stop
/// wherever no backward passes them on.
#define CUDAOP_NO_GRADIENT(...) CUDAOP_DETAIL_NO_GRADIENT(__VA_ARGS__, )

/// Under torch.autocast, casts the op's inputs: to autocast's type with "lower", or to "float32".
#define CUDAOP_AUTOCAST(op, to) CUDAOP_DETAIL_NOTE(op, CUDAOP_NOTE_AUTOCAST, to, nullptr)

/// Among the functions of CUDAOP_OP: those that exist only in a build with CUDA.
#ifdef CUDAOP_DETAIL_HAS_CUDA
#define CUDAOP_IF_CUDA(...) __VA_ARGS__
#else
#define CUDAOP_IF_CUDA(...) nullptr
#endif

#define CUDAOP_DETAIL_NO_GRADIENT(op, ...) \
  CUDAOP_DETAIL_NOTE(op, CUDAOP_NOTE_NO_GRADIENT, #__VA_ARGS__, nullptr)

#define CUDAOP_DETAIL_SPELLED(...) #__VA_ARGS__
#define CUDAOP_DETAIL_JOIN(a, b) a##b
#define CUDAOP_DETAIL_NAME(number) CUDAOP_DETAIL_JOIN(cudaop_registration_, number)
