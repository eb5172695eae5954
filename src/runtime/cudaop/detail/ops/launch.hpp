#pragma once

#include <cudaop/detail/ops/call.hpp>
#include <cudaop/detail/ops/launcher.hpp>

// A kernel op: <<<grid, block, shared, cluster=size, cooperative, dependent>>> in its signature,
// and its call.

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

enum LaunchSlot { grid_slot = most_values, block_slot, shared_slot, cluster_slot };

CUDAOP_DETAIL_COLD void compile_launch(Op& op, ShapeCompiler& in) {
  static const char* const names[] = {"the grid", "the block", "the shared memory", "the cluster"};
  int position = grid_slot;
  for (const char* at = op.launch; *at != '\0'; at += *at == ',' ? 1 : 0) {
    const char* start = at;
    for (int depth = 0; *at != '\0' && (*at != ',' || depth > 0); ++at)
      depth += *at == '(' ? 1 : *at == ')' ? -1 : 0;
    const bool is_cooperative = at - start == 11 && strncmp(start, "cooperative", 11) == 0;
    if (is_cooperative || (at - start == 9 && strncmp(start, "dependent", 9) == 0)) {
      (is_cooperative ? op.is_cooperative : op.is_dependent) = true;
      continue;
    }
    const bool is_cluster = strncmp(start, "cluster=", 8) == 0;
    const int slot = is_cluster ? cluster_slot : position++;
    if (start == at || (slot == cluster_slot) != is_cluster || op.shapes[slot] != nullptr)
      refuse("its launch cannot be read at '%s'", start);
    start += is_cluster ? 8 : 0;
    const bool is_dim3 = strncmp(start, "dim3(", 5) == 0 && at[-1] == ')' && slot != shared_slot;
    const char* shape = is_dim3 ? strndup(start + 5, static_cast<size_t>(at - start - 6))
                                : strndup(start, static_cast<size_t>(at - start));
    op.slots[slot] = {names[slot - grid_slot], shape, nullptr, "", CUDAOP_KIND_OUT, 0};
    in.slot = &op.slots[slot];
    op.shapes[slot] = compile_shape(in);
  }
  if (position <= block_slot) refuse("its launch needs a grid and a block");
}

CUDAOP_DETAIL_WARM void launch_sizes(Call& call, int slot, unsigned* sizes, int count) {
  if (call.op->shapes[slot] == nullptr) return;
  Shape shape;
  evaluate(call, slot, nullptr, 0, shape);
  for (int axis = 0; axis < count; ++axis) {
    const int64_t size = axis < shape.dim ? shape.sizes[axis] : 1;
    if (shape.dim > count || size < 0 || size > INT32_MAX) {
      refuse("%s cannot be [%s]", call.op->slots[slot].name,
             shape_words(call, shape.sizes, shape.dim).text);
    }
    sizes[axis] = static_cast<unsigned>(size);
  }
}

/// The bytes of a kernel's argument, as its parameter's type has them.
CUDAOP_DETAIL_WARM void* kernel_argument(Call& call, int slot, const Type& type) {
  cudaop_argument& value = call.values[slot];
  if (is_tiled(type)) return call.overload->extras.tiled_argument(call, slot, type.tiling);
  if (type.kind <= CUDAOP_KIND_OUT) {
    // Random is the first field of this.
    auto* layout = static_cast<Layout*>(call.arena.take(sizeof(Layout)));
    read_layout(*layout, value.integer > 0 ? tensors_in(value) : nullptr);
    return layout;
  }
  if (type.kind == CUDAOP_KIND_INTEGERS) {
    return &(*static_cast<Ints*>(call.arena.take(sizeof(Ints))) =
                 Ints(static_cast<const int64_t*>(value.items), value.integer));
  }
  if (!store_number(type.element, value.integer, value.real, value.integer))
    refuse("%s is %ld, which its type cannot hold", call.op->slots[slot].name, value.integer);
  return &value.integer;
}

CUDAOP_DETAIL_WARM void invoke_kernel(Call& call) {
  const Overload& overload = *call.overload;
  LaunchShape shape{};
  launch_sizes(call, grid_slot, shape.grid, 3);
  launch_sizes(call, block_slot, shape.block, 3);
  launch_sizes(call, shared_slot, &shape.shared, 1);
  launch_sizes(call, cluster_slot, shape.cluster, 3);
  shape.is_cooperative = call.op->is_cooperative ? 1 : 0;
  shape.is_dependent = call.op->is_dependent ? 1 : 0;
  void* arguments[most_values];
  for (int i = 0; i < overload.count; ++i)
    arguments[i] = kernel_argument(call, overload.slots[i], overload.types[i]);

  const unsigned long long context = id_of_context(current_context());
  LoadedKernel* kernel = __atomic_load_n(&overload.loaded, __ATOMIC_ACQUIRE);
  while (kernel != nullptr && kernel->context_id != context) kernel = kernel->next;
  if (kernel == nullptr) {
    kernel = loaded_kernel(overload.find_kernel(overload));
    while (!__atomic_compare_exchange_n(&overload.loaded, &kernel->next, kernel, false,
                                        __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
    }
  }
  launch(*kernel, shape, call.stream, arguments);
}

}  // namespace cudaop::detail
#pragma GCC visibility pop
