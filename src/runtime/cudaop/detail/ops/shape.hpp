#pragma once

#include <dlfcn.h>

#include <cudaop/detail/ops/description.hpp>

// The shape language. A shape is compiled to steps when the op is registered:
//   c  push a number          i  push an integer argument    + - * /  arithmetic
//   s  push a name's size     b  the same, after giving it the tensor's size if it has none
//   n  push numel(argument)   d  push ndim(argument)         ?  push a size that the data gives
//   ,  pop one axis           .  the axes of "..."           l  the axes in a list of integers
//   e  push sizeof(argument)  <  the smaller of two          >  the larger of two
//   m  push sm_count

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

constexpr const char* name_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
constexpr int most_nesting = 30;

/// The slot of the parameter with this name among those from `first` below `end`, or -1.
CUDAOP_DETAIL_COLD int slot_named(const cudaop_op& op, const char* name, size_t length, int first,
                                  int end) {
  for (int slot = first; slot < end; ++slot) {
    const char* other = op.parameters[slot].name;
    if (strncmp(other, name, length) == 0 && other[length] == '\0') return slot;
  }
  return -1;
}

struct ShapeCompiler {
  const Op* op;
  const char* names[most_dimensions];
  int name_count;
  /// The names, and "...", to which the arguments so far give a size.
  uint64_t known;
  bool has_rest;
  const cudaop_parameter* slot;
  const char* at;
  Step* next;
};

/// The number of the name that stands at the compiler's place.
CUDAOP_DETAIL_COLD int take_symbol(ShapeCompiler& in, size_t length) {
  int symbol = 0;
  while (symbol < in.name_count && (strncmp(in.names[symbol], in.at, length) != 0 ||
                                    strspn(in.names[symbol] + length, name_characters) != 0))
    ++symbol;
  if (symbol == most_dimensions) refuse("its shapes have more than %d names", most_dimensions);
  if (symbol == in.name_count) in.names[in.name_count++] = in.at;
  in.at += length;
  return symbol;
}

/// Compiles a sum (level 0), a product (1) or one operand (2).
CUDAOP_DETAIL_COLD void compile_size(ShapeCompiler& in, int depth,  // NOLINT(misc-no-recursion)
                                     int level) {
  if (level < 2) {
    compile_size(in, depth, level + 1);
    while (*in.at == "+*"[level] || *in.at == "-/"[level]) {
      const char sign = *in.at++;
      compile_size(in, depth, level + 1);
      *in.next++ = {sign, 0};
    }
    return;
  }
  const char* const name = in.at;
  const size_t length = strspn(name, name_characters);
  const int argument = slot_named(*in.op, name, length, 0, in.op->argument_count);
  if (*name == '(' && depth < most_nesting) {
    ++in.at;
    compile_size(in, depth + 1, 0);
    if (*in.at != ')') refuse("the shape of %s lacks a ')'", in.slot->name);
    ++in.at;
  } else if (length == 0) {
    refuse("the shape of %s cannot be read at '%s'", in.slot->name, name);
  } else if (*name <= '9') {
    *in.next++ = {'c', strtoll(name, const_cast<char**>(&in.at), 10)};
  } else if ((strncmp(name, "min(", 4) == 0 || strncmp(name, "max(", 4) == 0) &&
             depth < most_nesting) {
    in.at += 4;
    for (const char* end = ",)"; *end != '\0'; ++end, ++in.at) {
      compile_size(in, depth + 2, 0);
      if (*in.at != *end) refuse("in the shape of %s, min and max take two sizes", in.slot->name);
    }
    *in.next++ = {name[1] == 'i' ? '<' : '>', 0};
  } else if (strncmp(name, "numel(", 6) == 0 || strncmp(name, "ndim(", 5) == 0 ||
             strncmp(name, "sizeof(", 7) == 0) {
    in.at += length + 1;
    const size_t inner = strspn(in.at, name_characters);
    const int tensor = slot_named(*in.op, in.at, inner, 0, in.op->argument_count);
    if (tensor < 0 || in.at[inner] != ')' || in.op->slots[tensor].kind > CUDAOP_KIND_IN_OUT ||
        (in.op->slots[tensor].traits & CUDAOP_IS_LIST) != 0)
      refuse("in the shape of %s, '%s' names no tensor argument", in.slot->name, name);
    in.at += inner + 1;
    *in.next++ = {*name == 's' ? 'e' : name[1] == 'u' ? 'n' : 'd', tensor};
  } else if (argument >= 0 && in.op->slots[argument].kind == CUDAOP_KIND_INTEGER) {
    in.at += length;
    *in.next++ = {'i', argument};
  } else {
    const bool binds = in.slot->kind != CUDAOP_KIND_OUT && depth == 0 &&
                       (name == in.slot->shape || name[-1] == ',') &&
                       (name[length] == ',' || name[length] == '\0');
    const int symbol = take_symbol(in, length);
    if (binds) in.known |= 1ULL << symbol;
    const bool is_known = (in.known >> symbol & 1U) != 0;
    if (!is_known && (length != 8 || strncmp(name, "sm_count", length) != 0))
      refuse("in the shape of %s, no earlier argument gives the size at '%s'", in.slot->name, name);
    *in.next++ = {binds ? 'b' : is_known ? 's' : 'm', symbol};
  }
}

CUDAOP_DETAIL_COLD const Step* compile_shape(ShapeCompiler& in) {
  in.at = in.slot->shape;
  Step* const steps = in.next = static_cast<Step*>(calloc(2 * strlen(in.at) + 1, sizeof(Step)));
  int unknown = (in.slot->traits & CUDAOP_IS_DYNAMIC) != 0 ? 1 : 0;
  while (*in.at != '\0') {
    const size_t length = strspn(in.at, name_characters);
    const int argument = slot_named(*in.op, in.at, length, 0, in.op->argument_count);
    if (strncmp(in.at, "...", 3) == 0) {
      in.at += 3;
      if (in.slot->kind == CUDAOP_KIND_OUT && !in.has_rest)
        refuse("no argument gives the '...' of %s", in.slot->name);
      in.has_rest = true;
      *in.next++ = {'.', 0};
    } else if (argument >= 0 && in.op->slots[argument].kind == CUDAOP_KIND_INTEGERS) {
      in.at += length;
      *in.next++ = {'l', argument};
    } else if (*in.at == '?') {
      --unknown;
      const size_t named = strspn(in.at + 1, name_characters);
      *in.next++ = {'?', named > 0 ? take_symbol(in, named + 1) : (++in.at, -1)};
      *in.next++ = {',', 0};
    } else {
      compile_size(in, 0, 0);
      *in.next++ = {',', 0};
    }
    if (*in.at != '\0' && *in.at++ != ',')
      refuse("the shape of %s cannot be read at '%s'", in.slot->name, in.at - 1);
  }
  if (unknown != 0) refuse("%s needs one '?' if it is a DynamicOut, and else none", in.slot->name);
  return steps;
}

/// In the order of a call: the arguments, then lists item by item. What only lists bind is their
/// own.
CUDAOP_DETAIL_COLD void compile_shapes(Op& op) {
  ShapeCompiler in{};
  in.op = &op;
  bool has_length = false;
  for (uint32_t lists = 0; lists <= CUDAOP_IS_LIST; lists += CUDAOP_IS_LIST) {
    for (int slot = 0; slot < op.parameter_count; ++slot) {
      in.slot = &op.slots[slot];
      if (in.slot->shape == nullptr || (in.slot->traits & CUDAOP_IS_LIST) != lists) continue;
      if (in.slot->kind > CUDAOP_KIND_OUT) continue;
      if (lists != 0 && slot >= op.argument_count && !has_length)
        refuse("no list among the arguments has a shape, to give %s its length", in.slot->name);
      has_length = lists != 0;
      op.shapes[slot] = compile_shape(in);
    }
  }
  const Overload* conditional = op.overloads;
  while (conditional < op.overloads + op.function_count && conditional->condition == nullptr)
    ++conditional;
  if (conditional < op.overloads + op.function_count)
    conditional->extras.compile_conditions(op, in);
  if (op.launch != nullptr) op.overloads[0].extras.compile_launch(op, in);
}

struct Shape {
  int32_t dim;
  int64_t sizes[most_dimensions];
};

/// The signs are those of cudaop_caller::arithmetic. Division rounds down, as Python's does.
CUDAOP_DETAIL_WARM int64_t calculate(const Call& call, char sign, int64_t a, int64_t b) {
  if (call.caller->arithmetic != nullptr)
    return call.caller->arithmetic(call.caller->user, sign, a, b);
  if (sign == '=') return a == b ? 1 : 0;
  if (sign == '<' || sign == '>') return (a < b) == (sign == '<') ? a : b;
  if (sign == '/' && b <= 0) refuse("a shape is divided by %ld", b);
  if (sign == '/') return a / b - (a % b < 0 ? 1 : 0);
  if ((sign == '+' && __builtin_add_overflow(a, b, &a)) ||
      (sign == '-' && __builtin_sub_overflow(a, b, &a)) ||
      (sign == '*' && __builtin_mul_overflow(a, b, &a)))
    refuse("a shape is too large");
  return a;
}

CUDAOP_DETAIL_WARM void extend(Shape& shape, const int64_t* sizes, int64_t count) {
  if (shape.dim + count > most_dimensions)
    refuse("a shape has more than %d dimensions", most_dimensions);
  for (int64_t i = 0; i < count; ++i) shape.sizes[shape.dim++] = sizes[i];
}

/// The multiprocessors of the call's GPU. A plan whose device is not known takes the first.
CUDAOP_DETAIL_COLD int64_t sm_count(const Call& call) {
  if (call.device.device_type == CUDAOP_DL_CPU) refuse("sm_count has no value on the CPU");
  static const auto ask = []() -> int (*)(int*, int, int) {
    void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
    if (driver == nullptr) return nullptr;
    reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"))(0);
    return reinterpret_cast<int (*)(int*, int, int)>(dlsym(driver, "cuDeviceGetAttribute"));
  }();
  constexpr int multiprocessor_count = 16;
  int count = 0;
  if (ask == nullptr || ask(&count, multiprocessor_count, call.device.device_id) != 0)
    refuse("sm_count has no value without a GPU");
  return count;
}

CUDAOP_DETAIL_COLD int64_t measure(const Call& call, const Step& step) {
  const cudaop_argument& value = call.values[step.value];
  const Tensor* tensor = tensors_in(value);
  if (step.sign == 'e')
    return calculate(call, 'c', call.overload->elements[step.value].bits / 8, 0);
  if (value.integer == 0 || step.sign == 'd')
    return calculate(call, 'c', value.integer == 0 ? 0 : tensor->ndim, 0);
  int64_t count = calculate(call, 'c', 1, 0);
  for (int axis = 0; axis < tensor->ndim; ++axis)
    count = calculate(call, '*', count, tensor->shape[axis]);
  return count;
}

/// Works out the shape that has these steps and this `name`. Sizes that have no value yet take it
/// from `tensor`, and a '?' is `unknown`. Returns false if the
/// tensor has too few axes.
CUDAOP_DETAIL_WARM bool evaluate(Call& call, const Step* steps, const char* name,
                                 const Tensor* tensor, int64_t unknown, Shape& shape) {
  int64_t stack[2 * most_nesting + 8];
  int64_t* top = stack;
  shape.dim = 0;
  for (const Step* step = steps; step->sign != '\0'; ++step) {
    const char sign = step->sign;
    if (sign == ',') {
      extend(shape, --top, 1);
    } else if (sign == '.') {
      if (call.rest_size < 0) {
        if (tensor == nullptr) refuse("no argument gives the '...' of %s", name);
        call.rest = tensor->shape + shape.dim;
        call.rest_size = tensor->ndim - shape.dim;
        for (const Step* later = step; later->sign != '\0'; ++later)
          call.rest_size -= later->sign == 'l' ? call.values[later->value].integer
                                               : static_cast<int64_t>(later->sign == ',');
        if (call.rest_size < 0) return false;
      }
      extend(shape, call.rest, call.rest_size);
    } else if (sign == 'b' || sign == 's') {
      if ((call.bound >> step->value & 1U) == 0) {
        if (sign == 's') refuse("no argument that was given has a size for %s", name);
        if (shape.dim >= tensor->ndim) return false;
        call.symbols[step->value] = tensor->shape[shape.dim];
        call.bound |= 1ULL << step->value;
      }
      *top++ = call.symbols[step->value];
    } else if (sign == 'l') {
      const cudaop_argument& list = call.values[step->value];
      extend(shape, static_cast<const int64_t*>(list.items), list.integer);
    } else if (sign == 'i' || sign == '?') {
      *top++ = sign == 'i' ? call.values[step->value].integer : unknown;
    } else if (sign == 'c' || sign == 'm') {
      *top++ = calculate(call, 'c', sign == 'c' ? step->value : sm_count(call), 0);
    } else if (sign == 'n' || sign == 'd' || sign == 'e') {
      *top++ = measure(call, *step);
    } else {
      --top;
      top[-1] = calculate(call, sign, top[-1], *top);
    }
  }
  return true;
}

/// That of a slot. A result that the caller has given is checked against it, and gives no sizes.
CUDAOP_DETAIL_WARM bool evaluate(Call& call, int slot, const Tensor* tensor, int64_t unknown,
                                 Shape& shape) {
  return evaluate(call, call.op->shapes[slot], call.op->slots[slot].name,
                  slot < call.op->argument_count ? tensor : nullptr, unknown, shape);
}

}  // namespace cudaop::detail
#pragma GCC visibility pop
