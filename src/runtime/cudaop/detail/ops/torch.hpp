#pragma once

#include <cudaop/detail/ops/torch_caller.hpp>

// Being called by torch's dispatcher. It hands over a stack whose tensors, lists and optionals are
// then ours to free, and takes over the results that are left there.

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

template <typename T>
__attribute__((always_inline)) inline T* pointer_in(uint64_t value) {
  return reinterpret_cast<T*>(value);  // NOLINT(performance-no-int-to-ptr)
}

/// Takes over a list or a string. For now, the items of a list of tensors are their handles.
CUDAOP_DETAIL_COLD void take_sequence(TorchCall& call, const cudaop_parameter& parameter,
                                      uint64_t given, cudaop_argument& value) {
  size_t count = 0;
  if (parameter.kind == CUDAOP_KIND_STRING) {
    const char* text = nullptr;
    libtorch.torch_string_length(pointer_in<StringOpaque>(given), &count);
    libtorch.torch_string_c_str(pointer_in<StringOpaque>(given), &text);
    value.items = memcpy(call.arena.take(count), text, count);
    libtorch.torch_delete_string(pointer_in<StringOpaque>(given));
  } else {
    libtorch.torch_list_size(pointer_in<StableListOpaque>(given), &count);
    auto* items = static_cast<uint64_t*>(call.arena.take(8 * count));
    for (size_t i = 0; i < count; ++i) {
      libtorch.torch_list_get_item(pointer_in<StableListOpaque>(given), i, items + i);
      if (parameter.kind <= CUDAOP_KIND_OUT) hold(call, pointer_in<AtenTensorOpaque>(items[i]), -1);
    }
    value.items = items;
    libtorch.torch_delete_list(pointer_in<StableListOpaque>(given));
  }
  value.integer = static_cast<int64_t>(count);
}

/// Hands over a list of results.
CUDAOP_DETAIL_COLD uint64_t give_list(TorchCall& call, int slot) {
  size_t count = 0;
  for (auto* held = call.held; held != nullptr; held = held->next) count += held->slot == slot;
  auto* const items = static_cast<uint64_t*>(call.arena.take(8 * count));
  uint64_t* item = items + count;
  for (auto* held = call.held; held != nullptr; held = held->next) {
    if (held->slot != slot) continue;
    *--item = reinterpret_cast<uint64_t>(held->handle);
    held->handle = nullptr;
  }
  StableListOpaque* list = nullptr;
  libtorch.torch_new_list_reserve_size(count, &list);
  for (size_t i = 0; i < count; ++i) libtorch.torch_list_push_back(list, items[i]);
  return reinterpret_cast<uint64_t>(list);
}

/// Comes before all that can fail, so that everything is freed.
CUDAOP_DETAIL_WARM void take_over(TorchCall& call, const Op& op, uint64_t* stack) {
  for (int slot = 0; slot < op.argument_count; ++slot) {
    const cudaop_parameter& parameter = op.slots[slot];
    cudaop_argument& value = call.values[slot];
    uint64_t& given = stack[slot];
    if (parameter.kind >= CUDAOP_KIND_INTEGERS || (parameter.traits & CUDAOP_IS_LIST) != 0) {
      op.overloads[0].extras.take_sequence(call, parameter, given, value);
    } else if (parameter.kind > CUDAOP_KIND_OUT) {
      value.integer = static_cast<int64_t>(parameter.kind == CUDAOP_KIND_FLAG ? given & 1U : given);
      memcpy(&value.real, &given, sizeof given);
    } else {
      if ((parameter.traits & (CUDAOP_IS_OPTIONAL | CUDAOP_IS_RANDOM)) != 0 && given != 0) {
        auto* box = pointer_in<uint64_t>(given);
        given = *box;
        // The program's operator delete need not be the one that goes with torch's new.
        if (libtorch.torch_delete_stable_ivalue != nullptr) {
          libtorch.torch_delete_stable_ivalue(box);
        } else {
          delete box;
        }
      }
      bool defined = false;
      if (given != 0) {
        hold(call, pointer_in<AtenTensorOpaque>(given), -1);
        libtorch.aoti_torch_is_defined(call.held->handle, &defined);
      }
      value = {&given, defined ? 1 : 0, 0};
    }
  }
}

/// Replaces the handles among the values with the tensors.
CUDAOP_DETAIL_WARM void read_tensors(TorchCall& call, const Op& op) {
  for (int slot = 0; slot < op.argument_count; ++slot) {
    if (op.slots[slot].kind > CUDAOP_KIND_OUT) continue;
    cudaop_argument& value = call.values[slot];
    const auto count = static_cast<size_t>(value.integer);
    auto* tensors = static_cast<Tensor*>(call.arena.take(count * sizeof(Tensor)));
    for (size_t i = 0; i < count; ++i) {
      auto* handle = pointer_in<AtenTensorOpaque>(static_cast<const uint64_t*>(value.items)[i]);
      if (!read_tensor(handle, tensors[i]))
        refuse("%s: %s must be a dense tensor on the CPU or a CUDA device", op.name,
               op.slots[slot].name);
      if ((op.slots[slot].traits & CUDAOP_IS_COPIED) != 0)
        op.overloads[0].extras.copy_tensor(call, handle, tensors[i]);
    }
    value.items = tensors;
  }
}

/// torch's C interface cannot ask that. But a view of the tensor is no leaf exactly if it does.
CUDAOP_DETAIL_COLD bool requires_grad(AtenTensorOpaque* tensor) {
  libtorch.aoti_torch_new_tensor_handle(tensor, &tensor);
  auto stack = reinterpret_cast<uint64_t>(tensor);
  return libtorch.aoti_torch_call_dispatcher("aten::alias", "", &stack) != 0 ||
         libtorch.aoti_torch_call_dispatcher("aten::is_leaf", "", &stack) != 0 || (stack & 1U) == 0;
}

/// Where autograd does not know an op, it would drop the gradient with no more than a warning.
CUDAOP_DETAIL_COLD void refuse_gradients(const TorchCall& call, const Op& op) {
  for (const cudaop_note* note = all_notes; note != nullptr; note = note->next) {
    if (note->topic == CUDAOP_NOTE_NO_GRADIENT && *note->value == '\0' &&
        strcmp(note->op, op.name) == 0)
      return;
  }
  bool writes_inexact = false;
  for (int i = 0; i < op.function_count; ++i) {
    for (int slot = 0; slot < op.parameter_count; ++slot) {
      const int code = op.overloads[i].elements[slot].code;
      const int kind = op.slots[slot].kind;
      if ((kind == CUDAOP_KIND_IN_OUT || kind == CUDAOP_KIND_OUT) && code > 1 && code != 6)
        writes_inexact = true;
    }
  }
  for (auto* held = call.held; writes_inexact && held != nullptr; held = held->next) {
    bool defined = false;
    libtorch.aoti_torch_is_defined(held->handle, &defined);
    if (defined && requires_grad(held->handle))
      refuse(
          "%s: an argument requires grad, but without Python the op has no autograd\nfix: call it "
          "under torch::NoGradGuard or c10::InferenceMode",
          op.name);
  }
}

CUDAOP_DETAIL_WARM void call_from_torch(const Op& op, uint64_t* stack, uint64_t count) {
  TorchCall call;
  take_over(call, op, stack);
  if (libtorch.lacks_autograd && libtorch.aoti_torch_grad_mode_is_enabled())
    refuse_gradients(call, op);
  if (count > static_cast<uint64_t>(op.argument_count)) {
    Tensor like;
    hold(call, pointer_in<AtenTensorOpaque>(stack[count - 1]), -1);
    if (!read_tensor(call.held->handle, like)) refuse("%s: it runs on the CPU or CUDA", op.name);
    call.caller.device = like.device;
  }
  read_tensors(call, op);
  if (const char* error =
          call_op(&op, call.values, static_cast<size_t>(op.argument_count), &call.caller))
    refuse("%s", error);
  for (int slot = op.argument_count; slot < op.parameter_count; ++slot) {
    uint64_t& result = stack[slot - op.argument_count];
    if ((op.slots[slot].traits & CUDAOP_IS_LIST) != 0) {
      result = op.overloads[0].extras.give_list(call, slot);
      continue;
    }
    TorchCall::Held* held = call.held;
    while (held->slot != slot) held = held->next;
    result = reinterpret_cast<uint64_t>(held->handle);
    held->handle = nullptr;
  }
}

constexpr const char* torch_too_old = "this op needs torch 2.9 or later";

/// For a C++ program with libtorch. Returns the problem, if any.
CUDAOP_DETAIL_COLD const char* register_without_python(const Op& op) {
  if (libtorch.state == Torch::State::too_old) return torch_too_old;
  if (op.problem != nullptr) return op.problem;
  if (op.overloads[0].extras.take_sequence != nullptr && libtorch.torch_list_size == nullptr)
    return "without Python, lists and strings need torch 2.10 or later";
  libtorch.lacks_autograd = true;
  const char* space = strndup(op.name, strcspn(op.name, ":"));
  TorchLibraryOpaque* library = nullptr;
  const bool refused =
      libtorch.aoti_torch_library_init_fragment(space, op.name, 0, &library) != 0 ||
      libtorch.aoti_torch_library_def(library, op.schema) != 0 ||
      libtorch.aoti_torch_library_init_impl(space, "CompositeExplicitAutograd", op.name, 0,
                                            &library) != 0 ||
      libtorch.aoti_torch_library_impl(library, op.name, op.torch_kernel) != 0;
  return refused ? "torch refuses its schema" : nullptr;
}

}  // namespace cudaop::detail
#pragma GCC visibility pop
