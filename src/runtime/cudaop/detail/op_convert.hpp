#pragma once

#include <cudaop/detail/op_random.hpp>
#include <cudaop/detail/op_types.hpp>
#include <type_traits>

// For each type of parameter: its `type`, and how to make one `from` the value in a call's slot.

struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

/// std::complex and those that are modelled on it.
template <typename T, typename = void>
inline constexpr bool is_complex = false;
template <typename T>
inline constexpr bool is_complex<T, decltype(void(T().imag()))> =
    std::is_floating_point_v<typename T::value_type>;
template <typename T>
inline constexpr bool is_complex<Complex<T>> = std::is_floating_point_v<T>;

/// DLPack's, or 255.
template <typename T>
constexpr uint8_t type_code() {
  if (std::is_same_v<T, bool>) return 6;
  if (std::is_integral_v<T>) return sizeof(T) > 8 ? 255 : std::is_signed_v<T> ? 0 : 1;
  if (std::is_same_v<T, float> || std::is_same_v<T, double>) return 2;
  if (std::is_same_v<T, Half> || std::is_same_v<T, __half>) return 2;
  if (std::is_same_v<T, BFloat16> || std::is_same_v<T, __nv_bfloat16>) return 4;
  if (std::is_same_v<T, Float8E4M3> || std::is_same_v<T, __nv_fp8_e4m3>) return 10;
  if (std::is_same_v<T, Float8E5M2> || std::is_same_v<T, __nv_fp8_e5m2>) return 12;
  return is_complex<T> && sizeof(T) <= 16 ? 5 : 255;
}

template <typename T>
struct Convert {
  static_assert(std::is_arithmetic_v<T>,
                "an op takes In, InOut, Out, DynamicOut, Strided, Copied, Optional, List, Ints, "
                "String, Random, Stream, Scratch, numbers and bool");
  static constexpr Type type{std::is_same_v<T, bool> ? CUDAOP_KIND_FLAG
                             : std::is_integral_v<T> ? CUDAOP_KIND_INTEGER
                                                     : CUDAOP_KIND_REAL};

  static T from(const Call& call, int slot) {
    if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(call.values[slot].real);
    } else {
      const int64_t value = call.values[slot].integer;
      if (static_cast<int64_t>(static_cast<T>(value)) != value ||
          (value < 0 && !std::is_signed_v<T>))
        refuse("%s is %ld, which its type cannot hold", call.op->slots[slot].name, value);
      return static_cast<T>(value);
    }
  }
};

template <typename T, int32_t kind, uint32_t traits = 0>
constexpr Type tensor_type() {
  static_assert(type_code<T>() != 255,
                "a tensor holds float, double, Half, BFloat16, Float8E4M3, Float8E5M2, Complex, "
                "bool or integers");
  return {kind, traits, {type_code<T>(), static_cast<uint8_t>(8 * sizeof(T)), 1}};
}

template <typename Whole>
struct FromTensor {
  static Whole from(const Call& call, int slot) {
    return Whole(call.values[slot].integer > 0 ? tensors_in(call.values[slot]) : nullptr);
  }
};

template <typename T>
struct Convert<In<T>> : FromTensor<In<T>> {
  static constexpr Type type = tensor_type<T, CUDAOP_KIND_IN>();
};
template <typename T>
struct Convert<InOut<T>> : FromTensor<InOut<T>> {
  static constexpr Type type = tensor_type<T, CUDAOP_KIND_IN_OUT>();
};
template <typename T>
struct Convert<Out<T>> : FromTensor<Out<T>> {
  static constexpr Type type = tensor_type<T, CUDAOP_KIND_OUT>();
};

template <typename Inner, uint32_t trait, int32_t last_kind>
constexpr Type with_trait() {
  constexpr Type inner = Convert<Inner>::type;
  static_assert(inner.kind <= last_kind && inner.traits < CUDAOP_IS_LIST &&
                    (trait != CUDAOP_IS_LIST || (inner.traits & CUDAOP_IS_OPTIONAL) == 0),
                "In can be Copied; In and InOut can be Strided or Optional; and a List holds any "
                "of those but Optional, or Out");
  return {inner.kind, inner.traits | trait, inner.element};
}

template <typename Inner>
struct Convert<Strided<Inner>> : FromTensor<Strided<Inner>> {
  static constexpr Type type = with_trait<Inner, CUDAOP_IS_STRIDED, CUDAOP_KIND_IN_OUT>();
};
template <typename Inner>
struct Convert<Copied<Inner>> : FromTensor<Copied<Inner>> {
  static constexpr Type type = with_trait<Inner, CUDAOP_IS_COPIED, CUDAOP_KIND_IN>();
};
template <typename Inner>
struct Convert<Optional<Inner>> : FromTensor<Optional<Inner>> {
  static constexpr Type type = with_trait<Inner, CUDAOP_IS_OPTIONAL, CUDAOP_KIND_IN_OUT>();
};

template <typename Inner>
struct Convert<List<Inner>> {
  static constexpr Type type = with_trait<Inner, CUDAOP_IS_LIST, CUDAOP_KIND_OUT>();
  static List<Inner> from(const Call& call, int slot) {
    return {tensors_in(call.values[slot]), call.values[slot].integer};
  }
};

template <typename T>
struct Convert<DynamicOut<T>> {
  static constexpr Type type = tensor_type<T, CUDAOP_KIND_OUT, CUDAOP_IS_DYNAMIC>();
  static DynamicOut<T> from(Call& call, int slot) { return {&call, slot}; }
};

template <>
struct Convert<Random> {
  static constexpr Type type = tensor_type<int32_t, CUDAOP_KIND_IN, CUDAOP_IS_RANDOM>();
  static Random from(const Call& call, int slot) {
    return Random(In<uint32_t>(tensors_in(call.values[slot])).data());
  }
};

template <>
struct Convert<Ints> {
  static constexpr Type type{CUDAOP_KIND_INTEGERS};
  static Ints from(const Call& call, int slot) {
    return {static_cast<const int64_t*>(call.values[slot].items), call.values[slot].integer};
  }
};

template <>
struct Convert<String> {
  static constexpr Type type{CUDAOP_KIND_STRING};
  static String from(Call& call, int slot) {
    const cudaop_argument& value = call.values[slot];
    const auto size = static_cast<size_t>(value.integer);
    auto* text = static_cast<char*>(call.arena.take(size + 1));
    if (size > 0) memcpy(text, value.items, size);
    text[size] = '\0';
    return {text, value.integer};
  }
};

template <>
struct Convert<Stream> {
  static constexpr Type type{};
  static Stream from(const Call& call, int /*slot*/) {
    return {static_cast<CUstream_st*>(call.stream)};
  }
};

template <>
struct Convert<Scratch> {
  static constexpr Type type{};
  static Scratch from(Call& call, int /*slot*/) { return Scratch(&call); }
};

}  // namespace cudaop::detail
#pragma GCC visibility pop
