#pragma once

#include <cudaop/detail/ops/error.hpp>

// The parameters that a kernel can take too.

namespace cudaop {
namespace detail {

/// Sizes and integers lie in the host's memory. A kernel sees a copy of the first few.
constexpr int64_t seen_by_kernels = 8;

/// `count` is how many will be read.
CUDAOP_HOST_DEVICE inline const int64_t* readable([[maybe_unused]] const int64_t* all,
                                                  [[maybe_unused]] const int64_t* copy,
                                                  [[maybe_unused]] int64_t count) {
#ifdef __CUDA_ARCH__
  check_access(count <= seen_by_kernels, "a kernel sees only the first 8 axes or integers", "");
  return copy;
#else
  return all;
#endif
}

struct Layout {
  void* data;
  int64_t numel;
  /// -1 for a tensor that was left out.
  int64_t dim;
  const int64_t* sizes;
  /// Null if the caller gave none.
  const int64_t* strides;
  int64_t first_sizes[seen_by_kernels];
  int64_t first_strides[seen_by_kernels];
};

#ifndef __CUDACC_RTC__
CUDAOP_DETAIL_WARM void read_layout(Layout& layout, const cudaop_dl_tensor* tensor) {
  layout.data =
      tensor != nullptr ? static_cast<char*>(tensor->data) + tensor->byte_offset : nullptr;
  layout.dim = tensor != nullptr ? tensor->ndim : -1;
  layout.numel = tensor != nullptr ? 1 : 0;
  if (tensor == nullptr) return;
  layout.sizes = tensor->shape;
  layout.strides = tensor->strides;
  for (int axis = tensor->ndim; axis-- > 0; layout.numel *= tensor->shape[axis]) {
    if (axis >= seen_by_kernels) continue;
    layout.first_sizes[axis] = tensor->shape[axis];
    layout.first_strides[axis] = tensor->strides != nullptr ? tensor->strides[axis] : layout.numel;
  }
}

#endif

}  // namespace detail

/// A tensor that the op does not own. A kernel can take one, and then sees its first 8 axes.
template <typename T>
class View {
 public:
#ifndef __CUDACC_RTC__
  /// Null is a tensor that was left out.
  explicit View(const cudaop_dl_tensor* tensor) { detail::read_layout(layout_, tensor); }
#endif

  CUDAOP_HOST_DEVICE T* data() const { return static_cast<T*>(layout_.data); }
  CUDAOP_HOST_DEVICE T& operator[](int64_t offset) const { return data()[offset]; }
  CUDAOP_HOST_DEVICE int64_t numel() const { return layout_.numel; }
  /// False for an optional tensor that was left out.
  CUDAOP_HOST_DEVICE explicit operator bool() const { return layout_.dim >= 0; }

  CUDAOP_HOST_DEVICE int64_t dim() const { return layout_.dim; }
  /// A negative axis counts from the end.
  CUDAOP_HOST_DEVICE int64_t size(int64_t axis) const {
    axis = checked(axis);
    return detail::readable(layout_.sizes, layout_.first_sizes, axis + 1)[axis];
  }
  /// In elements.
  CUDAOP_HOST_DEVICE int64_t stride(int64_t axis) const {
    axis = checked(axis);
    if (axis < detail::seen_by_kernels) return layout_.first_strides[axis];
    if (const int64_t* strides = detail::readable(layout_.strides, nullptr, axis + 1))
      return strides[axis];
    int64_t stride = 1;
    while (++axis < dim()) stride *= size(axis);
    return stride;
  }

 private:
  CUDAOP_HOST_DEVICE int64_t checked(int64_t axis) const {
    detail::check_access(axis >= -dim() && axis < dim(), "a tensor has no such axis",
                         "a tensor of %ld dimensions has no axis %ld", dim(), axis);
    return axis < 0 ? axis + dim() : axis;
  }

  detail::Layout layout_;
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

/// Copied<In<T>> takes any strides, and is a contiguous copy where it must be.
template <typename Tensor>
struct Copied : Tensor {
  using Tensor::Tensor;
};

/// Zeroed<Out<T>> is a result that starts as zeros, for a kernel that adds to it.
template <typename Tensor>
struct Zeroed : Tensor {
  using Tensor::Tensor;
};

/// Optional<In<T>> and the like take None too.
template <typename Tensor>
struct Optional : Tensor {
  using Tensor::Tensor;
};

/// A list of integers. A kernel sees the first 8.
struct Ints {
  Ints() = default;
  CUDAOP_HOST_DEVICE Ints(const int64_t* all, int64_t size) : items(all), count(size) {
    for (int64_t i = 0; i < size && i < detail::seen_by_kernels; ++i) first[i] = all[i];
  }

  CUDAOP_HOST_DEVICE int64_t size() const { return count; }
  CUDAOP_HOST_DEVICE const int64_t* begin() const { return detail::readable(items, first, count); }
  CUDAOP_HOST_DEVICE const int64_t* end() const { return begin() + count; }
  CUDAOP_HOST_DEVICE int64_t operator[](int64_t index) const {
    detail::check_access(index >= 0 && index < count, "a list of integers has no such item",
                         "a list of %ld integers has no item %ld", count, index);
    return detail::readable(items, first, index + 1)[index];
  }

  const int64_t* items;
  int64_t count;
  int64_t first[detail::seen_by_kernels];
};

/// A TMA descriptor, as the driver's CUtensorMap. Take it as `const __grid_constant__`.
struct alignas(64) TensorMap {
  uint64_t opaque[16];
};

/// The sizes of what the TMA copies at once, in the tensor's order of axes.
template <unsigned... sizes>
struct Tile {};

/// Tiled<In<T>, Tile<128, 64>> is the tensor together with a TMA descriptor of it. A kernel takes
/// it as `const __grid_constant__`. `swizzle` is 0, 32, 64 or 128 bytes.
template <typename Tensor, typename Sizes, unsigned swizzle = 0>
struct Tiled : Tensor {
  using Tensor::Tensor;
  TensorMap map;
};

}  // namespace cudaop
