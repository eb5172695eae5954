#pragma once

#include <cudaop/detail/ops/call.hpp>

// The conditions of CUDAOP_WHEN, which are C's expressions on the sizes of the shape language. One
// is compiled to steps, each operator before its operands:
//   | &  or, and                  !  not                      = #  equal, not equal
//   < [  less, less or equal      > ]  greater, or equal      + - * / %  arithmetic
//   a    an argument's address    z  a size, whose own steps follow; its value is their number
// All of it is COLD, since optimising it would slow the first build of every op.

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

struct Operator {
  const char* text;
  char sign;
  /// The higher binds more tightly.
  int level;
};
inline constexpr Operator operators[] = {
    {"||", '|', 0}, {"&&", '&', 1}, {"==", '=', 2}, {"!=", '#', 2}, {"<=", '[', 3},
    {">=", ']', 3}, {"<", '<', 3},  {">", '>', 3},  {"+", '+', 4},  {"-", '-', 4},
    {"*", '*', 5},  {"/", '/', 5},  {"%", '%', 5}};
constexpr int level_of_operands = 6;
constexpr size_t longest_condition = 1000;

CUDAOP_DETAIL_COLD void compile_test(ShapeCompiler& in, int depth, int level);

CUDAOP_DETAIL_COLD bool skip_word(ShapeCompiler& in, const char* word) {
  const bool is_there = strncmp(in.at, word, strlen(word)) == 0;
  if (is_there) in.at += strlen(word);
  return is_there;
}

[[noreturn]] CUDAOP_DETAIL_COLD void refuse_condition(const ShapeCompiler& in) {
  refuse("its condition '%s' cannot be read at '%s'", in.slot->shape, in.at);
}

/// What follows "aligned(".
CUDAOP_DETAIL_COLD void compile_alignment(ShapeCompiler& in,
                                          int depth) {  // NOLINT(misc-no-recursion)
  const size_t length = strspn(in.at, name_characters);
  const int tensor = slot_named(*in.op, in.at, length, 0, in.op->argument_count);
  if (tensor < 0 || in.op->slots[tensor].kind > CUDAOP_KIND_IN_OUT ||
      (in.op->slots[tensor].traits & CUDAOP_IS_LIST) != 0)
    refuse("in its condition, '%s' names no tensor argument", in.at);
  in.at += length;
  *in.next++ = {'!', 0};
  *in.next++ = {'%', 0};
  *in.next++ = {'a', tensor};
  if (!skip_word(in, ",")) refuse_condition(in);
  compile_test(in, depth + 1, 0);
  if (!skip_word(in, ")")) refuse_condition(in);
}

CUDAOP_DETAIL_COLD void compile_operand(ShapeCompiler& in,
                                        int depth) {  // NOLINT(misc-no-recursion)
  const size_t length = strspn(in.at, name_characters);
  const int argument = slot_named(*in.op, in.at, length, 0, in.op->argument_count);
  if (depth >= most_nesting) refuse_condition(in);
  if (skip_word(in, "!")) {
    *in.next++ = {'!', 0};
    return compile_operand(in, depth + 1);
  }
  if (skip_word(in, "(")) {
    compile_test(in, depth + 1, 0);
    if (!skip_word(in, ")")) refuse_condition(in);
    return;
  }
  if (skip_word(in, "aligned(")) return compile_alignment(in, depth);
  if (length == 0) refuse_condition(in);

  Step* const size = in.next++;
  if (argument >= 0 && in.op->slots[argument].kind == CUDAOP_KIND_FLAG) {
    in.at += length;
    *in.next++ = {'i', argument};
  } else {
    compile_size(in, 0, 2);
  }
  *in.next++ = {',', 0};
  *in.next++ = {'\0', 0};
  *size = {'z', in.next - size - 1};
}

CUDAOP_DETAIL_COLD void compile_test(ShapeCompiler& in, int depth,  // NOLINT(misc-no-recursion)
                                     int level) {
  if (level == level_of_operands) return compile_operand(in, depth);
  Step* const first = in.next;
  compile_test(in, depth, level + 1);
  for (bool found = true; found;) {
    found = false;
    for (const Operator& one : operators) {
      if (found || one.level != level || !skip_word(in, one.text)) continue;
      found = true;
      memmove(first + 1, first, static_cast<size_t>(in.next++ - first) * sizeof(Step));
      *first = {one.sign, 0};
      compile_test(in, depth, level + 1);
    }
  }
}

CUDAOP_DETAIL_COLD int64_t combine(const Call& call, char sign, int64_t a, int64_t b) {
  switch (sign) {
    case '=':
    case '#':
      return (a == b) == (sign == '=') ? 1 : 0;
    case '<':
    case ']':
      return (a < b) == (sign == '<') ? 1 : 0;
    case '>':
    case '[':
      return (a > b) == (sign == '>') ? 1 : 0;
    case '%':
      return calculate(call, '-', a, calculate(call, '*', calculate(call, '/', a, b), b));
    default:
      return calculate(call, sign, a, b);
  }
}

/// Moves `step` past one expression. One that is not `needed` is not worked out, and so cannot
/// fail.
CUDAOP_DETAIL_COLD int64_t value_of(Call& call, const Step*& step,  // NOLINT(misc-no-recursion)
                                    bool needed) {
  const Step own = *step++;
  if (own.sign == 'z') {
    Shape size;
    size.sizes[0] = 0;
    if (needed) evaluate(call, step, "a condition", nullptr, 0, size);
    step += own.value;
    return size.sizes[0];
  }
  if (own.sign == 'a') {
    const Tensor* tensor = tensors_in(call.values[own.value]);
    if (call.values[own.value].integer == 0) return 0;
    return static_cast<int64_t>(reinterpret_cast<uintptr_t>(tensor->data) + tensor->byte_offset);
  }
  const int64_t first = value_of(call, step, needed);
  if (own.sign == '!') return first == 0 ? 1 : 0;
  if (own.sign == '|' || own.sign == '&') {
    const bool is_decided = (first != 0) == (own.sign == '|');
    const int64_t second = value_of(call, step, needed && !is_decided);
    return (is_decided ? first : second) != 0 ? 1 : 0;
  }
  const int64_t second = value_of(call, step, needed);
  return needed ? combine(call, own.sign, first, second) : 0;
}

constexpr int64_t undecided = -INT64_MAX - 1;

/// As `value_of`, from comparisons of the integer and bool arguments alone. All else is
/// `undecided`.
CUDAOP_DETAIL_COLD int64_t value_without_tensors(const Call& call,  // NOLINT(misc-no-recursion)
                                                 const Step*& step) {
  const Step own = *step++;
  if (own.sign == 'a') return undecided;
  if (own.sign == 'z') {
    const Step first = step[0];
    const bool is_one_operand = step[1].sign == ',';
    step += own.value;
    if (!is_one_operand || (first.sign != 'c' && first.sign != 'i')) return undecided;
    if (first.sign == 'c') return first.value;
    const int64_t given = call.values[first.value].integer;
    const bool is_flag = call.op->slots[first.value].kind == CUDAOP_KIND_FLAG;
    return is_flag ? given : calculate(call, 'v', given, 0);
  }
  const int64_t first = value_without_tensors(call, step);
  if (own.sign == '!') return first == undecided ? undecided : static_cast<int64_t>(first == 0);
  const int64_t second = value_without_tensors(call, step);
  const bool is_open = first == undecided || second == undecided;
  if (own.sign == '&') return first == 0 || second == 0 ? 0 : is_open ? undecided : 1;
  if (own.sign == '|') {
    const bool holds = (first != 0 && first != undecided) || (second != 0 && second != undecided);
    return holds ? 1 : is_open ? undecided : 0;
  }
  const bool is_arithmetic = strchr("+-*/%", own.sign) != nullptr;
  return is_open || is_arithmetic ? undecided : combine(call, own.sign, first, second);
}

/// Like the function that the call has so far.
CUDAOP_DETAIL_COLD bool takes_the_tensors(const Call& call, int function) {
  const Op& op = *call.op;
  return op.functions[function].device_type ==
             op.functions[call.overload - op.overloads].device_type &&
         first_misfit(call, op.overloads[function]).slot < 0;
}

/// Chooses a function with the right types of results. A plan must find the same ones as the call,
/// and knows no addresses and maybe no sizes, so those must not matter.
CUDAOP_DETAIL_COLD void choose_result_types(Call& call) {
  const Op& op = *call.op;
  bool is_first = true;
  for (int function = 0; function < op.function_count; ++function) {
    const Overload& overload = op.overloads[function];
    const Step* test = overload.test;
    if (!takes_the_tensors(call, function)) continue;
    const int64_t holds = test != nullptr ? value_without_tensors(call, test) : 1;
    if (holds == 0) continue;
    if (is_first) call.overload = &overload;
    is_first = false;
    for (int slot = op.argument_count; slot < op.parameter_count; ++slot) {
      if (element_index(overload.elements[slot]) == element_index(call.overload->elements[slot]))
        continue;
      refuse(
          "the type of %s depends on more than comparisons of integer and bool arguments\n"
          "fix: for the same such arguments, give all functions the same types of results",
          op.slots[slot].name);
    }
    if (holds != undecided) return;
  }
}

[[noreturn]] CUDAOP_DETAIL_COLD void refuse_by_conditions(const Call& call) {
  const Op& op = *call.op;
  char text[sizeof OpError::text] = "";
  const auto add_words = [&](const char* format, auto... values) {
    const size_t length = strlen(text);
    snprintf(text + length, sizeof text - length, format, values...);
  };
  for (int slot = 0; slot < op.argument_count; ++slot) {
    const cudaop_parameter& parameter = op.slots[slot];
    const cudaop_argument& value = call.values[slot];
    if (parameter.kind == CUDAOP_KIND_INTEGER || parameter.kind == CUDAOP_KIND_FLAG)
      add_words(" %s=%ld", parameter.name, value.integer);
    if (parameter.kind <= CUDAOP_KIND_IN_OUT && value.integer == 1)
      add_words(" %s[%s]", parameter.name,
                shape_words(call, tensors_in(value)->shape, tensors_in(value)->ndim).text);
  }
  add_words("%s", "; its conditions are");
  for (int function = 0; function < op.function_count; ++function) {
    if (takes_the_tensors(call, function)) add_words("\n  %s", op.overloads[function].condition);
  }
  refuse("it has no function for%s", text);
}

/// The first of the functions for the call's device and element types whose condition holds.
CUDAOP_DETAIL_COLD void choose_by_condition(Call& call) {
  const Op& op = *call.op;
  if (op.conditions_decide_types) choose_result_types(call);
  if (call.caller->only_plan != 0) return;
  call.bound = 0;
  call.rest_size = -1;
  for (int slot = 0; slot < op.argument_count; ++slot) {
    if (op.slots[slot].kind <= CUDAOP_KIND_IN_OUT && call.values[slot].integer > 0 &&
        (op.slots[slot].traits & CUDAOP_IS_LIST) == 0)
      check_shape(call, slot, *tensors_in(call.values[slot]));
  }
  for (int function = 0; function < op.function_count; ++function) {
    if (!takes_the_tensors(call, function)) continue;
    call.overload = op.overloads + function;
    const Step* test = call.overload->test;
    if (test == nullptr || value_of(call, test, /*needed=*/true) != 0) return;
  }
  refuse_by_conditions(call);
}

CUDAOP_DETAIL_COLD void compile_conditions(Op& op, ShapeCompiler& in) {
  op.choose_by_condition = choose_by_condition;
  for (int function = 0; function < op.function_count; ++function) {
    Overload& overload = op.overloads[function];
    if (overload.condition == nullptr) continue;
    const size_t length = strlen(overload.condition);
    if (length > longest_condition)
      refuse("a condition has more than %zu characters", longest_condition);
    char* const compact = static_cast<char*>(calloc(length + 1, 1));
    for (size_t from = 0, to = 0; from < length; ++from) {
      if (static_cast<unsigned char>(overload.condition[from]) > ' ')
        compact[to++] = overload.condition[from];
    }
    const cudaop_parameter slot{"a condition", compact, nullptr, "", CUDAOP_KIND_OUT, 0};
    in.slot = &slot;
    in.at = compact;
    overload.test = in.next = static_cast<Step*>(calloc(4 * length + 4, sizeof(Step)));
    compile_test(in, 0, 0);
    if (*in.at != '\0') refuse_condition(in);
    in.slot = nullptr;
  }
}

}  // namespace cudaop::detail
#pragma GCC visibility pop
