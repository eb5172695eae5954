#pragma once

#include <cudaop/detail/ops/tensor_map.hpp>
#include <cudaop/detail/ops/types.hpp>
#include <type_traits>

// For each type of parameter: its `type`, and how to make one `from` the value in a call's slot.

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

template <typename T, typename = void>
struct Convert {
  static_assert(
      std::is_arithmetic_v<T>,
      "an op takes In, InOut, Out, Zeroed, DynamicOut, Strided, Copied, Optional, Tiled, List, "
      "Ints, String, Random, Stream, Scratch, numbers and bool");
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

template <typename T>
struct Convert<T, decltype(void(TypeOf<T>::is_view))> : TypeOf<T> {
  static T from(const Call& call, int slot) {
    return T(call.values[slot].integer > 0 ? tensors_in(call.values[slot]) : nullptr);
  }
};

template <typename Inner, typename Sizes, unsigned swizzle>
struct Convert<Tiled<Inner, Sizes, swizzle>> : TypeOf<Tiled<Inner, Sizes, swizzle>> {
  static Tiled<Inner, Sizes, swizzle> from(Call& call, int slot) {
    return *static_cast<Tiled<Inner, Sizes, swizzle>*>(
        tiled_argument(call, slot, Convert::type.tiling));
  }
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
struct Convert<Random> : TypeOf<Random> {
  static Random from(const Call& call, int slot) {
    return Random(In<uint32_t>(tensors_in(call.values[slot])).data());
  }
};

template <>
struct Convert<Ints> : TypeOf<Ints> {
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
