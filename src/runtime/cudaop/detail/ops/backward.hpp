#pragma once

#include <cudaop/detail/ops/shape.hpp>

// What the parameters of a backward stand for, by their names.

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

/// The slot of what `name` names after `prefix`, if it is of one of the kinds in the mask. Results
/// go before arguments.
CUDAOP_DETAIL_COLD int slot_after(const cudaop_op& op, const char* name, const char* prefix,
                                  unsigned kinds) {
  if (strncmp(name, prefix, strlen(prefix)) != 0) return -1;
  int slot = op.parameter_count;
  while (slot-- > 0 && ((kinds >> op.parameters[slot].kind & 1U) == 0 ||
                        strcmp(op.parameters[slot].name, name + strlen(prefix)) != 0)) {
  }
  return slot;
}

CUDAOP_DETAIL_COLD cudaop_link link_of(const cudaop_op& op, const cudaop_parameter& parameter) {
  constexpr unsigned in = 1U << CUDAOP_KIND_IN;
  constexpr unsigned in_out = 1U << CUDAOP_KIND_IN_OUT;
  constexpr unsigned out = 1U << CUDAOP_KIND_OUT;
  const bool is_result = parameter.kind == CUDAOP_KIND_OUT;
  const char* name = parameter.name;
  cudaop_link link{CUDAOP_ROLE_GRADIENT,
                   slot_after(op, name, "grad_", in_out | (is_result ? in : out))};
  if (link.parameter < 0 && !is_result) link = {CUDAOP_ROLE_VALUE, slot_after(op, name, "", ~0U)};
  if (link.parameter < 0 && !is_result)
    link = {CUDAOP_ROLE_CHANGED_VALUE, slot_after(op, name, "new_", in_out)};
  if (link.parameter < 0) {
    refuse(
        "what is %s?\nfix: name its parameters after the op's or grad_<result>, and its results "
        "grad_<parameter>",
        name);
  }
  const cudaop_parameter& original = op.parameters[link.parameter];
  if ((original.kind > CUDAOP_KIND_OUT) != (parameter.kind > CUDAOP_KIND_OUT) ||
      ((original.traits ^ parameter.traits) & (CUDAOP_IS_LIST | CUDAOP_IS_RANDOM)) != 0)
    refuse("%s is a %s, but %s is a %s", name, parameter.type, original.name, original.type);
  return link;
}

CUDAOP_DETAIL_COLD const char* link_backward(const cudaop_op* op, const cudaop_op* backward,
                                             cudaop_link* links) {
  try {
    bool takes_gradient = false;
    for (int slot = 0; slot < backward->parameter_count; ++slot) {
      links[slot] = link_of(*op, backward->parameters[slot]);
      if (slot < backward->argument_count && links[slot].role == CUDAOP_ROLE_GRADIENT)
        takes_gradient = true;
    }
    if (!takes_gradient) refuse("it takes no gradient\nfix: give it a parameter grad_<result>");
    return nullptr;
  } catch (...) {
    char start[400];
    snprintf(start, sizeof start, "cannot register %s as the backward of %s", backward->name,
             op->name);
    return current_error(start);
  }
}

}  // namespace cudaop::detail
#pragma GCC visibility pop
