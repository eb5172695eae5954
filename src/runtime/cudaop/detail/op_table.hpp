#pragma once

#include <cudaop/detail/op_call.hpp>

// The library's side of <cudaop/op_table.h>.

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

CUDAOP_DETAIL_COLD const Op* op_at(size_t index) {
  const Op* op = all_ops();
  for (; op != nullptr && index > 0; --index) op = op->next;
  return op;
}

struct TableCall : Call {
  const cudaop_context* context;
};

CUDAOP_DETAIL_COLD void* allocate_from_context(Call& call, int64_t bytes) {
  const cudaop_context* context = static_cast<TableCall&>(call).context;
  if (context == nullptr || context->allocate == nullptr)
    fail("it needs scratch space, but the context has no allocator");
  void* memory = context->allocate(context->user, static_cast<size_t>(bytes), call.device);
  if (memory == nullptr && bytes > 0)
    fail("there is no room for %ld bytes of scratch space", bytes);
  return memory;
}

CUDAOP_DETAIL_COLD const char* call_from_table(size_t index, const cudaop_value* values,
                                               size_t count, const cudaop_context* context) {
  TableCall call;
  call.op = op_at(index);
  if (call.op == nullptr || call.op->problem != nullptr)
    return call.op == nullptr ? "there is no op of this index" : call.op->problem;
  call.values = const_cast<cudaop_value*>(values);
  call.context = context;
  call.stream = context != nullptr ? context->stream : nullptr;
  call.allocate_scratch = allocate_from_context;
  int device_before = CUDAOP_CPU;
  const char* result = nullptr;
  try {
    if (count != static_cast<size_t>(call.op->values))
      fail("it takes %d values, not %zu", call.op->values, count);
    prepare(call, call.op->values);
    device_before = device_to_leave(call);
    if (device_before != CUDAOP_CPU && call.overload->set_device(call.device) != 0) {
      fail("cannot use %s: %s", device_words(call.device).text, call.overload->launch_error());
    }
    run(call);
  } catch (...) {
    static thread_local char text[sizeof OpError::text];
    result = static_cast<char*>(memcpy(text, current_error(*call.op).text, sizeof text));
  }
  if (device_before != CUDAOP_CPU) call.overload->set_device(device_before);
  return result;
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

inline constexpr cudaop_table table = {CUDAOP_TABLE_VERSION, count_ops, name_at, schema_at,
                                       call_from_table};

}  // namespace cudaop::detail
#pragma GCC visibility pop

extern "C" __attribute__((visibility("default"), used)) inline const cudaop_table* cudaop_op_table(
    uint32_t version) {
  return version == CUDAOP_TABLE_VERSION ? &cudaop::detail::table : nullptr;
}
