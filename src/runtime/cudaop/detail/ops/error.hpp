#pragma once

#include <cudaop/op_table_2.h>

#ifndef __CUDACC_RTC__
#include <stdarg.h>
#include <stdio.h>

#include <exception>
#endif

// COLD is for code that runs once or on failure, and WARM for code that runs in every call. Any
// more optimisation of either would take longer than a small kernel does.
#ifdef __clang__
#define CUDAOP_DETAIL_COLD __attribute__((cold)) inline
#else
#define CUDAOP_DETAIL_COLD __attribute__((optimize("O0"))) inline
#endif
#if !defined(CUDAOP_DETAIL_WARM) && defined(__clang__)
#define CUDAOP_DETAIL_WARM inline
#elif !defined(CUDAOP_DETAIL_WARM)
#define CUDAOP_DETAIL_WARM __attribute__((optimize("Og"))) inline
#endif

// All that an op's code can call has this mark. nvcc only warns of a host function that a kernel
// reaches through another, and then drops the kernel's code.
#ifdef __CUDACC__
#define CUDAOP_HOST_DEVICE __host__ __device__
#else
#define CUDAOP_HOST_DEVICE
#endif

namespace cudaop {

#ifndef __CUDACC_RTC__
/// What a failed `check` throws. Python sees a RuntimeError with the op's name and this text.
class OpError : public std::exception {
 public:
  const char* what() const noexcept override { return text; }
  char text[1024] = {};
};

namespace detail {

[[noreturn]] __attribute__((format(printf, 1, 2), visibility("hidden"))) CUDAOP_DETAIL_COLD void
refuse(const char* format, ...) {
  OpError error;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error.text, sizeof error.text, format, arguments);
  va_end(arguments);
  throw OpError(error);
}

}  // namespace detail
#endif

#ifdef __CUDA_ARCH__
namespace detail {

/// Stops the launch as a failed assert does, which prints the message and all that printf holds.
[[noreturn]] __device__ inline void stop_launch(const char* message) {
#ifdef __CUDACC_RTC__
  __assertfail(message, "cudaop", 0, "check", 1);
#else
  __assert_fail(message, "cudaop", 0, "check");
#endif
  __builtin_unreachable();
}

}  // namespace detail
#endif

/// Throws an OpError with a message formatted as by printf. In a kernel, it prints the message and
/// stops the launch.
template <typename... Values>
[[noreturn]] CUDAOP_HOST_DEVICE void fail([[maybe_unused]] const char* format,
                                          [[maybe_unused]] Values... values) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof...(Values) > 0) {
    printf(format, values...);
    printf("\n");
  }
  detail::stop_launch(format);
#else
  void (*const with_any_format)(const char*, ...) = detail::refuse;
  with_any_format(format, values...);
  __builtin_unreachable();
#endif
}

CUDAOP_HOST_DEVICE inline void check(bool condition, const char* message) {
#ifdef __CUDA_ARCH__
  if (!condition) detail::stop_launch(message);
#else
  if (!condition) fail("%s", message);
#endif
}

template <typename... Values>
CUDAOP_HOST_DEVICE void check(bool condition, const char* format, Values... values) {
  if (!condition) fail(format, values...);
}

namespace detail {

/// As `check`, for the accessors that kernels call all the time. There, printf would give each
/// kernel a stack, so only `summary` is shown. And not even that where speed comes first: any call
/// in a kernel makes ptxas run its wgmma instructions one by one.
template <typename... Values>
CUDAOP_HOST_DEVICE void check_access(bool condition, [[maybe_unused]] const char* summary,
                                     [[maybe_unused]] const char* format,
                                     [[maybe_unused]] Values... values) {
#ifndef __CUDA_ARCH__
  if (!condition) fail(format, values...);
#elif defined(NDEBUG) || defined(__CUDA_ARCH_FEAT_SM90_ALL)
  if (!condition) __trap();
#else
  if (!condition) stop_launch(summary);
#endif
}

}  // namespace detail

}  // namespace cudaop
