#pragma once

#include <cudaop/detail/ops/floats.hpp>
#include <cudaop/detail/ops/random.hpp>
#include <cudaop/detail/ops/view.hpp>

// The types of parameters as data. NVRTC compiles this too, so it does without <type_traits>.

struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;

namespace cudaop::detail {

/// A function's parameter that the signature does not name.
constexpr int32_t unnamed_kind = CUDAOP_KIND_STRING + 1;

constexpr int most_tile_axes = 5;

struct Tiling {
  /// Zeros follow the last.
  uint16_t sizes[most_tile_axes];
  uint16_t swizzle;
};

struct Type {
  int32_t kind = unnamed_kind;
  uint32_t traits = 0;
  cudaop_dl_type element = {};
  Tiling tiling = {};
};

CUDAOP_HOST_DEVICE constexpr bool is_tiled(Type type) { return type.tiling.sizes[0] != 0; }

template <typename A, typename B>
inline constexpr bool is_same = false;
template <typename A>
inline constexpr bool is_same<A, A> = true;
template <typename T, typename... Others>
inline constexpr bool is_one_of = (is_same<T, Others> || ...);

/// std::complex and those that are modelled on it.
template <typename T, typename = void>
inline constexpr bool is_complex = false;
template <typename T>
inline constexpr bool is_complex<T, decltype(void(T().imag()))> =
    is_one_of<typename T::value_type, float, double>;
template <typename T>
inline constexpr bool is_complex<Complex<T>> = is_one_of<T, float, double>;

/// DLPack's, or 255.
template <typename T>
inline constexpr uint8_t type_code =
    is_same<T, bool>                                                                           ? 6
    : is_one_of<T, char, signed char, short, int, long, long long>                             ? 0
    : is_one_of<T, unsigned char, unsigned short, unsigned, unsigned long, unsigned long long> ? 1
    : is_one_of<T, float, double, Half, __half>                                                ? 2
    : is_one_of<T, BFloat16, __nv_bfloat16>                                                    ? 4
    : is_one_of<T, Float8E4M3, __nv_fp8_e4m3>                                                  ? 10
    : is_one_of<T, Float8E5M2, __nv_fp8_e5m2>                                                  ? 12
    : is_complex<T>                                                                            ? 5
                    : 255;

template <typename T, int32_t kind, uint32_t traits = 0>
CUDAOP_HOST_DEVICE constexpr Type tensor_type() {
  static_assert(type_code<T> != 255,
                "a tensor holds float, double, Half, BFloat16, Float8E4M3, Float8E5M2, Complex, "
                "bool or integers");
  return {kind, traits, {type_code<T>, static_cast<uint8_t>(8 * sizeof(T)), 1}};
}

/// Has the `type` of each parameter that a kernel can take. A number's element says how it is
/// stored.
template <typename T>
struct TypeOf {
  static constexpr Type type{is_same<T, bool>              ? CUDAOP_KIND_FLAG
                             : type_code<T> < 2            ? CUDAOP_KIND_INTEGER
                             : is_one_of<T, float, double> ? CUDAOP_KIND_REAL
                                                           : unnamed_kind,
                             0,
                             {type_code<T>, static_cast<uint8_t>(8 * sizeof(T)), 1}};
};

template <typename T, int32_t kind>
struct TypeOfView {
  static constexpr bool is_view = true;
  static constexpr Type type = tensor_type<T, kind>();
};

template <typename T>
struct TypeOf<In<T>> : TypeOfView<T, CUDAOP_KIND_IN> {};
template <typename T>
struct TypeOf<InOut<T>> : TypeOfView<T, CUDAOP_KIND_IN_OUT> {};
template <typename T>
struct TypeOf<Out<T>> : TypeOfView<T, CUDAOP_KIND_OUT> {};

template <typename Inner, uint32_t trait, int32_t last_kind>
CUDAOP_HOST_DEVICE constexpr Type with_trait() {
  constexpr Type inner = TypeOf<Inner>::type;
  static_assert(!is_tiled(inner), "Tiled goes around all else, and no List holds it");
  static_assert(inner.kind <= last_kind &&
                    (inner.traits & ~uint32_t{CUDAOP_IS_ZEROED}) < CUDAOP_IS_LIST &&
                    (trait != CUDAOP_IS_LIST || (inner.traits & CUDAOP_IS_OPTIONAL) == 0),
                "In can be Copied; In and InOut can be Strided or Optional; and a List holds any "
                "of those but Optional, or Out");
  return {inner.kind, inner.traits | trait, inner.element};
}

template <typename Inner, uint32_t trait, int32_t last_kind = CUDAOP_KIND_IN_OUT>
struct TypeWithTrait {
  static constexpr bool is_view = true;
  static constexpr Type type = with_trait<Inner, trait, last_kind>();
};

template <typename Inner>
struct TypeOf<Strided<Inner>> : TypeWithTrait<Inner, CUDAOP_IS_STRIDED> {};
template <typename Inner>
struct TypeOf<Copied<Inner>> : TypeWithTrait<Inner, CUDAOP_IS_COPIED, CUDAOP_KIND_IN> {};
template <typename Inner>
struct TypeOf<Optional<Inner>> : TypeWithTrait<Inner, CUDAOP_IS_OPTIONAL> {};

template <typename T>
struct TypeOf<Zeroed<Out<T>>> : TypeWithTrait<Out<T>, CUDAOP_IS_ZEROED, CUDAOP_KIND_OUT> {};

template <typename Inner, unsigned... sizes, unsigned swizzle>
struct TypeOf<Tiled<Inner, Tile<sizes...>, swizzle>> {
  static constexpr Type inner = with_trait<Inner, 0, CUDAOP_KIND_OUT>();
  static_assert(sizeof...(sizes) >= 1 && sizeof...(sizes) <= most_tile_axes &&
                    ((sizes >= 1 && sizes <= 256) && ...),
                "a Tile has one to five sizes, each from 1 to 256");
  static_assert(swizzle == 0 || swizzle == 32 || swizzle == 64 || swizzle == 128,
                "the swizzle is 0, 32, 64 or 128");
  static constexpr Type type{inner.kind, inner.traits, inner.element, {{sizes...}, swizzle}};
};

template <>
struct TypeOf<Random> {
  static constexpr Type type = tensor_type<int32_t, CUDAOP_KIND_IN, CUDAOP_IS_RANDOM>();
};

template <>
struct TypeOf<Ints> {
  static constexpr Type type{CUDAOP_KIND_INTEGERS};
};

/// The parameters of a kernel op's kernel, up to one of `unnamed_kind`.
template <typename... Parameters>
struct KernelTypes {
  static_assert(sizeof...(Parameters) <= 32, "an op has at most 32 parameters");
  static_assert(
      ((TypeOf<Parameters>::type.kind != unnamed_kind) && ...),
      "the kernel of an op takes In, InOut, Out, Zeroed, Strided, Copied, Optional, Tiled, Ints, "
      "Random, numbers and bool");
  Type types[sizeof...(Parameters) + 1] = {TypeOf<Parameters>::type..., Type{}};
};

}  // namespace cudaop::detail
