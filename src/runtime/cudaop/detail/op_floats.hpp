#pragma once

#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define CUDAOP_HOST_DEVICE __host__ __device__
#else
#define CUDAOP_HOST_DEVICE
#endif

// The two 16-bit types, as storage that converts to and from float, rounding to the nearest even.

namespace cudaop {
namespace detail {

template <typename To, typename From>
CUDAOP_HOST_DEVICE To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

}  // namespace detail

struct BFloat16 {
  BFloat16() = default;
  CUDAOP_HOST_DEVICE BFloat16(float value) {
    const auto whole = detail::same_bits<uint32_t>(value);
    const bool is_nan = (whole & 0x7FFFFFFFU) > 0x7F800000U;
    bits = static_cast<uint16_t>(is_nan ? 0x7FC0U : (whole + 0x7FFFU + (whole >> 16U & 1U)) >> 16U);
  }
  CUDAOP_HOST_DEVICE operator float() const {
    return detail::same_bits<float>(uint32_t{bits} << 16U);
  }

  uint16_t bits;
};

struct Half {
  Half() = default;
  CUDAOP_HOST_DEVICE Half(float value) {
#ifdef __CUDA_ARCH__
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    const auto whole = detail::same_bits<uint32_t>(value);
    const uint32_t size = whole & 0x7FFFFFFFU;
    uint32_t result = size > 0x7F800000U ? 0x7E00U : 0x7C00U;
    if (size < 0x38800000U) {  // Below 2^-14, adding 0.5 leaves the rounded digits at the end.
      result = detail::same_bits<uint32_t>(detail::same_bits<float>(size) + 0.5F) - 0x3F000000U;
    } else if (size < 0x47800000U) {
      result = (size - 0x38000000U + 0xFFFU + (size >> 13U & 1U)) >> 13U;
    }
    bits = static_cast<uint16_t>((whole >> 16U & 0x8000U) | result);
#endif
  }

  CUDAOP_HOST_DEVICE operator float() const {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    const uint32_t size = bits & 0x7FFFU;
    const float value = size < 0x400U
                            ? static_cast<float>(size) / 16777216.0F
                            : detail::same_bits<float>(
                                  (size << 13U) + (size < 0x7C00U ? 0x38000000U : 0x70000000U));
    return size == bits ? value : -value;
#endif
  }

  uint16_t bits;
};

}  // namespace cudaop
