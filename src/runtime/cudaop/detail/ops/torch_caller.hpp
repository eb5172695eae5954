#pragma once

#include <cudaop/detail/ops/call.hpp>
#include <cudaop/detail/ops/torch_api.hpp>

// torch's tensors, allocator and streams, in the terms of the table.

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

struct TorchCall {
  /// A tensor that the call frees, unless its handle is taken. A result has its slot, others -1.
  struct Held {
    AtenTensorOpaque* handle;
    int slot;
    Held* next;
  };

  CUDAOP_DETAIL_WARM TorchCall();
  TorchCall(const TorchCall&) = delete;
  CUDAOP_DETAIL_WARM ~TorchCall() {
    for (; held != nullptr; held = held->next) {
      if (held->handle != nullptr) libtorch.aoti_torch_delete_tensor_object(held->handle);
    }
    if (guard != nullptr) libtorch.aoti_torch_delete_cuda_guard(guard);
  }

  cudaop_caller caller;
  cudaop_argument values[most_values];
  /// The latest first.
  Held* held;
  CUDAGuardOpaque* guard;
  Arena arena;
};

CUDAOP_DETAIL_WARM void hold(TorchCall& call, AtenTensorOpaque* handle, int slot) {
  auto* held = static_cast<TorchCall::Held*>(call.arena.take(sizeof(TorchCall::Held)));
  *held = {handle, slot, call.held};
  call.held = held;
}

/// Returns false for one that is not dense, or is neither on the CPU nor on a CUDA device.
CUDAOP_DETAIL_WARM bool read_tensor(AtenTensorOpaque* handle, Tensor& tensor) {
  int32_t type = 0;
  libtorch.aoti_torch_get_device_type(handle, &type);
  tensor.device = {type == libtorch.cpu ? CUDAOP_DL_CPU : CUDAOP_DL_CUDA, 0};
  if (type == libtorch.cuda) libtorch.aoti_torch_get_device_index(handle, &tensor.device.device_id);
  if ((type != libtorch.cpu && type != libtorch.cuda) ||
      libtorch.aoti_torch_get_data_ptr(handle, &tensor.data) != 0 ||
      libtorch.aoti_torch_get_sizes(handle, const_cast<int64_t**>(&tensor.shape)) != 0 ||
      libtorch.aoti_torch_get_strides(handle, const_cast<int64_t**>(&tensor.strides)) != 0)
    return false;
  int64_t dim = 0;
  libtorch.aoti_torch_get_dim(handle, &dim);
  libtorch.aoti_torch_get_dtype(handle, &type);
  int element = 0;
  while (element < element_count && libtorch.dtypes[element] != type) ++element;
  tensor.ndim = static_cast<int32_t>(dim);
  tensor.dtype = elements[element].type;
  tensor.byte_offset = 0;
  return true;
}

CUDAOP_DETAIL_WARM int allocate_from_torch(void* user, int32_t slot, Tensor* tensor) {
  auto& call = *static_cast<TorchCall*>(user);
  auto* strides = static_cast<int64_t*>(call.arena.take(8 * static_cast<size_t>(tensor->ndim)));
  uint64_t step = 1;
  for (int axis = tensor->ndim; axis-- > 0;) {
    strides[axis] = static_cast<int64_t>(step);
    step *= tensor->shape[axis] > 0 ? static_cast<uint64_t>(tensor->shape[axis]) : 1;
  }
  const bool on_gpu = tensor->device.device_type == CUDAOP_DL_CUDA;
  hold(call, nullptr, slot);
  if (libtorch.aoti_torch_empty_strided(
          tensor->ndim, tensor->shape, strides, libtorch.dtypes[element_index(tensor->dtype)],
          on_gpu ? libtorch.cuda : libtorch.cpu, on_gpu ? tensor->device.device_id : -1,
          &call.held->handle) != 0)
    return 1;
  return libtorch.aoti_torch_get_data_ptr(call.held->handle, &tensor->data);
}

/// Replaces a tensor that is not contiguous with a copy.
CUDAOP_DETAIL_COLD void copy_tensor(TorchCall& call, AtenTensorOpaque* handle, Tensor& tensor) {
  if (is_contiguous(tensor) || element_index(tensor.dtype) == element_count) return;
  tensor.strides = nullptr;
  if (allocate_from_torch(&call, -1, &tensor) != 0 ||
      libtorch.aoti_torch_copy_(call.held->handle, handle, 0) != 0)
    refuse("out of memory on %s for a contiguous copy", device_words(tensor.device).text);
}

/// torch's guard, unlike cudaSetDevice, makes no context on the device that it returns to.
CUDAOP_DETAIL_WARM int enter_torch(void* user, int32_t gpu, int is_current, void** stream) {
  if (libtorch.aoti_torch_get_current_cuda_stream == nullptr ||
      (is_current == 0 &&
       libtorch.aoti_torch_create_cuda_guard(gpu, &static_cast<TorchCall*>(user)->guard) != 0))
    return 1;
  return libtorch.aoti_torch_get_current_cuda_stream(gpu, stream);
}

inline TorchCall::TorchCall()
    : caller{this, {CUDAOP_DL_CPU, 0}, nullptr, enter_torch, allocate_from_torch, 0, nullptr},
      held(nullptr),
      guard(nullptr) {}

}  // namespace cudaop::detail
#pragma GCC visibility pop
