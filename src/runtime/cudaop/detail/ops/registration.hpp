#pragma once

#include <cudaop/detail/ops/python.hpp>
#include <cudaop/detail/ops/signature.hpp>

// What CUDAOP_OP and the notes do while their library is being opened.

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

CUDAOP_DETAIL_COLD void register_op(Op& op, const char* signature, const Overload* given,
                                    size_t count) {
  describe(op, signature, given, count);
  Op** end = &all_ops;
  while (*end != nullptr) end = &(*end)->next;
  *end = &op;
  announce_to_torch(&op);
}

CUDAOP_DETAIL_COLD void register_note(cudaop_note& note, decltype(table_2.link) link) {
  if (link != nullptr) table_2.link = link;
  note.next = all_notes;
  all_notes = &note;
  announce_to_torch(nullptr);
}

}  // namespace cudaop::detail
#pragma GCC visibility pop
