#pragma once

#ifndef __CUDACC_RTC__
#include <string.h>
#endif

#include <cudaop/detail/ops/error.hpp>

// Element types that C++ lacks. The narrow ones are storage that converts to and from float,
// rounding to the nearest even.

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

/// What is too large becomes the largest finite value, as in CUDA's own conversions.
template <uint32_t digits>
struct Float8 {
  Float8() = default;
  CUDAOP_HOST_DEVICE Float8(float value) {
    const auto whole = detail::same_bits<uint32_t>(value);
    const uint32_t size = whole & 0x7FFFFFFFU;
    uint32_t result = 0x7FU;
    if (size < rebias + 0x800000U) {  // As for Half, an addition does the rounding.
      constexpr uint32_t addend = rebias + ((dropped + 1) << 23U);
      result = detail::same_bits<uint32_t>(detail::same_bits<float>(size) +
                                           detail::same_bits<float>(addend)) -
               addend;
    } else if (size <= 0x7F800000U) {
      result = (size - rebias + (1U << (dropped - 1)) - 1 + (size >> dropped & 1U)) >> dropped;
      if (result > largest) result = largest;
    }
    bits = static_cast<uint8_t>((whole >> 24U & 0x80U) | result);
  }

  CUDAOP_HOST_DEVICE operator float() const {
    const uint32_t size = bits & 0x7FU;
    float value = detail::same_bits<float>((size << dropped) + rebias);
    if (size >> digits == 0) value = 2 * (value - detail::same_bits<float>(rebias));
    if (size > largest) value = detail::same_bits<float>(size == 0x7CU ? 0x7F800000U : 0x7FC00000U);
    return size == bits ? value : -value;
  }

  uint8_t bits;

 private:
  static constexpr uint32_t dropped = 23 - digits;
  static constexpr uint32_t rebias = (digits == 3 ? 120U : 112U) << 23U;
  static constexpr uint32_t largest = digits == 3 ? 0x7EU : 0x7BU;
};

using Float8E4M3 = Float8<3>;
using Float8E5M2 = Float8<2>;

template <typename T>
struct alignas(2 * sizeof(T)) Complex {
  Complex() = default;
  CUDAOP_HOST_DEVICE Complex(T real_part, T imaginary_part = 0)
      : real(real_part), imag(imaginary_part) {}

  CUDAOP_HOST_DEVICE friend Complex operator+(Complex a, Complex b) {
    return {a.real + b.real, a.imag + b.imag};
  }
  CUDAOP_HOST_DEVICE friend Complex operator-(Complex a, Complex b) {
    return {a.real - b.real, a.imag - b.imag};
  }
  CUDAOP_HOST_DEVICE friend Complex operator*(Complex a, Complex b) {
    return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
  }
  CUDAOP_HOST_DEVICE friend Complex conj(Complex a) { return {a.real, -a.imag}; }

  T real;
  T imag;
};

}  // namespace cudaop
