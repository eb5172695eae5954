#pragma once

#include <cstddef>
#include <cstdint>

// The part of version 0.1 of XLA's C interface for foreign functions that a handler needs. Later
// versions only add fields at the end. A test compares the layout with jaxlib's header.

namespace cudaop::native::xla {

struct Extension {
  size_t size;
  int type;
  Extension* next;
};

struct Version {
  size_t size;
  Extension* extension;
  int major;
  int minor;
};

struct Metadata {
  size_t size;
  Version version;
  uint32_t traits;
};

constexpr int metadata_extension = 1;
struct MetadataExtension {
  Extension base;
  Metadata* metadata;
};

constexpr int invalid_argument = 3;
struct ErrorRequest {
  size_t size;
  Extension* extension;
  const char* message;
  int code;
};

/// For the stream, and for the device's index.
template <typename Answer>
struct Question {
  size_t size;
  Extension* extension;
  void* context;
  Answer answer;
};

struct Allocation {
  size_t size;
  Extension* extension;
  void* context;
  size_t bytes;
  size_t alignment;
  void* data;
};

struct Release {
  size_t size;
  Extension* extension;
  void* context;
  size_t bytes;
  void* data;
};

struct ErrorRelease {
  size_t size;
  Extension* extension;
  void* error;
};

/// Functions return an error, or null.
struct Api {
  size_t size;
  Extension* extension;
  Version version;
  void* internal;
  void* (*create_error)(ErrorRequest*);
  void* unused_1;
  void (*destroy_error)(ErrorRelease*);
  void* unused_2;
  void* (*get_stream)(Question<void*>*);
  void* unused_3[4];
  void* (*allocate)(Allocation*);
  void* (*release)(Release*);
  void* unused_4[6];
  void* (*get_device)(Question<int32_t>*);
};

struct Buffer {
  size_t size;
  Extension* extension;
  int element;
  void* data;
  int64_t rank;
  int64_t* sizes;
};

struct Array {
  int element;
  size_t count;
  void* data;
};

struct Buffers {
  size_t size;
  Extension* extension;
  int64_t count;
  int* types;
  Buffer** items;
};

struct Attributes {
  size_t size;
  Extension* extension;
  int64_t count;
  int* types;
  void** names;
  Array** items;
};

struct Frame {
  size_t size;
  Extension* extension;
  const Api* api;
  void* context;
  int stage;
  Buffers arguments;
  Buffers results;
  Attributes attributes;
};

/// XLA's number for each of cudaop::detail::elements.
constexpr int element_numbers[] = {11, 12, 10, 16, 2, 6, 3, 4, 5, 1, 7, 8, 9, 15, 18, 20, 19};

}  // namespace cudaop::native::xla
