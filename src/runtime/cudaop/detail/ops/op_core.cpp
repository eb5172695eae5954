// The core of portable ops as a file of its own. See core.hpp.
#undef CUDAOP_DETAIL_CORE_APART
#ifndef __clang__
#define CUDAOP_DETAIL_WARM __attribute__((optimize("O1"))) inline
#endif
#include <cudaop/detail/ops/hide_macros.h>

#include <cudaop/detail/ops/core.hpp>

namespace cudaop::detail {
namespace {

template <auto... functions>
struct Emitted {
  __attribute__((used)) static inline void (*addresses[])() = {
      reinterpret_cast<void (*)()>(functions)...};
};

template struct Emitted<register_op, register_note, link_backward, call_from_torch,
                        allocate_scratch, check_lists, allocate_dynamic, check_overlap, interleaved,
                        invoke_kernel, compile_launch, compile_conditions, zero_results,
                        take_sequence, give_list, copy_tensor>;

}  // namespace
}  // namespace cudaop::detail
