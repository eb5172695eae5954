#pragma once

#include <cudaop/detail/op_call.hpp>

// The library's side of <cudaop/op_table_2.h>, and version 1 in terms of it.

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

CUDAOP_DETAIL_COLD const cudaop_op* op_at(size_t index) {
  const Op* op = all_ops;
  for (; op != nullptr && index > 0; --index) op = op->next;
  return op;
}

CUDAOP_DETAIL_COLD const cudaop_note* first_note() { return all_notes; }

/// `link` is set by the first CUDAOP_BACKWARD, so that a library without one does not compile it.
inline cudaop_table_2 table_2 = {2, elements, op_at, first_note, nullptr, call_op};

CUDAOP_DETAIL_COLD int allocate_from_context(void* user, int32_t /*parameter*/, Tensor* tensor) {
  const auto& context = *static_cast<const cudaop_context*>(user);
  const bool on_gpu = tensor->device.device_type == CUDAOP_DL_CUDA;
  tensor->data = context.allocate(context.user, static_cast<size_t>(*tensor->shape),
                                  on_gpu ? tensor->device.device_id : CUDAOP_CPU);
  return tensor->data == nullptr && *tensor->shape > 0 ? 1 : 0;
}

CUDAOP_DETAIL_COLD const char* call_from_table_1(size_t index, const cudaop_value* values,
                                                 size_t count, const cudaop_context* context) {
  const cudaop_op* op = op_at(index);
  if (op == nullptr || op->problem != nullptr)
    return op == nullptr ? "there is no op of this index" : op->problem;
  if (count != static_cast<size_t>(op->parameter_count))
    return "it takes one value for each argument and each result";
  cudaop_argument arguments[most_values];
  Tensor tensors[most_values];
  for (size_t slot = 0; slot < count; ++slot) {
    const cudaop_parameter& parameter = op->parameters[slot];
    const cudaop_tensor& given = values[slot].tensor;
    if (parameter.kind == CUDAOP_KIND_STRING || (parameter.traits & CUDAOP_IS_LIST) != 0)
      return "this op needs version 2 of the table";
    arguments[slot] = {values[slot].list, values[slot].integer, values[slot].real};
    if (parameter.kind > CUDAOP_KIND_OUT) continue;
    const bool known = given.element >= 0 && given.element < CUDAOP_OTHER_ELEMENT;
    const bool on_cpu = given.device == CUDAOP_CPU;
    tensors[slot] = {given.data,
                     {on_cpu ? CUDAOP_DL_CPU : CUDAOP_DL_CUDA, on_cpu ? 0 : given.device},
                     static_cast<int32_t>(given.dim),
                     elements[known ? given.element : element_count].type,
                     given.sizes,
                     given.strides,
                     0};
    arguments[slot] = {tensors + slot, given.dim < 0 ? 0 : 1, 0};
  }
  cudaop_caller caller{};
  if (context != nullptr) {
    caller.user = const_cast<cudaop_context*>(context);
    caller.stream = context->stream;
    if (context->allocate != nullptr) caller.allocate = allocate_from_context;
  }
  return call_op(op, arguments, count, &caller);
}

CUDAOP_DETAIL_COLD size_t count_ops() {
  size_t count = 0;
  while (op_at(count) != nullptr) ++count;
  return count;
}

CUDAOP_DETAIL_COLD const char* name_at(size_t index) {
  return op_at(index) != nullptr ? op_at(index)->name : nullptr;
}
CUDAOP_DETAIL_COLD const char* schema_at(size_t index) {
  return op_at(index) != nullptr ? op_at(index)->schema : nullptr;
}

inline constexpr cudaop_table table_1 = {1, count_ops, name_at, schema_at, call_from_table_1};

}  // namespace cudaop::detail
#pragma GCC visibility pop

extern "C" __attribute__((visibility("default"), used)) inline const cudaop_table* cudaop_op_table(
    uint32_t version) {
  if (version == 2) return reinterpret_cast<const cudaop_table*>(&cudaop::detail::table_2);
  return version == 1 ? &cudaop::detail::table_1 : nullptr;
}
