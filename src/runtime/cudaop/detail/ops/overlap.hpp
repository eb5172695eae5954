#pragma once

#include <cudaop/detail/ops/call.hpp>

// As torch's own in-place ops do, an op refuses to change memory that it also sees in another
// arrangement. The very same tensor may be passed twice.

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

/// From a tensor's lowest byte to just past its highest.
struct Span {
  uintptr_t begin;
  uintptr_t end;
  const Tensor* tensor;
  int slot;
};

/// A step in bytes, and how often it can be taken.
struct Term {
  int64_t step;
  int64_t most;
};

/// Whether the terms, largest step first, add up to `sum`. `reach` is the most that they give.
CUDAOP_DETAIL_COLD bool adds_up(const Term* term, int64_t sum,  // NOLINT(misc-no-recursion)
                                int64_t reach, int& tries) {
  if (term->step == 1) return sum <= term->most;
  reach -= term->step * term->most;
  int64_t times = sum / term->step < term->most ? sum / term->step : term->most;
  for (; times >= 0 && sum - times * term->step <= reach && --tries > 0; --times) {
    if (adds_up(term + 1, sum - times * term->step, reach, tries)) return true;
  }
  return false;
}

/// Whether two tensors whose spans meet have no byte in common, as the columns of one matrix.
/// Where that is too hard to tell, they count as apart, as in torch.
CUDAOP_DETAIL_COLD bool interleaved(const Span& a, const Span& b) {
  if (a.tensor->ndim > most_dimensions || b.tensor->ndim > most_dimensions) return true;
  Term terms[2 * most_dimensions + 1] = {{1, 0}};
  int count = 1;
  for (int side = 0; side < 2; ++side) {
    const Tensor& tensor = *(side == 0 ? a : b).tensor;
    int64_t dense = tensor.dtype.bits / 8;
    terms[count - 1].most += dense - 1;
    for (int axis = tensor.ndim; axis-- > 0; dense *= tensor.shape[axis]) {
      const int64_t step =
          tensor.strides != nullptr ? labs(tensor.strides[axis]) * (tensor.dtype.bits / 8) : dense;
      if (step == 0) continue;
      int place = 0;
      while (terms[place].step > step) ++place;
      if (terms[place].step != step) {
        memmove(terms + place + 1, terms + place,
                static_cast<size_t>(count++ - place) * sizeof *terms);
        terms[place] = {step, 0};
      }
      terms[place].most += tensor.shape[axis] - 1;
    }
  }
  // Going up in `a` meets going down in `b`.
  int tries = 100000;
  return !adds_up(terms, static_cast<int64_t>(b.end - 1 - a.begin),
                  static_cast<int64_t>(a.end - a.begin + b.end - b.begin - 2), tries);
}

CUDAOP_DETAIL_COLD void check_pair(const Call& call, const Span& a, const Span& b) {
  const Tensor& one = *a.tensor;
  const Tensor& other = *b.tensor;
  bool same = a.begin == b.begin && a.end == b.end && one.dtype.bits == other.dtype.bits;
  if (same && !(is_contiguous(one) && is_contiguous(other))) {
    const size_t bytes = 8 * static_cast<size_t>(one.ndim);
    same = one.ndim == other.ndim && one.strides != nullptr && other.strides != nullptr &&
           memcmp(one.shape, other.shape, bytes) == 0 &&
           memcmp(one.strides, other.strides, bytes) == 0;
  }
  const auto are_apart = call.overload->extras.interleaved;
  if (same || (are_apart != nullptr && are_apart(a, b))) return;
  refuse("%s and %s overlap in memory, and it changes one of them; pass a clone",
         label(call, a.slot, a.tensor).text, label(call, b.slot, b.tensor).text);
}

/// Returns false for an empty tensor.
CUDAOP_DETAIL_WARM bool find_span(const Call& call, Span& span) {
  const Tensor& tensor = *span.tensor;
  const int64_t size = tensor.dtype.bits / 8;
  int64_t bytes = size;
  bool repeats = false;
  span.begin = reinterpret_cast<uintptr_t>(tensor.data) + tensor.byte_offset;
  span.end = span.begin + static_cast<uintptr_t>(size);
  for (int axis = tensor.ndim; axis-- > 0; bytes *= tensor.shape[axis]) {
    const int64_t step = tensor.strides != nullptr ? tensor.strides[axis] * size : bytes;
    (step < 0 ? span.begin : span.end) += static_cast<uintptr_t>(step * (tensor.shape[axis] - 1));
    if (step == 0 && tensor.shape[axis] > 1) repeats = true;
  }
  if (bytes > 0 && call.op->slots[span.slot].kind != CUDAOP_KIND_IN &&
      (repeats || static_cast<uintptr_t>(bytes) > span.end - span.begin))
    refuse("several elements of %s are one place in memory; pass a clone",
           label(call, span.slot, &tensor).text);
  return bytes > 0;
}

CUDAOP_DETAIL_COLD int by_begin(const void* a, const void* b) {
  const uintptr_t one = static_cast<const Span*>(a)->begin;
  const uintptr_t other = static_cast<const Span*>(b)->begin;
  return one < other ? -1 : static_cast<int>(one > other);
}

CUDAOP_DETAIL_WARM void check_overlap(Call& call) {
  const cudaop_parameter* slots = call.op->slots;
  size_t count = 0;
  for (int slot = 0; slot < call.given; ++slot)
    count +=
        slots[slot].kind <= CUDAOP_KIND_OUT ? static_cast<size_t>(call.values[slot].integer) : 0;
  auto* const spans = static_cast<Span*>(call.arena.take(count * sizeof(Span)));
  Span* end = spans;
  for (int slot = 0; slot < call.given; ++slot) {
    for (int64_t i = 0; slots[slot].kind <= CUDAOP_KIND_OUT && i < call.values[slot].integer; ++i) {
      end->tensor = tensors_in(call.values[slot]) + i;
      end->slot = slot;
      if (find_span(call, *end)) ++end;
    }
  }
  const bool sorted = count > 8;
  if (sorted) qsort(spans, static_cast<size_t>(end - spans), sizeof(Span), by_begin);
  for (const Span* a = spans; a != end; ++a) {
    for (const Span* b = a + 1; b != end && (!sorted || b->begin < a->end); ++b) {
      if (a->begin < b->end && b->begin < a->end &&
          (slots[a->slot].kind != CUDAOP_KIND_IN || slots[b->slot].kind != CUDAOP_KIND_IN))
        check_pair(call, *a, *b);
    }
  }
}

}  // namespace cudaop::detail
#pragma GCC visibility pop
