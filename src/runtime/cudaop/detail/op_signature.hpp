#pragma once

#include <cudaop/op_table.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <exception>

// What an op is: its signature's text, matched with its functions' types.

// For code that runs once or on failure. Optimising it would take longer than a small kernel does.
#ifdef __clang__
#define CUDAOP_DETAIL_COLD __attribute__((cold)) inline
#else
#define CUDAOP_DETAIL_COLD __attribute__((optimize("O0"))) inline
#endif

namespace cudaop {

/// What a failed `check` throws. Python sees a RuntimeError with the op's name and this text.
class OpError : public std::exception {
 public:
  const char* what() const noexcept override { return text; }
  char text[1024] = {};
};

/// Throws an OpError with a message formatted as by printf.
[[noreturn]] __attribute__((format(printf, 1, 2))) CUDAOP_DETAIL_COLD void fail(const char* format,
                                                                                ...) {
  OpError error;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error.text, sizeof error.text, format, arguments);
  va_end(arguments);
  throw OpError(error);
}

inline void check(bool condition, const char* message) {
  if (!condition) fail("%s", message);
}

template <typename... Values>
void check(bool condition, const char* format, Values... values) {
  if (!condition) fail(format, values...);
}

}  // namespace cudaop

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

constexpr int most_values = 32;
constexpr int most_overloads = 32;

constexpr const char* element_names[] = {"float32", "float64", "float16",        "bfloat16",
                                         "int8",    "uint8",   "int16",          "int32",
                                         "int64",   "bool",    "of another type"};

enum class Kind : char { in, in_out, out, integer, real, flag, list, stream, scratch };

struct Type {
  Kind kind = Kind::stream;
  cudaop_element element = CUDAOP_OTHER_ELEMENT;
  bool strided = false;
  bool optional = false;
};

struct Call;

/// One of an op's functions.
struct Overload {
  const Type* types = nullptr;
  int count = 0;
  void (*function)() = nullptr;
  void (*invoke)(Call&) = nullptr;
  /// Set for one that runs on a GPU.
  const char* (*launch_error)() = nullptr;
  int (*get_device)(int*) = nullptr;
  int (*set_device)(int) = nullptr;
  /// For each parameter its slot, and for each slot its parameter's type.
  signed char slots[most_values] = {};
  const Type* slot_types[most_values] = {};
};

/// An argument or a result. The texts are null where the signature has none.
struct Slot {
  const char* name;
  const char* shape;
  const char* default_value;
};

/// A growing text that is never freed.
struct Text {
  char* data = nullptr;
  size_t size = 0;
};

__attribute__((format(printf, 2, 3))) CUDAOP_DETAIL_COLD void add(Text& text, const char* format,
                                                                  ...) {
  va_list arguments;
  va_start(arguments, format);
  char* piece = nullptr;
  const int length = vasprintf(&piece, format, arguments);
  va_end(arguments);
  void* grown =
      length < 0 ? nullptr : realloc(text.data, text.size + static_cast<size_t>(length) + 1);
  if (grown == nullptr) abort();
  text.data = static_cast<char*>(grown);
  memcpy(text.data + text.size, piece, static_cast<size_t>(length) + 1);
  text.size += static_cast<size_t>(length);
  free(piece);
}

using Boxed = void (*)(uint64_t* stack, uint64_t arguments, uint64_t results);

struct Op {
  const char* name = "";
  /// The arguments, then the results.
  Slot slots[most_values] = {};
  int arguments = 0;
  int values = 0;
  Overload overloads[most_overloads] = {};
  int overload_count = 0;
  const char* schema = "";
  /// What is wrong with the registration, if anything.
  const char* problem = nullptr;
  Boxed boxed = nullptr;
  void* torch_kernel = nullptr;
  Op* next = nullptr;

  const Type& type(int slot) const { return *overloads[0].slot_types[slot]; }
};

/// This library's ops, in the order of their registration.
inline Op*& all_ops() {
  static Op* first = nullptr;
  return first;
}

template <typename Item>
void append_to(Item*& first, Item* item) {
  Item** end = &first;
  while (*end != nullptr) end = &(*end)->next;
  *end = item;
}

constexpr const char* name_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

/// Cuts a piece out of the signature, which must be followed by one of `ends`.
CUDAOP_DETAIL_COLD const char* take(const char*& at, size_t length, const char* ends) {
  if (strchr(ends, at[length]) == nullptr)
    fail("its signature cannot be read at '%s'", at + length);
  at += length;
  return strndup(at - length, length);
}

/// Reads "name[shape]=default, ..." up to a closing parenthesis or the end.
CUDAOP_DETAIL_COLD void read_slots(Op& op, const char*& at) {
  while (*at != ')' && *at != '\0') {
    if (op.values == most_values || strspn(at, name_characters) == 0)
      fail("its signature cannot be read at '%s'", at);
    Slot& slot = op.slots[op.values++];
    slot.name = take(at, strspn(at, name_characters), "[=,)");
    if (*at == '[') {
      ++at;
      slot.shape = take(at, strcspn(at, "]'\"\\"), "]");
      if (*at++ == '\0') fail("its signature lacks a ']'");
    }
    if (*at == '=') {
      ++at;
      slot.default_value = take(
          at,
          *at == '[' && strchr(at, ']') != nullptr ? strcspn(at, "]") + 1 : strcspn(at, ",)'\"\\"),
          ",)");
    }
    if (*at == ',') ++at;
  }
}

CUDAOP_DETAIL_COLD void read_signature(Op& op, const char* signature) {
  Text compact;
  add(compact, "%s", "");
  for (const char* c = signature; *c != '\0'; ++c) {
    if (*c > ' ') add(compact, "%c", *c);
  }
  const char* at = compact.data;
  const size_t space = strspn(at, name_characters);
  op.name = signature;
  if (space == 0 || strncmp(at + space, "::", 2) != 0)
    fail("its signature must start with namespace::name(");
  op.name = take(at, space + 2 + strspn(at + space + 2, name_characters), "(");
  if (*at++ == '\0') fail("its signature lacks the parameters");
  read_slots(op, at);
  op.arguments = op.values;
  if (*at++ != ')') fail("its signature lacks a ')'");
  if (strncmp(at, "->", 2) == 0) read_slots(op, at += 2);
  if (*at != '\0') fail("its signature cannot be read at '%s'", at);
  free(compact.data);
}

CUDAOP_DETAIL_COLD void assign_slots(Op& op, Overload& overload) {
  int next[2] = {0, op.arguments};
  for (int i = 0; i < overload.count; ++i) {
    const Type& type = overload.types[i];
    if (type.kind >= Kind::stream) continue;
    const int slot = next[type.kind == Kind::out ? 1 : 0]++;
    overload.slots[i] = static_cast<signed char>(slot);
    if (slot < most_values) overload.slot_types[slot] = &type;
  }
  if (next[0] != op.arguments || next[1] != op.values) {
    fail("its signature names %d arguments and %d results, but a function has %d and %d",
         op.arguments, op.values - op.arguments, next[0], next[1] - op.arguments);
  }
  for (int slot = 0; slot < op.values; ++slot) {
    const Type& type = *overload.slot_types[slot];
    if (type.kind != op.type(slot).kind || type.optional != op.type(slot).optional)
      fail("its functions disagree on what %s is", op.slots[slot].name);
    if (type.kind == Kind::out && op.slots[slot].shape == nullptr)
      fail("the result %s needs a shape; write names and no types, as in f(x[...]) -> y[...]",
           op.slots[slot].name);
  }
}

/// In torch's notation, with each list of integers as `list_type`.
CUDAOP_DETAIL_COLD const char* schema_of(const Op& op, const char* suffix, const char* list_type) {
  const char* const names[] = {"Tensor", "Tensor", "Tensor", "int", "float", "bool", list_type};
  Text schema;
  add(schema, "%s%s(", op.name, suffix);
  for (int i = 0; i < op.arguments; ++i) {
    add(schema, "%s%s", i > 0 ? ", " : "", names[static_cast<int>(op.type(i).kind)]);
    if (op.type(i).kind == Kind::in_out) add(schema, "(a%d!)", i);
    add(schema, "%s %s", op.type(i).optional ? "?" : "", op.slots[i].name);
    if (op.slots[i].default_value != nullptr && *suffix == '\0')
      add(schema, "=%s", op.slots[i].default_value);
  }
  const bool one_result = op.values == op.arguments + 1;
  add(schema, ") -> %s", one_result ? "" : "(");
  for (int i = op.arguments; i < op.values; ++i)
    add(schema, "%sTensor", i > op.arguments ? ", " : "");
  add(schema, "%s", one_result ? "" : ")");
  return schema.data;
}

/// Runs while the library is being opened, where nothing may be thrown.
CUDAOP_DETAIL_COLD void describe(Op& op, const char* signature, const Overload* given,
                                 size_t count) {
  try {
    read_signature(op, signature);
    for (size_t i = 0; i < count; ++i) {
      if (given[i].invoke != nullptr)
        assign_slots(op, op.overloads[op.overload_count++] = given[i]);
    }
    if (op.overload_count == 0) fail("it has no function in a build without CUDA");
    op.schema = schema_of(op, "", "int[]");
  } catch (const OpError& error) {
    Text problem;
    add(problem, "cannot register %s: %s", op.name, error.text);
    op.problem = problem.data;
  }
}

}  // namespace cudaop::detail
#pragma GCC visibility pop
