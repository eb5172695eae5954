#pragma once

#include <cudaop/detail/op_call.hpp>
#include <cudaop/detail/op_torch_api.hpp>

// Being called by torch's dispatcher. It hands over a stack whose tensors, lists and optionals are
// then ours to free, and takes over the results that are left there.

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

/// Before 2.10 the stack cannot hold a list, so Python passes each as a tensor to a hidden twin of
/// the op.
CUDAOP_DETAIL_COLD bool needs_twin(const Op& op) {
  for (int slot = 0; slot < op.arguments; ++slot) {
    if (op.type(slot).kind == Kind::list) return libtorch.torch_list_size == nullptr;
  }
  return false;
}

struct TorchCall : Call {
  struct Held {
    AtenTensorOpaque* tensor;
    Held* next;
  };

  cudaop_value storage[most_values];
  /// What each slot owns: a tensor, or a list and the copy of its items.
  AtenTensorOpaque* tensors[most_values];
  StableListOpaque* lists[most_values];
  Held* scratch;
  CUDAGuardOpaque* guard;
};

template <typename T>
T* pointer_in(uint64_t value) {
  return reinterpret_cast<T*>(value);  // NOLINT(performance-no-int-to-ptr)
}

/// Cannot fail, so that `release` sees everything.
CUDAOP_DETAIL_WARM void take_over(TorchCall& call, const uint64_t* stack) {
  call.scratch = nullptr;
  call.guard = nullptr;
  for (int slot = 0; slot < call.op->values; ++slot) {
    const Type& type = call.op->type(slot);
    uint64_t value = slot < call.op->arguments ? stack[slot] : 0;
    if (type.optional && value != 0) {
      const uint64_t* box = pointer_in<uint64_t>(value);
      value = *box;
      delete box;
    }
    const bool is_list = type.kind == Kind::list && libtorch.torch_list_size != nullptr;
    call.tensors[slot] = type.kind <= Kind::out || (type.kind == Kind::list && !is_list)
                             ? pointer_in<AtenTensorOpaque>(value)
                             : nullptr;
    call.lists[slot] = is_list ? pointer_in<StableListOpaque>(value) : nullptr;
    call.storage[slot] = {{nullptr, 0, 0, -1, nullptr, nullptr},
                          0,
                          static_cast<int64_t>(type.kind == Kind::flag ? value & 1U : value),
                          nullptr};
    memcpy(&call.storage[slot].real, &value, sizeof value);
  }
}

CUDAOP_DETAIL_WARM void release(TorchCall& call) {
  for (int slot = 0; slot < call.op->values; ++slot) {
    if (call.tensors[slot] != nullptr) libtorch.aoti_torch_delete_tensor_object(call.tensors[slot]);
    if (call.lists[slot] == nullptr) continue;
    libtorch.torch_delete_list(call.lists[slot]);
    delete[] call.storage[slot].list;
  }
  while (const TorchCall::Held* held = call.scratch) {
    if (held->tensor != nullptr) libtorch.aoti_torch_delete_tensor_object(held->tensor);
    call.scratch = held->next;
    delete held;
  }
  if (call.guard != nullptr) libtorch.aoti_torch_delete_cuda_guard(call.guard);
}

CUDAOP_DETAIL_WARM void read_tensor(TorchCall& call, int slot) {
  AtenTensorOpaque* handle = call.tensors[slot];
  cudaop_tensor& tensor = call.storage[slot].tensor;
  bool defined = false;
  libtorch.aoti_torch_is_defined(handle, &defined);
  if (!defined) return;
  int64_t* sizes = nullptr;
  int64_t* strides = nullptr;
  int32_t type = 0;
  libtorch.aoti_torch_get_device_type(handle, &type);
  tensor.device = CUDAOP_CPU;
  if (type == libtorch.cuda) libtorch.aoti_torch_get_device_index(handle, &tensor.device);
  if ((type != libtorch.cpu && type != libtorch.cuda) ||
      libtorch.aoti_torch_get_data_ptr(handle, &tensor.data) != 0 ||
      libtorch.aoti_torch_get_sizes(handle, &sizes) != 0 ||
      libtorch.aoti_torch_get_strides(handle, &strides) != 0) {
    fail("%s must be a dense tensor on the CPU or a CUDA device", call.op->slots[slot].name);
  }
  libtorch.aoti_torch_get_dim(handle, &tensor.dim);
  libtorch.aoti_torch_get_dtype(handle, &type);
  tensor.sizes = sizes;
  tensor.strides = strides;
  tensor.element = 0;
  while (tensor.element < CUDAOP_OTHER_ELEMENT && libtorch.elements[tensor.element] != type)
    ++tensor.element;
}

CUDAOP_DETAIL_COLD void read_list(TorchCall& call, int slot) {
  cudaop_value& value = call.storage[slot];
  if (call.lists[slot] == nullptr) {
    if (value.tensor.dim != 1 || value.tensor.element != CUDAOP_INT64 ||
        value.tensor.device != CUDAOP_CPU)
      fail("%s must be a list", call.op->slots[slot].name);
    value.list = static_cast<int64_t*>(value.tensor.data);
    value.integer = value.tensor.sizes[0];
    return;
  }
  size_t count = 0;
  libtorch.torch_list_size(call.lists[slot], &count);
  auto* items = new int64_t[count];
  value.list = items;
  value.integer = static_cast<int64_t>(count);
  for (size_t i = 0; i < count; ++i)
    libtorch.torch_list_get_item(call.lists[slot], i, reinterpret_cast<uint64_t*>(items + i));
}

CUDAOP_DETAIL_WARM AtenTensorOpaque* allocate_tensor(const Call& call, const Shape& shape,
                                                     int32_t element, const char* name) {
  int64_t strides[most_dimensions];
  uint64_t step = 1;
  for (int64_t axis = shape.dim; axis-- > 0;) {
    if (shape.sizes[axis] < 0)
      fail("%s would have the shape [%s]", name, shape_words(shape.sizes, shape.dim).text);
    strides[axis] = static_cast<int64_t>(step);
    step *= shape.sizes[axis] > 0 ? static_cast<uint64_t>(shape.sizes[axis]) : 1;
  }
  AtenTensorOpaque* tensor = nullptr;
  const int32_t device_type = call.device == CUDAOP_CPU ? libtorch.cpu : libtorch.cuda;
  if (libtorch.aoti_torch_empty_strided(shape.dim, shape.sizes, strides, libtorch.elements[element],
                                        device_type, call.device, &tensor) != 0) {
    fail("out of memory on %s for %s of the shape [%s]", device_words(call.device).text, name,
         shape_words(shape.sizes, shape.dim).text);
  }
  return tensor;
}

CUDAOP_DETAIL_COLD void* allocate_from_torch(Call& call, int64_t bytes) {
  TorchCall::Held*& first = static_cast<TorchCall&>(call).scratch;
  first = new TorchCall::Held{nullptr, first};
  first->tensor = allocate_tensor(call, {1, {bytes}}, CUDAOP_UINT8, "scratch space");
  void* memory = nullptr;
  libtorch.aoti_torch_get_data_ptr(first->tensor, &memory);
  return memory;
}

CUDAOP_DETAIL_WARM void call_from_torch(const Op& op, uint64_t* stack) {
  TorchCall call;
  call.op = &op;
  call.values = call.storage;
  call.allocate_scratch = allocate_from_torch;
  take_over(call, stack);
  try {
    for (int slot = 0; slot < op.arguments; ++slot) {
      if (call.tensors[slot] != nullptr) read_tensor(call, slot);
      if (op.type(slot).kind == Kind::list) read_list(call, slot);
    }
    prepare(call, op.arguments);
    // torch's guard, unlike cudaSetDevice, makes no context on the device that it returns to.
    if ((device_to_leave(call) != CUDAOP_CPU &&
         libtorch.aoti_torch_create_cuda_guard(call.device, &call.guard) != 0) ||
        (call.device != CUDAOP_CPU &&
         libtorch.aoti_torch_get_current_cuda_stream(call.device, &call.stream) != 0)) {
      fail("torch cannot use %s", device_words(call.device).text);
    }
    for (int slot = op.arguments; slot < op.values; ++slot) {
      Shape shape;
      expected_shape(call, slot, nullptr, shape);
      call.tensors[slot] = allocate_tensor(call, shape, call.overload->slot_types[slot]->element,
                                           op.slots[slot].name);
      read_tensor(call, slot);
    }
    run(call);
  } catch (...) {
    release(call);
    throw current_error(op);
  }
  for (int slot = op.arguments; slot < op.values; ++slot) {
    stack[slot - op.arguments] = reinterpret_cast<uint64_t>(call.tensors[slot]);
    call.tensors[slot] = nullptr;
  }
  release(call);
}

enum Registration : int { withdraw_kernel, add_kernel, define_and_add_kernel };

/// Returns 0 if torch accepts it. If not, torch has logged why.
CUDAOP_DETAIL_COLD int register_with_torch(Op* op, int what) {
  if (op->torch_kernel != nullptr)
    libtorch.aoti_torch_delete_library_object(static_cast<TorchLibraryOpaque*>(op->torch_kernel));
  op->torch_kernel = nullptr;
  if (what == withdraw_kernel) return 0;
  Text space;
  Text name;
  const char* suffix = needs_twin(*op) ? "_twin" : "";
  add(space, "%.*s", static_cast<int>(strcspn(op->name, ":")), op->name);
  add(name, "%s%s", op->name, suffix);
  TorchLibraryOpaque* library = nullptr;
  if (what == define_and_add_kernel &&
      (libtorch.aoti_torch_library_init_fragment(space.data, op->name, 0, &library) != 0 ||
       libtorch.aoti_torch_library_def(
           library, *suffix != '\0' ? schema_of(*op, suffix, "Tensor") : op->schema) != 0)) {
    return 1;
  }
  if (libtorch.aoti_torch_library_init_impl(space.data, "CompositeExplicitAutograd", op->name, 0,
                                            &library) != 0)
    return 1;
  op->torch_kernel = library;
  return libtorch.aoti_torch_library_impl(library, name.data, op->boxed);
}

}  // namespace cudaop::detail
#pragma GCC visibility pop
