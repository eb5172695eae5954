#pragma once

#include <cudaop/detail/ops/shape.hpp>

// Reading a signature's text, and matching it with the functions' types.

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

/// Cuts a piece out of the signature, which must be followed by one of `ends`.
CUDAOP_DETAIL_COLD const char* take(const char*& at, size_t length, const char* ends) {
  if (strchr(ends, at[length]) == nullptr)
    refuse("its signature cannot be read at '%s'", at + length);
  at += length;
  return strndup(at - length, length);
}

CUDAOP_DETAIL_COLD size_t default_length(const char* at) {
  const char* end =
      *at == '[' || *at == '"' || *at == '\'' ? strchr(at + 1, *at == '[' ? ']' : *at) : nullptr;
  return end != nullptr ? static_cast<size_t>(end + 1 - at) : strcspn(at, ",)'\"\\");
}

/// Reads "name[shape]=default, ..." up to a closing parenthesis or the end.
CUDAOP_DETAIL_COLD void read_slots(Op& op, const char*& at) {
  for (const int first = op.parameter_count; *at != ')' && *at != '\0';) {
    const size_t length = strspn(at, name_characters);
    if (op.parameter_count == most_values || length == 0 || *at <= '9')
      refuse("its signature cannot be read at '%s'", at);
    if (slot_named(op, at, length, first, op.parameter_count) >= 0)
      refuse("its signature has a name twice, at '%s'", at);
    cudaop_parameter& slot = op.slots[op.parameter_count++];
    slot.name = take(at, length, "[=,)");
    if (*at == '[') {
      ++at;
      slot.shape = take(at, strcspn(at, "]"), "]");
      if (*at++ == '\0') refuse("its signature lacks a ']'");
    }
    if (*at == '=') {
      ++at;
      slot.default_value = take(at, default_length(at), ",)");
    }
    if (*at == ',') ++at;
  }
}

CUDAOP_DETAIL_COLD void read_signature(Op& op, const char* signature) {
  char* const compact = strdup(signature);
  char* end = compact;
  char quote = '\0';
  for (const char* c = signature; *c != '\0'; ++c) {
    if (quote == '\0' ? *c == '"' || *c == '\'' : *c == quote) quote = quote == '\0' ? *c : '\0';
    if (static_cast<unsigned char>(*c) > ' ' || quote != '\0') *end++ = *c;
  }
  *end = '\0';
  if (char* start = strstr(compact, "<<<"); start != nullptr && strstr(start, ">>>") != nullptr) {
    const char* rest = strstr(start, ">>>") + 3;
    op.launch = strndup(start + 3, static_cast<size_t>(rest - start - 6));
    memmove(start, rest, strlen(rest) + 1);
  }
  const char* at = compact;
  const size_t space = strspn(at, name_characters);
  op.name = signature;
  if (space == 0 || strncmp(at + space, "::", 2) != 0)
    refuse("its signature must start with namespace::name(");
  op.name = take(at, space + 2 + strspn(at + space + 2, name_characters), "(");
  if (*at++ == '\0') refuse("its signature lacks the parameters");
  read_slots(op, at);
  op.argument_count = op.parameter_count;
  if (*at++ != ')') refuse("its signature lacks a ')'");
  if (strncmp(at, "->", 2) == 0) read_slots(op, at += 2);
  if (*at != '\0') refuse("its signature cannot be read at '%s'", at);
  free(compact);
}

CUDAOP_DETAIL_COLD void add_overload(Op& op, const Overload& given) {
  const bool is_first = op.function_count == 0;
  Overload& overload = op.overloads[op.function_count] = given;
  op.public_overloads[op.function_count++] = {
      given.launch_error != nullptr ? CUDAOP_DL_CUDA : CUDAOP_DL_CPU, overload.elements};
  int next[2] = {0, op.argument_count};
  for (int i = 0; i < given.count; ++i) {
    if (given.types[i].kind != unnamed_kind)
      overload.slots[i] =
          static_cast<signed char>(next[given.types[i].kind == CUDAOP_KIND_OUT ? 1 : 0]++);
  }
  if (next[0] != op.argument_count || next[1] != op.parameter_count) {
    refuse("its signature names %d arguments and %d results, but a function has %d and %d",
           op.argument_count, op.parameter_count - op.argument_count, next[0],
           next[1] - op.argument_count);
  }
  for (int i = 0; i < given.count; ++i) {
    const Type& type = given.types[i];
    if (type.kind == unnamed_kind) continue;
    cudaop_parameter& slot = op.slots[overload.slots[i]];
    overload.traits[overload.slots[i]] = type.traits;
    overload.elements[overload.slots[i]] = type.element;
    if (!is_first &&
        (type.kind != slot.kind ||
         ((type.traits ^ slot.traits) & ~uint32_t{CUDAOP_IS_STRIDED | CUDAOP_IS_ZEROED}) != 0))
      refuse("its functions disagree on what %s is", slot.name);
    slot.kind = type.kind;
    slot.traits = is_first ? type.traits : type.traits & slot.traits;
    if (type.kind == CUDAOP_KIND_OUT && slot.shape == nullptr)
      refuse("the result %s needs a shape; write names and no types, as in f(x[...]) -> y[...]",
             slot.name);
    if ((type.traits & CUDAOP_IS_RANDOM) != 0) slot.shape = "4";
  }
}

/// A call chooses a function by its tensors' device and element types, then by conditions. A
/// backward is also told the types of the gradients that it is to give, so only those may differ
/// besides.
CUDAOP_DETAIL_COLD void check_told_apart(Op& op, int first, int second) {
  if (op.functions[first].device_type != op.functions[second].device_type) return;
  bool results_differ = false;
  bool gradients_differ = false;
  for (int slot = 0; slot < op.parameter_count; ++slot) {
    if (op.slots[slot].kind > CUDAOP_KIND_OUT ||
        element_index(op.overloads[first].elements[slot]) ==
            element_index(op.overloads[second].elements[slot]))
      continue;
    if (slot < op.argument_count) return;
    results_differ = true;
    if (strncmp(op.slots[slot].name, "grad_", 5) == 0) gradients_differ = true;
  }
  const bool has_condition = op.overloads[first].condition != nullptr;
  if (has_condition && !results_differ) return;
  if (has_condition && !gradients_differ) {
    op.conditions_decide_types = true;
    return;
  }
  if (!gradients_differ) {
    refuse(
        "its functions %d and %d take tensors of the same types on the same device, so no call "
        "can tell them apart\nfix: put the first into a CUDAOP_WHEN, or make them two ops",
        first + 1, second + 1);
  }
  op.overloads[first].has_twin = true;
}

/// In torch's notation.
CUDAOP_DETAIL_COLD void write_schema(Op& op) {
  static const char* const names[] = {"Tensor", "Tensor", "Tensor", "int",
                                      "float",  "bool",   "int[]",  "str"};
  Text parts[2] = {};
  for (int i = 0; i < op.parameter_count; ++i) {
    cudaop_parameter& slot = op.slots[i];
    Text type{};
    add(type, "%s", names[slot.kind]);
    if (slot.kind == CUDAOP_KIND_IN_OUT) add(type, "(a%d!)", i);
    if ((slot.traits & CUDAOP_IS_LIST) != 0) add(type, "[]");
    if ((slot.traits & (CUDAOP_IS_OPTIONAL | CUDAOP_IS_RANDOM)) != 0) add(type, "?");
    slot.type = type.data;
    Text& part = parts[i < op.argument_count ? 0 : 1];
    add(part, "%s%s", part.size > 0 ? ", " : "", slot.type);
    if (i < op.argument_count) add(part, " %s", slot.name);
    if (i < op.argument_count && slot.default_value != nullptr)
      add(part, "=%s", slot.default_value);
  }
  Text schema{};
  add(schema, op.parameter_count == op.argument_count + 1 ? "%s(%s) -> %s" : "%s(%s) -> (%s)",
      op.name, parts[0].size > 0 ? parts[0].data : "", parts[1].size > 0 ? parts[1].data : "");
  op.schema = schema.data;
}

/// Runs while the library is being opened, where nothing may be thrown.
CUDAOP_DETAIL_COLD void describe(Op& op, const char* signature, const Overload* given,
                                 size_t count) {
  try {
    read_signature(op, signature);
    for (size_t i = 0; i < count; ++i) {
      if (given[i].invoke != nullptr) add_overload(op, given[i]);
    }
    if (op.function_count == 0) refuse("it has no function in a build without CUDA");
    for (int second = 1; second < op.function_count; ++second) {
      for (int first = 0; first < second; ++first) check_told_apart(op, first, second);
    }
    if ((op.launch == nullptr) != (op.overloads[0].find_kernel == nullptr))
      refuse("a CUDAOP_KERNEL_OP has <<<grid, block>>> in its signature, and no other op has");
    compile_shapes(op);
    write_schema(op);
  } catch (const OpError& error) {
    Text problem{};
    add(problem, "cannot register %s: %s", op.name, error.text);
    op.problem = problem.data;
  }
}

}  // namespace cudaop::detail
#pragma GCC visibility pop
