#pragma once

#include <cudaop/detail/ops/shape.hpp>

// One call of an op, whoever makes it: choosing the function, the checks, and the results.

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

CUDAOP_DETAIL_WARM bool is_contiguous(const Tensor& tensor) {
  bool in_order = true;
  uint64_t step = 1;
  for (int axis = tensor.strides != nullptr ? tensor.ndim : 0; axis-- > 0;) {
    if (tensor.shape[axis] != 1 && static_cast<uint64_t>(tensor.strides[axis]) != step)
      in_order = false;
    step *= static_cast<uint64_t>(tensor.shape[axis]);
  }
  return in_order || step == 0;
}

struct Phrase {
  char text[400];
};

CUDAOP_DETAIL_COLD Phrase device_words(cudaop_dl_device device) {
  Phrase words{"the CPU"};
  if (device.device_type != CUDAOP_DL_CPU) {
    snprintf(words.text, sizeof words.text,
             device.device_type == CUDAOP_DL_CUDA ? "cuda:%d" : "a device of another kind (%d)",
             device.device_id);
  }
  return words;
}

CUDAOP_DETAIL_COLD Phrase shape_words(const Call& call, const int64_t* sizes, int dim) {
  Phrase words{};
  for (int i = 0, at = 0; i < dim && at < 360; ++i)
    at += snprintf(words.text + at, 30, "%s%ld", i > 0 ? ", " : "",
                   calculate(call, 'n', sizes[i], 0));
  return words;
}

/// A tensor's name, as "x" or "xs[2]".
CUDAOP_DETAIL_COLD Phrase label(const Call& call, int slot, const Tensor* tensor) {
  Phrase words{};
  const cudaop_parameter& parameter = call.op->slots[slot];
  snprintf(words.text, sizeof words.text,
           (parameter.traits & CUDAOP_IS_LIST) != 0 ? "%.300s[%ld]" : "%.300s", parameter.name,
           tensor - tensors_in(call.values[slot]));
  return words;
}

struct Place {
  int slot;
  const Tensor* tensor;
};

/// The first given tensor whose elements the function does not take, if any.
CUDAOP_DETAIL_WARM Place first_misfit(const Call& call, const Overload& overload) {
  for (int slot = 0; slot < call.given; ++slot) {
    if (call.op->slots[slot].kind > CUDAOP_KIND_OUT) continue;
    const Tensor* tensor = tensors_in(call.values[slot]);
    const cudaop_dl_type wanted = overload.elements[slot];
    for (int64_t left = call.values[slot].integer; left > 0; --left, ++tensor) {
      if (tensor->dtype.code != wanted.code || tensor->dtype.bits != wanted.bits ||
          tensor->dtype.lanes != 1)
        return {slot, tensor};
    }
  }
  return {-1, nullptr};
}

[[noreturn]] CUDAOP_DETAIL_COLD void refuse_elements(const Call& call) {
  Place furthest{-1, nullptr};
  unsigned wanted = 0;
  for (int i = 0; i < call.op->function_count; ++i) {
    if (call.device.device_type != CUDAOP_DL_ANY &&
        call.device.device_type != call.op->functions[i].device_type)
      continue;
    const Place misfit = first_misfit(call, call.op->overloads[i]);
    if (misfit.slot < furthest.slot ||
        (misfit.slot == furthest.slot && misfit.tensor < furthest.tensor))
      continue;
    wanted = (misfit.tensor == furthest.tensor ? wanted : 0U) |
             1U << element_index(call.op->overloads[i].elements[misfit.slot]);
    furthest = misfit;
  }
  if (furthest.slot < 0)
    refuse("the tensors are on %s, for which it has no function", device_words(call.device).text);
  Phrase names{};
  for (int element = 0, at = 0; element < element_count; ++element) {
    if ((wanted >> element & 1U) != 0)
      at += snprintf(names.text + at, 20, "%s%s", at > 0 ? " or " : "", elements[element].name);
  }
  const char* given = elements[element_index(furthest.tensor->dtype)].name;
  refuse("%s must be %s, but is %s", label(call, furthest.slot, furthest.tensor).text, names.text,
         given != nullptr ? given : "of another type");
}

/// Finds the device and the function.
CUDAOP_DETAIL_WARM void choose_overload(Call& call) {
  const Op& op = *call.op;
  Place first{-1, nullptr};
  call.device = call.caller->device;
  for (int slot = 0; slot < call.given; ++slot) {
    if (op.slots[slot].kind > CUDAOP_KIND_OUT) continue;
    const Tensor* tensor = tensors_in(call.values[slot]);
    int64_t left = call.values[slot].integer;
    if (left == 0 && (op.slots[slot].traits & (CUDAOP_IS_OPTIONAL | CUDAOP_IS_LIST)) == 0)
      refuse("%s is missing", op.slots[slot].name);
    for (; left > 0; --left, ++tensor) {
      if (first.slot < 0) {
        first = {slot, tensor};
        call.device = tensor->device;
      } else if (tensor->device.device_type != call.device.device_type ||
                 tensor->device.device_id != call.device.device_id) {
        refuse("%s is on %s, but %s is on %s", label(call, slot, tensor).text,
               device_words(tensor->device).text, label(call, first.slot, first.tensor).text,
               device_words(call.device).text);
      }
    }
  }
  if (call.device.device_type == CUDAOP_DL_ANY && call.caller->only_plan == 0)
    call.device.device_type = CUDAOP_DL_CPU;
  for (int i = 0; i < op.function_count; ++i) {
    call.overload = op.overloads + i;
    if ((call.device.device_type != op.functions[i].device_type &&
         call.device.device_type != CUDAOP_DL_ANY) ||
        first_misfit(call, op.overloads[i]).slot >= 0)
      continue;
    if (call.overload->has_twin && call.given == op.argument_count &&
        call.caller->only_plan != CUDAOP_PLAN_SHAPES)
      refuse(
          "several of its functions take these arguments, and give results of different types\n"
          "fix: call it only as a backward, which is told the types, or make them separate ops");
    return;
  }
  refuse_elements(call);
}

[[noreturn]] CUDAOP_DETAIL_COLD void refuse_shape(const Call& call, int slot, const Tensor& tensor,
                                                  const Shape* wanted) {
  refuse("%s must have the shape [%s]%s%s%s, but has [%s]", label(call, slot, &tensor).text,
         call.op->slots[slot].shape, wanted != nullptr ? ", which is [" : "",
         shape_words(call, wanted != nullptr ? wanted->sizes : nullptr,
                     wanted != nullptr ? wanted->dim : 0)
             .text,
         wanted != nullptr ? "]" : "", shape_words(call, tensor.shape, tensor.ndim).text);
}

CUDAOP_DETAIL_WARM void check_shape(Call& call, int slot, const Tensor& tensor) {
  if (call.op->shapes[slot] == nullptr) return;
  Shape shape;
  if (!evaluate(call, slot, &tensor, 0, shape)) refuse_shape(call, slot, tensor, nullptr);
  bool same = shape.dim == tensor.ndim;
  for (int axis = 0; same && axis < shape.dim; ++axis)
    same = shape.sizes[axis] == tensor.shape[axis] ||
           calculate(call, '=', shape.sizes[axis], tensor.shape[axis]) != 0;
  if (!same) refuse_shape(call, slot, tensor, &shape);
}

CUDAOP_DETAIL_WARM void check_layout(Call& call, int slot, const Tensor& tensor) {
  if ((call.overload->traits[slot] & CUDAOP_IS_STRIDED) == 0 && !is_contiguous(tensor)) {
    const Phrase name = label(call, slot, &tensor);
    if (call.op->slots[slot].kind != CUDAOP_KIND_IN)
      refuse("%s must be contiguous, unless the op declares it Strided", name.text);
    refuse("%s must be contiguous; pass %s.contiguous(), or ascontiguousarray(%s)", name.text,
           name.text, name.text);
  }
  check_shape(call, slot, tensor);
}

/// Slot -1 is scratch space.
CUDAOP_DETAIL_WARM void allocate(Call& call, int slot, const Shape& shape, Tensor& tensor) {
  const char* name = slot < 0 ? "scratch space" : call.op->slots[slot].name;
  auto* sizes = static_cast<int64_t*>(call.arena.take(8 * static_cast<size_t>(shape.dim)));
  for (int axis = 0; axis < shape.dim; ++axis) {
    sizes[axis] = shape.sizes[axis];
    if (sizes[axis] < 0)
      refuse("%s would have the shape [%s]", name, shape_words(call, shape.sizes, shape.dim).text);
  }
  // Scratch space is made of bytes, which DLPack calls uint8.
  const cudaop_dl_type type = slot < 0 ? cudaop_dl_type{1, 8, 1} : call.overload->elements[slot];
  tensor = {nullptr, call.device, shape.dim, type, sizes, nullptr, 0};
  if (call.caller->allocate == nullptr) refuse("it needs %s, but has no allocator", name);
  if (call.caller->allocate(call.caller->user, slot, &tensor) != 0) {
    refuse("out of memory on %s for %s of the shape [%s]", device_words(call.device).text, name,
           shape_words(call, sizes, shape.dim).text);
  }
}

CUDAOP_DETAIL_WARM void* allocate_scratch(Call& call, int64_t bytes) {
  Shape shape;
  shape.dim = 1;
  shape.sizes[0] = bytes;
  Tensor memory;
  allocate(call, -1, shape, memory);
  return memory.data;
}

CUDAOP_DETAIL_WARM void allocate_result(Call& call, int slot, int64_t unknown) {
  Shape shape;
  evaluate(call, slot, nullptr, unknown, shape);
  auto* tensor = static_cast<Tensor*>(call.arena.take(sizeof(Tensor)));
  allocate(call, slot, shape, *tensor);
  call.values[slot] = {tensor, 1, 0};
}

/// Gives the '?' of a result its size, or in a plan a symbol.
CUDAOP_DETAIL_COLD void allocate_dynamic(Call& call, int slot, int64_t size) {
  const char* name = call.op->slots[slot].name;
  if (call.values[slot].integer != 0) refuse("%s is already allocated", name);
  const Step* step = call.op->shapes[slot];
  while (step->sign != '?') ++step;
  const bool is_bound = step->value >= 0 && (call.bound >> step->value & 1U) != 0;
  if (call.caller->only_plan != 0) {
    if (call.caller->arithmetic == nullptr) refuse("the size of %s depends on the data", name);
    size = is_bound ? call.symbols[step->value] : calculate(call, '?', 0, 0);
  }
  if (is_bound && size != call.symbols[step->value])
    refuse("%s got the size %ld, but an earlier result %ld", name, size, call.symbols[step->value]);
  if (step->value >= 0) {
    call.symbols[step->value] = size;
    call.bound |= 1ULL << step->value;
  }
  allocate_result(call, slot, size);
}

/// Lists that have a shape go in step: each round binds the names of one item of each.
CUDAOP_DETAIL_WARM void check_lists(Call& call) {
  const Op& op = *call.op;
  int first = -1;
  int64_t length = 0;
  for (int slot = 0; slot < op.parameter_count; ++slot) {
    cudaop_argument& value = call.values[slot];
    if ((op.slots[slot].traits & CUDAOP_IS_LIST) == 0) continue;
    if (op.shapes[slot] == nullptr) {
      for (int64_t i = 0; i < value.integer; ++i) check_layout(call, slot, tensors_in(value)[i]);
    } else if (slot >= call.given) {
      value = {call.arena.take(static_cast<size_t>(length) * sizeof(Tensor)), length, 0};
    } else if (first < 0) {
      length = call.values[first = slot].integer;
    } else if (value.integer != length) {
      refuse("%s has %ld tensors, but %s has %ld", op.slots[slot].name, value.integer,
             op.slots[first].name, length);
    }
  }
  const uint64_t bound = call.bound;
  const int64_t rest_size = call.rest_size;
  for (int64_t i = 0; i < length; ++i, call.bound = bound, call.rest_size = rest_size) {
    for (int slot = first; slot < op.parameter_count; ++slot) {
      if ((op.slots[slot].traits & CUDAOP_IS_LIST) == 0 || op.shapes[slot] == nullptr) continue;
      const Tensor& item = tensors_in(call.values[slot])[i];
      Shape shape;
      if (slot < call.given)
        check_layout(call, slot, item);
      else if (evaluate(call, slot, nullptr, 0, shape))
        allocate(call, slot, shape, const_cast<Tensor&>(item));
    }
  }
}

CUDAOP_DETAIL_WARM void check_and_allocate(Call& call) {
  const Op& op = *call.op;
  call.bound = 0;
  call.rest_size = -1;
  for (int slot = 0; slot < op.parameter_count; ++slot) {
    const uint32_t traits = op.slots[slot].traits;
    if (slot >= call.given) call.values[slot].integer = 0;
    if (op.slots[slot].kind > CUDAOP_KIND_OUT || (traits & CUDAOP_IS_LIST) != 0) continue;
    if (slot < call.given) {
      if (call.values[slot].integer > 0) check_layout(call, slot, *tensors_in(call.values[slot]));
    } else if ((traits & CUDAOP_IS_DYNAMIC) == 0) {
      allocate_result(call, slot, 0);
    } else if (call.caller->only_plan != 0) {
      call.overload->extras.allocate_dynamic(call, slot, 0);
    }
  }
  if (call.overload->extras.check_lists != nullptr) call.overload->extras.check_lists(call);
}

/// Makes the tensors' GPU current. Returns the one to go back to, or -1.
CUDAOP_DETAIL_WARM int enter_gpu(Call& call) {
  const cudaop_caller& caller = *call.caller;
  const int wanted = call.device.device_id;
  int current = wanted;
  call.overload->get_device(&current);
  if (caller.enter != nullptr) {
    if (caller.enter(caller.user, wanted, current == wanted ? 1 : 0, &call.stream) != 0)
      refuse("the framework cannot use cuda:%d through CUDA; with ROCm, pass tensors on the CPU",
             wanted);
    if (current != wanted) call.overload->get_device(&current);
  }
  if (current == wanted) return -1;
  if (const int status = call.overload->set_device(wanted); status != 0)
    refuse("cannot use cuda:%d: CUDA error %d", wanted, status);
  return current;
}

CUDAOP_DETAIL_WARM void zero_results(Call& call) {
  for (int slot = call.op->argument_count; slot < call.op->parameter_count; ++slot) {
    if ((call.overload->traits[slot] & CUDAOP_IS_ZEROED) == 0) continue;
    for (int64_t item = 0; item < call.values[slot].integer; ++item) {
      const Tensor& tensor = tensors_in(call.values[slot])[item];
      size_t bytes = tensor.dtype.bits / 8U;
      for (int axis = 0; axis < tensor.ndim; ++axis)
        bytes *= static_cast<size_t>(tensor.shape[axis]);
      if (bytes == 0) continue;
      void* data = static_cast<char*>(tensor.data) + tensor.byte_offset;
      if (call.device.device_type == CUDAOP_DL_CPU)
        memset(data, 0, bytes);
      else if (const int status = call.overload->extras.zero_on_gpu(data, bytes, call.stream))
        refuse("cannot clear %s: CUDA error %d", call.op->slots[slot].name, status);
    }
  }
}

CUDAOP_DETAIL_WARM void run(Call& call) {
  const Overload& overload = *call.overload;
  if (overload.extras.check_overlap != nullptr) overload.extras.check_overlap(call);
  if (overload.extras.zero_results != nullptr) overload.extras.zero_results(call);
  overload.invoke(call);
  if (const char* error = overload.launch_error != nullptr ? overload.launch_error() : nullptr)
    refuse("CUDA error: %s", error);
  for (int slot = call.given; slot < call.op->parameter_count; ++slot) {
    if ((overload.traits[slot] & CUDAOP_IS_DYNAMIC) != 0 && call.values[slot].integer == 0)
      refuse("its function did not allocate %s", call.op->slots[slot].name);
  }
}

CUDAOP_DETAIL_WARM const char* call_op(const cudaop_op* op, const cudaop_argument* values,
                                       size_t count, const cudaop_caller* caller) {
  if (op->problem != nullptr) return op->problem;
  static constexpr cudaop_caller nobody{};
  Call call;
  call.op = static_cast<const Op*>(op);
  call.caller = caller != nullptr ? caller : &nobody;
  call.stream = call.caller->stream;
  call.given = static_cast<int>(count);
  bool on_gpu = false;
  int gpu_before = -1;
  const char* error = nullptr;
  try {
    if (count != static_cast<size_t>(op->argument_count) &&
        count != static_cast<size_t>(op->parameter_count))
      refuse("it takes %d values, not %zu", op->parameter_count, count);
    for (size_t slot = 0; slot < count; ++slot) call.values[slot] = values[slot];
    choose_overload(call);
    if (call.op->choose_by_condition != nullptr) call.op->choose_by_condition(call);
    on_gpu = call.overload->launch_error != nullptr && call.caller->only_plan == 0;
    if (on_gpu) gpu_before = enter_gpu(call);
    check_and_allocate(call);
    if (call.caller->only_plan == 0) run(call);
  } catch (...) {
    if (on_gpu) call.overload->launch_error();  // It must not be blamed on the next call.
    error = current_error(op->name);
  }
  if (gpu_before >= 0) call.overload->set_device(gpu_before);
  return error;
}

}  // namespace cudaop::detail
#pragma GCC visibility pop
