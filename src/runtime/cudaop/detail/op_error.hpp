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

/// Throws an OpError with a message formatted as by printf. In a kernel, it stops the launch.
template <typename... Values>
[[noreturn]] CUDAOP_HOST_DEVICE void fail([[maybe_unused]] const char* format,
                                          [[maybe_unused]] Values... values) {
#ifdef __CUDA_ARCH__
  __trap();
  __builtin_unreachable();
#else
  void (*const with_any_format)(const char*, ...) = detail::refuse;
  with_any_format(format, values...);
  __builtin_unreachable();
#endif
}

CUDAOP_HOST_DEVICE inline void check(bool condition, const char* message) {
  if (!condition) fail("%s", message);
}

template <typename... Values>
CUDAOP_HOST_DEVICE void check(bool condition, const char* format, Values... values) {
  if (!condition) fail(format, values...);
}

}  // namespace cudaop
