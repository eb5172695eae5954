#pragma once

#include <cudaop/detail/ops/call.hpp>

// The library's side of <cudaop/op_table_2.h>.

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

}  // namespace cudaop::detail
#pragma GCC visibility pop

extern "C" __attribute__((visibility("default"), used)) inline const cudaop_table_2*
cudaop_op_table(uint32_t version) {
  return version == 2 ? &cudaop::detail::table_2 : nullptr;
}
