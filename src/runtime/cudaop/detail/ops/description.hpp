#pragma once

#include <stdlib.h>
#include <string.h>

#include <cudaop/detail/ops/parameter.hpp>

// What a library knows of its ops, and of one call.

struct AtenTensorOpaque;

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

constexpr int most_values = 32;
constexpr int most_overloads = 32;
constexpr int most_dimensions = 64;

using Tensor = cudaop_dl_tensor;

inline constexpr cudaop_named_type elements[] = {
    {"float32", {2, 32, 1}},       {"float64", {2, 64, 1}},     {"float16", {2, 16, 1}},
    {"bfloat16", {4, 16, 1}},      {"int8", {0, 8, 1}},         {"uint8", {1, 8, 1}},
    {"int16", {0, 16, 1}},         {"int32", {0, 32, 1}},       {"int64", {0, 64, 1}},
    {"bool", {6, 8, 1}},           {"uint16", {1, 16, 1}},      {"uint32", {1, 32, 1}},
    {"uint64", {1, 64, 1}},        {"complex64", {5, 64, 1}},   {"complex128", {5, 128, 1}},
    {"float8_e4m3fn", {10, 8, 1}}, {"float8_e5m2", {12, 8, 1}}, {}};
constexpr int element_count = sizeof elements / sizeof *elements - 1;

/// Its place in `elements`, or `element_count`.
CUDAOP_DETAIL_WARM int element_index(cudaop_dl_type type) {
  int index = 0;
  while (index < element_count && memcmp(&elements[index].type, &type, sizeof type) != 0) ++index;
  return index;
}

struct Call;
struct TorchCall;
struct Span;
struct Op;
struct ShapeCompiler;
struct LoadedKernel;

/// Code that only some ops need. It is compiled only if a function's types ask for it.
struct Extras {
  void (*check_lists)(Call&);
  void (*allocate_dynamic)(Call&, int slot, int64_t size);
  void (*compile_launch)(Op&, ShapeCompiler&);
  void (*compile_conditions)(Op&, ShapeCompiler&);
  void* (*tiled_argument)(Call&, int slot, const Tiling&);
  void (*zero_results)(Call&);
  /// Returns CUDA's status.
  int (*zero_on_gpu)(void* data, size_t bytes, void* stream);
  void (*check_overlap)(Call&);
  bool (*interleaved)(const Span&, const Span&);
  void (*take_sequence)(TorchCall&, const cudaop_parameter&, uint64_t, cudaop_argument&);
  uint64_t (*give_list)(TorchCall&, int slot);
  void (*copy_tensor)(TorchCall&, AtenTensorOpaque*, Tensor&);
};

/// One instruction of a shape; see shape.hpp.
struct Step {
  char sign;
  int64_t value;
};

/// One of an op's functions.
struct Overload {
  const Type* types;
  int count;
  void (*function)();
  void (*invoke)(Call&);
  Extras extras;
  /// That of its CUDAOP_WHEN, as text and compiled; or null.
  const char* condition;
  const Step* test;
  /// Set for one that runs on a GPU.
  const char* (*launch_error)();
  int (*get_device)(int*);
  int (*set_device)(int);
  /// For a kernel op: gives the driver's handle of `function` in the current context, and those
  /// that it has given.
  void* (*find_kernel)(const Overload&);
  mutable LoadedKernel* loaded;
  /// Whether another function takes the same arguments, and gives results of other types.
  bool has_twin;
  /// For each of the function's parameters its slot: the place among the op's parameters.
  signed char slots[most_values];
  /// By slot.
  uint32_t traits[most_values];
  cudaop_dl_type elements[most_values];
};

struct Op : cudaop_op {
  /// The last few are the sizes in a kernel op's launch.
  cudaop_parameter slots[most_values + 4] = {};
  const Step* shapes[most_values + 4] = {};
  /// What stands between <<< and >>>, or null.
  const char* launch = nullptr;
  bool is_cooperative = false;
  bool is_dependent = false;
  /// Whether functions that take the same tensors give results of different types.
  bool conditions_decide_types = false;
  /// Set if a function has a condition.
  void (*choose_by_condition)(Call&) = nullptr;
  Overload overloads[most_overloads] = {};
  cudaop_function public_overloads[most_overloads] = {};
  Op* next = nullptr;

  Op() : cudaop_op{"", "", nullptr, 0, 0, slots, 0, public_overloads, nullptr} {}
};

/// This library's, in the order of their registration.
inline Op* all_ops = nullptr;
inline const cudaop_note* all_notes = nullptr;

/// Memory that lasts as long as a call, on the stack while it is little.
struct Arena {
  CUDAOP_DETAIL_WARM Arena() : used(0), blocks(nullptr) {}
  Arena(const Arena&) = delete;
  CUDAOP_DETAIL_WARM ~Arena() {
    while (void** block = blocks) {
      blocks = static_cast<void**>(*block);
      free(static_cast<void*>(block));
    }
  }

  CUDAOP_DETAIL_WARM void* take(size_t bytes) {
    const size_t words = (bytes + 7) / 8;
    if (used + words <= sizeof first / 8) return first + (used += words) - words;
    auto** block = static_cast<void**>(malloc(8 + bytes));
    if (block == nullptr) refuse("out of memory");
    *block = static_cast<void*>(blocks);
    blocks = block;
    return static_cast<void*>(block + 1);
  }

  size_t used;
  void** blocks;
  int64_t first[512];
};

/// Left uninitialised where that is quicker.
struct Call {
  const Op* op;
  const cudaop_caller* caller;
  /// The slots from `given` on are results that the call allocates.
  cudaop_argument values[most_values];
  int given;
  const Overload* overload;
  cudaop_dl_device device;
  void* stream;
  /// What the names in the shapes stand for, with a bit for each that has a value.
  int64_t symbols[most_dimensions];
  uint64_t bound;
  /// And "...". Its size is -1 until a tensor has shown it.
  const int64_t* rest;
  int64_t rest_size;
  Arena arena;
};

__attribute__((always_inline)) inline const Tensor* tensors_in(const cudaop_argument& value) {
  return static_cast<const Tensor*>(value.items);
}

/// A growing text that is never freed.
struct Text {
  char* data;
  size_t size;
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

/// Within a handler: what was thrown, after `start`. It lasts until this thread's next error.
CUDAOP_DETAIL_COLD const char* current_error(const char* start) {
  static thread_local char text[sizeof OpError::text];
  try {
    throw;
  } catch (const std::exception& error) {
    snprintf(text, sizeof text, "%s: %s", start, error.what());
  } catch (...) {
    snprintf(text, sizeof text, "%s: it threw something that is no std::exception", start);
  }
  return text;
}

}  // namespace cudaop::detail
#pragma GCC visibility pop
