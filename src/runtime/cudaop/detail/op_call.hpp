#pragma once

#include <cudaop/detail/op_signature.hpp>

// One call of an op, whoever makes it: checking the arguments, and working out the results' shapes.

// For code that runs in every call. The higher levels would cost build time and gain nothing here.
#ifdef __clang__
#define CUDAOP_DETAIL_WARM inline
#else
#define CUDAOP_DETAIL_WARM __attribute__((optimize("Og"))) inline
#endif

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

constexpr int most_dimensions = 64;

struct Shape {
  int64_t dim;
  int64_t sizes[most_dimensions];
};

/// The caller fills in the first group, and leaves the rest uninitialised, which is quicker.
struct Call {
  const Op* op;
  cudaop_value* values;
  void* (*allocate_scratch)(Call&, int64_t bytes);
  void* stream;

  const Overload* overload;
  int32_t device;
  /// What the names in the shapes stand for, and "...". Its size is -1 until a tensor has shown it.
  struct {
    const char* name;
    size_t length;
    int64_t value;
  } symbols[most_dimensions];
  int symbol_count;
  const int64_t* rest;
  int64_t rest_size;
};

CUDAOP_DETAIL_WARM int64_t elements_from(const cudaop_tensor& tensor, int64_t axis) {
  int64_t count = 1;
  for (; axis < tensor.dim; ++axis) count *= tensor.sizes[axis];
  return count;
}

CUDAOP_DETAIL_WARM bool is_given_tensor(const Call& call, int slot) {
  return call.op->type(slot).kind <= Kind::out && call.values[slot].tensor.dim >= 0;
}

struct Phrase {
  char text[400];
};

CUDAOP_DETAIL_COLD Phrase device_words(int32_t device) {
  Phrase words{"the CPU"};
  if (device != CUDAOP_CPU) snprintf(words.text, sizeof words.text, "cuda:%d", device);
  return words;
}

CUDAOP_DETAIL_COLD Phrase shape_words(const int64_t* sizes, int64_t dim) {
  Phrase words{};
  size_t at = 0;
  for (int64_t i = 0; i < dim && at < 360; ++i)
    at += static_cast<size_t>(snprintf(words.text + at, 30, "%s%ld", i > 0 ? ", " : "", sizes[i]));
  return words;
}

/// The first of the slots below `end` whose elements the overload does not take, or `end`.
CUDAOP_DETAIL_WARM int first_misfit(const Call& call, const Overload& overload, int end) {
  int slot = 0;
  while (slot < end && (!is_given_tensor(call, slot) ||
                        call.values[slot].tensor.element == overload.slot_types[slot]->element))
    ++slot;
  return slot;
}

[[noreturn]] CUDAOP_DETAIL_COLD void refuse_elements(const Call& call, int end) {
  int slot = -1;
  unsigned wanted = 0;
  for (int i = 0; i < call.op->overload_count; ++i) {
    const Overload& overload = call.op->overloads[i];
    const int misfit = first_misfit(call, overload, end);
    if ((overload.launch_error == nullptr) != (call.device == CUDAOP_CPU) || misfit < slot)
      continue;
    wanted = (misfit == slot ? wanted : 0U) | 1U << overload.slot_types[misfit]->element;
    slot = misfit;
  }
  if (slot < 0)
    fail("the tensors are on %s, for which it has no function", device_words(call.device).text);
  Phrase names{};
  for (unsigned element = 0; element < CUDAOP_OTHER_ELEMENT; ++element) {
    const size_t at = strlen(names.text);
    if ((wanted >> element & 1U) != 0)
      snprintf(names.text + at, 20, "%s%s", at > 0 ? " or " : "", element_names[element]);
  }
  const auto given = static_cast<unsigned>(call.values[slot].tensor.element);
  fail("%s must be %s, but is %s", call.op->slots[slot].name, names.text,
       element_names[given < CUDAOP_OTHER_ELEMENT ? given : unsigned{CUDAOP_OTHER_ELEMENT}]);
}

/// Finds the device and the function, by the tensors in the slots below `end`.
CUDAOP_DETAIL_WARM void choose_overload(Call& call, int end) {
  const Op& op = *call.op;
  int first = -1;
  call.device = CUDAOP_CPU;
  for (int slot = 0; slot < end; ++slot) {
    if (op.type(slot).kind > Kind::out) continue;
    const cudaop_tensor& tensor = call.values[slot].tensor;
    if (tensor.dim < 0 && !op.type(slot).optional) fail("%s is missing", op.slots[slot].name);
    if (tensor.dim < 0) continue;
    if (first < 0) call.device = call.values[first = slot].tensor.device;
    if (tensor.device != call.device) {
      fail("%s is on %s, but %s is on %s", op.slots[slot].name, device_words(tensor.device).text,
           op.slots[first].name, device_words(call.device).text);
    }
  }
  for (call.overload = op.overloads; call.overload != op.overloads + op.overload_count;
       ++call.overload) {
    if ((call.overload->launch_error == nullptr) == (call.device == CUDAOP_CPU) &&
        first_misfit(call, *call.overload, end) == end)
      return;
  }
  refuse_elements(call, end);
}

CUDAOP_DETAIL_WARM size_t name_length(const char* at) {
  size_t length = 0;
  while (at[length] == '_' || (at[length] >= '0' && at[length] <= '9') ||
         ((at[length] | 32) >= 'a' && (at[length] | 32) <= 'z'))
    ++length;
  return length;
}

/// The argument of this name and kind, if there is one.
CUDAOP_DETAIL_WARM const cudaop_value* argument_named(const Call& call, const char* name,
                                                      size_t length, Kind kind) {
  for (int slot = 0; slot < call.op->arguments; ++slot) {
    const char* other = call.op->slots[slot].name;
    if (call.op->type(slot).kind == kind && strncmp(other, name, length) == 0 &&
        other[length] == '\0')
      return &call.values[slot];
  }
  return nullptr;
}

CUDAOP_DETAIL_WARM const int64_t* value_of_name(const Call& call, const char* name, size_t length) {
  for (int i = 0; i < call.symbol_count; ++i) {
    if (call.symbols[i].length == length && memcmp(call.symbols[i].name, name, length) == 0)
      return &call.symbols[i].value;
  }
  const cudaop_value* argument = argument_named(call, name, length, Kind::integer);
  return argument != nullptr ? &argument->integer : nullptr;
}

/// Reads a sum (level 0), a product (1) or one operand (2). Division rounds down, as Python's does.
CUDAOP_DETAIL_WARM int64_t evaluate(const Call& call, const char*& at,
                                    int level = 0) {  // NOLINT(misc-no-recursion)
  if (level < 2) {
    int64_t value = evaluate(call, at, level + 1);
    while (*at == "+*"[level] || *at == "-/"[level]) {
      const char sign = *at++;
      const int64_t other = evaluate(call, at, level + 1);
      if (sign == '/' && other <= 0) fail("a shape is divided by %ld", other);
      if (sign == '/') value = value / other - (value % other < 0 ? 1 : 0);
      if ((sign == '+' && __builtin_add_overflow(value, other, &value)) ||
          (sign == '-' && __builtin_sub_overflow(value, other, &value)) ||
          (sign == '*' && __builtin_mul_overflow(value, other, &value))) {
        fail("a shape is too large");
      }
    }
    return value;
  }
  if (*at == '(') {
    const int64_t value = evaluate(call, ++at);
    if (*at != ')') fail("a shape lacks a ')'");
    ++at;
    return value;
  }
  const char* name = at;
  at += name_length(at);
  if (*name >= '0' && *name <= '9') return strtoll(name, nullptr, 10);
  const int64_t* value = value_of_name(call, name, static_cast<size_t>(at - name));
  if (value == nullptr) fail("no earlier argument gives the size at '%s'", name);
  return *value;
}

CUDAOP_DETAIL_WARM void extend(Shape& shape, const int64_t* sizes, int64_t count) {
  if (shape.dim + count > most_dimensions)
    fail("a shape has more than %d dimensions", most_dimensions);
  for (int64_t i = 0; i < count; ++i) shape.sizes[shape.dim++] = sizes[i];
}

/// Works out the shape that the signature gives a slot. With `tensor`, names that have no value yet
/// take theirs from it.
CUDAOP_DETAIL_WARM void expected_shape(Call& call, int slot, const cudaop_tensor* tensor,
                                       Shape& shape) {
  shape.dim = 0;
  for (const char* at = call.op->slots[slot].shape; *at != '\0'; at += *at == ',' ? 1 : 0) {
    const size_t length = name_length(at);
    const bool is_name = length > 0 && *at > '9' && (at[length] == ',' || at[length] == '\0');
    if (strncmp(at, "...", 3) == 0) {
      at += 3;
      if (call.rest_size < 0) {
        if (tensor == nullptr) fail("no argument gives the '...' of %s", call.op->slots[slot].name);
        call.rest = tensor->sizes + shape.dim;
        call.rest_size = tensor->dim > shape.dim ? tensor->dim - shape.dim : 0;
        for (const char* c = at; *c != '\0'; ++c)
          call.rest_size -= *c == ',' && call.rest_size > 0 ? 1 : 0;
      }
      extend(shape, call.rest, call.rest_size);
    } else if (const cudaop_value* list =
                   is_name ? argument_named(call, at, length, Kind::list) : nullptr) {
      at += length;
      extend(shape, list->list, list->integer);
    } else {
      if (is_name && tensor != nullptr && call.symbol_count < most_dimensions &&
          value_of_name(call, at, length) == nullptr) {
        if (shape.dim >= tensor->dim)
          fail("%s must have the shape [%s], but has [%s]", call.op->slots[slot].name,
               call.op->slots[slot].shape, shape_words(tensor->sizes, tensor->dim).text);
        call.symbols[call.symbol_count++] = {at, length, tensor->sizes[shape.dim]};
      }
      const int64_t size = evaluate(call, at);
      extend(shape, &size, 1);
    }
    if (*at != ',' && *at != '\0')
      fail("the shape of %s cannot be read at '%s'", call.op->slots[slot].name, at);
  }
}

CUDAOP_DETAIL_WARM void check_layout(Call& call, int slot) {
  const cudaop_tensor& tensor = call.values[slot].tensor;
  const Slot& named = call.op->slots[slot];
  int64_t step = 1;
  for (int64_t axis =
           tensor.strides != nullptr && !call.overload->slot_types[slot]->strided ? tensor.dim : 0;
       axis-- > 0; step *= tensor.sizes[axis]) {
    if (tensor.sizes[axis] != 1 && tensor.strides[axis] != step && elements_from(tensor, 0) > 0)
      fail("%s must be contiguous; pass %s.contiguous()", named.name, named.name);
  }
  if (named.shape == nullptr) return;
  Shape shape;
  expected_shape(call, slot, &tensor, shape);
  bool same = shape.dim == tensor.dim;
  for (int64_t axis = 0; same && axis < shape.dim; ++axis)
    same = shape.sizes[axis] == tensor.sizes[axis];
  if (same) return;
  fail("%s must have the shape [%s], which is [%s], but has [%s]", named.name, named.shape,
       shape_words(shape.sizes, shape.dim).text, shape_words(tensor.sizes, tensor.dim).text);
}

/// Checks the tensors in the slots below `end`, and chooses the function.
CUDAOP_DETAIL_WARM void prepare(Call& call, int end) {
  choose_overload(call, end);
  call.symbol_count = 0;
  call.rest_size = -1;
  for (int slot = 0; slot < end; ++slot) {
    if (is_given_tensor(call, slot)) check_layout(call, slot);
  }
}

/// The current GPU if the call is for another, else CUDAOP_CPU.
CUDAOP_DETAIL_WARM int device_to_leave(const Call& call) {
  int current = call.device;
  if (call.device != CUDAOP_CPU) call.overload->get_device(&current);
  return current == call.device ? CUDAOP_CPU : current;
}

CUDAOP_DETAIL_WARM void run(Call& call) {
  const auto launch_error = call.overload->launch_error;
  try {
    call.overload->invoke(call);
  } catch (...) {
    if (launch_error != nullptr) launch_error();  // It must not be blamed on the next call.
    throw;
  }
  if (const char* error = launch_error != nullptr ? launch_error() : nullptr)
    fail("CUDA error: %s", error);
}

/// Within a handler: what was thrown, after the op's name.
CUDAOP_DETAIL_COLD OpError current_error(const Op& op) {
  OpError named;
  try {
    throw;
  } catch (const std::exception& error) {
    snprintf(named.text, sizeof named.text, "%s: %s", op.name, error.what());
  } catch (...) {
    snprintf(named.text, sizeof named.text, "%s: it threw something that is no std::exception",
             op.name);
  }
  return named;
}

}  // namespace cudaop::detail
#pragma GCC visibility pop
