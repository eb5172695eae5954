#pragma once

#include <cudaop/detail/op_core.hpp>
#include <cudaop/detail/op_floats.hpp>

// The types that an op's parameters can have.

struct CUstream_st;

namespace cudaop {
namespace detail {

/// Sizes and integers lie in the host's memory. A kernel sees a copy of the first few.
constexpr int64_t seen_by_kernels = 8;

/// `count` is how many will be read.
CUDAOP_HOST_DEVICE inline const int64_t* readable([[maybe_unused]] const int64_t* all,
                                                  [[maybe_unused]] const int64_t* copy,
                                                  [[maybe_unused]] int64_t count) {
#ifdef __CUDA_ARCH__
  check(count <= seen_by_kernels, "a kernel sees only the first numbers");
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

}  // namespace detail

/// A tensor that the op does not own. A kernel can take one, and then sees its first 8 axes.
template <typename T>
class View {
 public:
  /// Null is a tensor that was left out.
  explicit View(const cudaop_dl_tensor* tensor) { detail::read_layout(layout_, tensor); }
  explicit View(const cudaop_tensor& tensor) {
    const cudaop_dl_tensor same{
        tensor.data, {}, static_cast<int32_t>(tensor.dim), {}, tensor.sizes, tensor.strides, 0};
    detail::read_layout(layout_, tensor.dim < 0 ? nullptr : &same);
  }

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
    check(axis >= -dim() && axis < dim(), "a tensor of %ld dimensions has no axis %ld", dim(),
          axis);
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

/// Optional<In<T>> and the like take None too.
template <typename Tensor>
struct Optional : Tensor {
  using Tensor::Tensor;
};

/// List<In<T>> and the like. A kernel can take the items, but not the list.
template <typename Tensor>
class List {
 public:
  List(const cudaop_dl_tensor* items, int64_t count) : items_(items), count_(count) {}

  CUDAOP_HOST_DEVICE int64_t size() const { return count_; }
  CUDAOP_HOST_DEVICE Tensor operator[]([[maybe_unused]] int64_t index) const {
#ifdef __CUDA_ARCH__
    fail("a kernel cannot read a list");
#else
    check(index >= 0 && index < count_, "a list of %ld tensors has no item %ld", count_, index);
    return Tensor(items_ + index);
#endif
  }

 private:
  const cudaop_dl_tensor* items_;
  int64_t count_;
};

/// A result with a '?' in its shape. The function must allocate it, once.
template <typename T>
class DynamicOut {
 public:
  DynamicOut(void* call, int slot) : call_(call), slot_(slot) {}

  CUDAOP_HOST_DEVICE Out<T> allocate([[maybe_unused]] int64_t size) const {
#ifdef __CUDA_ARCH__
    fail("a kernel cannot allocate");
#else
    auto& call = *static_cast<detail::Call*>(call_);
    detail::allocate_dynamic(call, slot_, size);
    return Out<T>(detail::tensors_in(call.values[slot_]));
#endif
  }

 private:
  void* call_;
  int slot_;
};

/// A list of integers. A kernel sees the first 8.
struct Ints {
  Ints() = default;
  Ints(const int64_t* all, int64_t size) : items(all), count(size) {
    for (int64_t i = 0; i < size && i < detail::seen_by_kernels; ++i) first[i] = all[i];
  }

  CUDAOP_HOST_DEVICE int64_t size() const { return count; }
  CUDAOP_HOST_DEVICE const int64_t* begin() const { return detail::readable(items, first, count); }
  CUDAOP_HOST_DEVICE const int64_t* end() const { return begin() + count; }
  CUDAOP_HOST_DEVICE int64_t operator[](int64_t index) const {
    check(index >= 0 && index < count, "a list of %ld integers has no item %ld", count, index);
    return detail::readable(items, first, index + 1)[index];
  }

  const int64_t* items;
  int64_t count;
  int64_t first[detail::seen_by_kernels];
};

/// Text in UTF-8, for the host.
class String {
 public:
  String(const char* text, int64_t size) : text_(text), size_(size) {}

  CUDAOP_HOST_DEVICE const char* c_str() const { return text_; }
  CUDAOP_HOST_DEVICE int64_t size() const { return size_; }
  CUDAOP_HOST_DEVICE bool operator==(const char* other) const {
    int64_t same = 0;
    while (same < size_ && other[same] != '\0' && other[same] == text_[same]) ++same;
    return same == size_ && other[same] == '\0';
  }
  CUDAOP_HOST_DEVICE bool operator!=(const char* other) const { return !(*this == other); }

 private:
  const char* text_;
  int64_t size_;
};

/// The current stream of the tensors' device. It converts to cudaStream_t.
struct Stream {
  CUstream_st* handle;
  CUDAOP_HOST_DEVICE operator CUstream_st*() const { return handle; }
};

/// Memory on the tensors' device, from the caller's allocator, for the length of the call and of
/// the work that it puts on the stream.
class Scratch {
 public:
  explicit Scratch(void* call) : call_(call) {}

  template <typename T>
  CUDAOP_HOST_DEVICE T* allocate([[maybe_unused]] int64_t count) const {
#ifdef __CUDA_ARCH__
    fail("a kernel cannot allocate");
#else
    check(count >= 0 && count <= INT64_MAX / int64_t{sizeof(T)},
          "there is no scratch space of %ld elements", count);
    return static_cast<T*>(
        detail::allocate_scratch(*static_cast<detail::Call*>(call_), count * int64_t{sizeof(T)}));
#endif
  }

 private:
  void* call_;
};

/// The blocks of `threads` that cover `count` items; at least one, since an empty launch is an
/// error.
CUDAOP_HOST_DEVICE inline unsigned blocks(int64_t count, int64_t threads) {
  check(count / threads < INT32_MAX, "%ld items need more blocks than one launch has", count);
  return static_cast<unsigned>(count > 0 ? (count + threads - 1) / threads : 1);
}

}  // namespace cudaop
