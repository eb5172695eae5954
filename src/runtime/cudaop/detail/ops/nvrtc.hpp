#pragma once

#include <cudaop/detail/ops/parameter.hpp>

// What the macros of <cudaop/op.hpp> become for NVRTC: variables, which the tool reads from the
// PTX. `text` has the signature, or a note's three words. `types` and `kernels` describe the
// kernels, and having their addresses instantiates them. NVRTC has no __COUNTER__, so the variables
// lie in overloads of one function, which a hash tells apart.

#define CUDAOP_DETAIL_HAS_CUDA
#define CUDAOP_DETAIL_OP(...) \
  static_assert(false, "CUDAOP_OP needs nvcc; with NVRTC, write CUDAOP_KERNEL_OP")

#define CUDAOP_DETAIL_KEEP(words, ...)                                  \
  static __device__ __attribute__((__used__)) void cudaop_registration( \
      cudaop_mark<cudaop_hash(words)>*, void** cudaop_kept) {           \
    static char cudaop_text[] = words;                                  \
    cudaop_kept[0] = cudaop_text;                                       \
    __VA_ARGS__                                                         \
  }                                                                     \
  static_assert(true)

#define CUDAOP_DETAIL_KERNEL_OP(name, signature, ...)                                        \
  CUDAOP_DETAIL_KEEP(signature, static auto cudaop_types = cudaop_types_of_all(__VA_ARGS__); \
                     static auto cudaop_kernels = cudaop_kernels_of_all(__VA_ARGS__);        \
                     cudaop_kept[1] = &cudaop_types; cudaop_kept[2] = &cudaop_kernels;)

#define CUDAOP_DETAIL_NOTE(op, topic, value, link) CUDAOP_DETAIL_KEEP(#topic " " op " " value, )

// The tool may ask for the kernel of one CUDAOP_WHEN alone, by a hash of its spelling. The others
// are then not instantiated, and variables that have their hashes stand in for them.
#ifndef CUDAOP_DETAIL_INSTANCE
constexpr int64_t CUDAOP_DETAIL_INSTANCE = -1;
#endif

#define CUDAOP_DETAIL_WHEN(condition, ...)                                            \
  cudaop_when<decltype(cudaop_pointer_to(__VA_ARGS__))>(condition, [] {               \
    constexpr int64_t cudaop_own = cudaop_hash(#__VA_ARGS__) >> 2 | 1;                \
    if constexpr (CUDAOP_DETAIL_INSTANCE < 0 || CUDAOP_DETAIL_INSTANCE == cudaop_own) \
      return __VA_ARGS__;                                                             \
    else                                                                              \
      return &cudaop_later<cudaop_own>;                                               \
  }())

namespace cudaop::detail {

template <typename First, typename... Rest>
struct Row {
  First first;
  Row<Rest...> rest;
};
template <typename Last>
struct Row<Last> {
  Last first;
};

/// A kernel's condition, which is empty if it has none. It fills whole words.
template <size_t size>
struct Condition {
  char text[(size + 3) / 4 * 4];
};

/// `Kernel` is the type of its address, and `Given` that or the type of what stands in for it.
template <size_t size, typename Kernel, typename Given = Kernel>
struct When {
  Condition<size> condition;
  Given kernel;
};

template <typename... Parameters>
__device__ constexpr When<1, void (*)(Parameters...)> with_condition(
    void (*kernel)(Parameters...)) {
  return {{}, kernel};
}
template <size_t size, typename Kernel, typename Given>
__device__ constexpr auto with_condition(When<size, Kernel, Given> when) {
  return when;
}

template <size_t size, typename Given, typename... Parameters>
__device__ constexpr Row<KernelTypes<Parameters...>, Condition<size>> description_of(
    When<size, void (*)(Parameters...), Given> when) {
  return {{}, {when.condition}};
}

}  // namespace cudaop::detail

// The names that the macros use.

template <uint64_t>
struct cudaop_mark;

__device__ constexpr uint64_t cudaop_hash(const char* text) {
  uint64_t value = 0;
  for (; *text != '\0'; ++text) value = (value ^ static_cast<uint8_t>(*text)) * 0x100000001B3U;
  return value;
}

template <typename First, typename... Rest>
__device__ constexpr cudaop::detail::Row<First, Rest...> cudaop_in_a_row(First first,
                                                                         Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return {first};
  } else {
    return {first, cudaop_in_a_row(rest...)};
  }
}

template <int64_t>
__device__ int cudaop_later;

template <typename Kernel>
__device__ Kernel cudaop_pointer_to(Kernel kernel);

template <typename Kernel, size_t size, typename Given>
__device__ constexpr auto cudaop_when(const char (&condition)[size], Given kernel) {
  static_assert(size > 1, "the condition of a CUDAOP_WHEN is empty");
  cudaop::detail::When<size, Kernel, Given> when{{}, kernel};
  for (size_t i = 0; i < size; ++i) when.condition.text[i] = condition[i];
  return when;
}

template <typename... Kernels>
__device__ constexpr auto cudaop_types_of_all(Kernels... kernels) {
  using namespace cudaop::detail;
  return cudaop_in_a_row(description_of(with_condition(kernels))...);
}

template <typename... Kernels>
__device__ constexpr auto cudaop_kernels_of_all(Kernels... kernels) {
  return cudaop_in_a_row(cudaop::detail::with_condition(kernels).kernel...);
}
