#pragma once

#include <cudaop/detail/op_call.hpp>
#include <cudaop/detail/op_floats.hpp>
#include <type_traits>
#include <utility>

#if defined(__CUDACC__) || (defined(CUDAOP_WITH_CUDA) && CUDAOP_WITH_CUDA)
#define CUDAOP_DETAIL_HAS_CUDA
#include <cuda_runtime_api.h>
#endif

// The types that an op's parameters can have.

struct CUstream_st;
struct __half;
struct __nv_bfloat16;

namespace cudaop {

/// A tensor that the op does not own. A kernel can take one, and use `data`, `numel` and `[]`.
template <typename T>
class View {
 public:
  explicit View(const cudaop_tensor& tensor)
      : tensor_(tensor), numel_(tensor.dim < 0 ? 0 : detail::elements_from(tensor, 0)) {}

  CUDAOP_HOST_DEVICE T* data() const { return static_cast<T*>(tensor_.data); }
  CUDAOP_HOST_DEVICE T& operator[](int64_t offset) const { return data()[offset]; }
  CUDAOP_HOST_DEVICE int64_t numel() const { return numel_; }
  /// False for an optional tensor that was left out.
  CUDAOP_HOST_DEVICE explicit operator bool() const { return tensor_.dim >= 0; }

  int64_t dim() const { return tensor_.dim; }
  /// A negative axis counts from the end.
  int64_t size(int64_t axis) const { return tensor_.sizes[checked(axis)]; }
  /// In elements.
  int64_t stride(int64_t axis) const {
    return tensor_.strides != nullptr ? tensor_.strides[checked(axis)]
                                      : detail::elements_from(tensor_, checked(axis) + 1);
  }

 private:
  int64_t checked(int64_t axis) const {
    check(axis >= -dim() && axis < dim(), "a tensor of %ld dimensions has no axis %ld", dim(),
          axis);
    return axis < 0 ? axis + dim() : axis;
  }

  cudaop_tensor tensor_;
  int64_t numel_;
};

/// A contiguous input.
template <typename T>
struct In : View<const T> {
  using View<const T>::View;
};

/// A contiguous tensor that is changed in place.
template <typename T>
struct InOut : View<T> {
  using View<T>::View;
};

/// A contiguous result, already allocated in the shape that the signature gives it.
template <typename T>
struct Out : View<T> {
  using View<T>::View;
};

/// Strided<In<T>> and Strided<InOut<T>> take any strides.
template <typename Tensor>
struct Strided : Tensor {
  using Tensor::Tensor;
};

/// Optional<In<T>> and the like take None too.
template <typename Tensor>
struct Optional : Tensor {
  using Tensor::Tensor;
};

/// A list of integers.
struct Ints {
  const int64_t* items;
  int64_t count;

  int64_t size() const { return count; }
  const int64_t* begin() const { return items; }
  const int64_t* end() const { return items + count; }
  int64_t operator[](int64_t index) const {
    check(index >= 0 && index < count, "a list of %ld integers has no item %ld", count, index);
    return items[index];
  }
};

/// The current stream of the tensors' device. It converts to cudaStream_t.
struct Stream {
  CUstream_st* handle;
  operator CUstream_st*() const { return handle; }
};

/// Memory on the tensors' device, from the caller's allocator, for the length of the call and of
/// the work that it puts on the stream.
class Scratch {
 public:
  explicit Scratch(void* call) : call_(call) {}

  template <typename T>
  T* allocate(int64_t count) const {
    check(count >= 0 && count <= INT64_MAX / int64_t{sizeof(T)},
          "there is no scratch space of %ld elements", count);
    auto& call = *static_cast<detail::Call*>(call_);
    return static_cast<T*>(call.allocate_scratch(call, count * int64_t{sizeof(T)}));
  }

 private:
  void* call_;
};

/// The blocks of `threads` that cover `count` items; at least one, since an empty launch is an
/// error.
inline unsigned blocks(int64_t count, int64_t threads) {
  check(count / threads < INT32_MAX, "%ld items need more blocks than one launch has", count);
  return static_cast<unsigned>(count > 0 ? (count + threads - 1) / threads : 1);
}

}  // namespace cudaop

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

template <typename T>
using Plain = std::remove_cv_t<std::remove_reference_t<T>>;

template <typename T>
constexpr cudaop_element element_of() {
  if (std::is_same_v<T, float>) return CUDAOP_FLOAT32;
  if (std::is_same_v<T, double>) return CUDAOP_FLOAT64;
  if (std::is_same_v<T, Half> || std::is_same_v<T, __half>) return CUDAOP_FLOAT16;
  if (std::is_same_v<T, BFloat16> || std::is_same_v<T, __nv_bfloat16>) return CUDAOP_BFLOAT16;
  if (std::is_same_v<T, bool>) return CUDAOP_BOOL;
  if (std::is_same_v<T, uint8_t>) return CUDAOP_UINT8;
  if (!std::is_integral_v<T> || !std::is_signed_v<T>) return CUDAOP_OTHER_ELEMENT;
  return sizeof(T) == 1   ? CUDAOP_INT8
         : sizeof(T) == 2 ? CUDAOP_INT16
         : sizeof(T) == 4 ? CUDAOP_INT32
                          : CUDAOP_INT64;
}

/// A parameter's `type`, and how to make one `from` the value in a slot of the call.
template <typename T>
struct Convert {
  static_assert(
      std::is_arithmetic_v<T>,
      "an op takes In, InOut, Out, Strided, Optional, Ints, Stream, Scratch, numbers and bool");
  static constexpr Type type{std::is_same_v<T, bool> ? Kind::flag
                             : std::is_integral_v<T> ? Kind::integer
                                                     : Kind::real};

  static T from(const Call& call, int slot) {
    if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(call.values[slot].real);
    } else {
      const int64_t value = call.values[slot].integer;
      const bool fits = static_cast<int64_t>(static_cast<T>(value)) == value &&
                        (value >= 0 || std::is_signed_v<T>);
      check(fits, "%s is %ld, which its type cannot hold", call.op->slots[slot].name, value);
      return static_cast<T>(value);
    }
  }
};

template <typename Tensor, typename T, Kind kind>
struct ConvertTensor {
  static_assert(element_of<T>() != CUDAOP_OTHER_ELEMENT,
                "a tensor holds float, double, Half, BFloat16, bool, uint8_t or signed integers");
  static constexpr Type type{kind, element_of<T>()};
  static Tensor from(const Call& call, int slot) { return Tensor(call.values[slot].tensor); }
};

template <typename T>
struct Convert<In<T>> : ConvertTensor<In<T>, T, Kind::in> {};
template <typename T>
struct Convert<InOut<T>> : ConvertTensor<InOut<T>, T, Kind::in_out> {};
template <typename T>
struct Convert<Out<T>> : ConvertTensor<Out<T>, T, Kind::out> {};

template <typename Whole, typename Inner, bool strided, bool optional>
struct ConvertVariant {
  static constexpr Type inner = Convert<Inner>::type;
  static_assert(inner.kind == Kind::in || inner.kind == Kind::in_out,
                "only In and InOut can be Strided or Optional");
  static constexpr Type type{inner.kind, inner.element, inner.strided || strided,
                             inner.optional || optional};
  static Whole from(const Call& call, int slot) { return Whole(call.values[slot].tensor); }
};

template <typename Inner>
struct Convert<Strided<Inner>> : ConvertVariant<Strided<Inner>, Inner, true, false> {};
template <typename Inner>
struct Convert<Optional<Inner>> : ConvertVariant<Optional<Inner>, Inner, false, true> {};

template <>
struct Convert<Ints> {
  static constexpr Type type{Kind::list};
  static Ints from(const Call& call, int slot) {
    return {call.values[slot].list, call.values[slot].integer};
  }
};

template <>
struct Convert<Stream> {
  static constexpr Type type{Kind::stream};
  static Stream from(const Call& call, int /*slot*/) {
    return {static_cast<CUstream_st*>(call.stream)};
  }
};

template <>
struct Convert<Scratch> {
  static constexpr Type type{Kind::scratch};
  static Scratch from(Call& call, int /*slot*/) { return Scratch(&call); }
};

}  // namespace cudaop::detail
#pragma GCC visibility pop
