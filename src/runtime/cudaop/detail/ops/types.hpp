#pragma once

#include <cudaop/detail/ops/core.hpp>
#include <cudaop/detail/ops/view.hpp>

// The parameters that only a host function can take.

struct CUstream_st;

namespace cudaop {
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
