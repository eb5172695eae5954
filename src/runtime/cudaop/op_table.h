/* Version 1 of the C interface of a library with a CUDAOP_OP. See also <cudaop/op_table_2.h>. */
#pragma once

#ifdef __CUDACC_RTC__ /* NVRTC has no C library. These are as libcu++ has them. */
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long long uint64_t;
#else
#include <stddef.h>
#include <stdint.h>
#endif

#define CUDAOP_TABLE_VERSION 1
#define CUDAOP_CPU (-1)

enum cudaop_element {
  CUDAOP_FLOAT32,
  CUDAOP_FLOAT64,
  CUDAOP_FLOAT16,
  CUDAOP_BFLOAT16,
  CUDAOP_INT8,
  CUDAOP_UINT8,
  CUDAOP_INT16,
  CUDAOP_INT32,
  CUDAOP_INT64,
  CUDAOP_BOOL,
  CUDAOP_OTHER_ELEMENT
};

struct cudaop_tensor {
  void* data;
  /* A cudaop_element. */
  int32_t element;
  /* A GPU's index, or CUDAOP_CPU. */
  int32_t device;
  /* -1 for an optional tensor that is left out. */
  int64_t dim;
  const int64_t* sizes;
  /* In elements. Null means contiguous. */
  const int64_t* strides;
};

/* One argument or result. Only the fields of its type are read. */
struct cudaop_value {
  struct cudaop_tensor tensor;
  double real;
  /* An int, a bool, or the length of `list`. */
  int64_t integer;
  const int64_t* list;
};

struct cudaop_context {
  /* The cudaStream_t for an op on a GPU. */
  void* stream;
  /* For an op that asks for scratch space. The caller frees it once the stream is done with it. */
  void* (*allocate)(void* user, size_t bytes, int32_t device);
  void* user;
};

struct cudaop_table {
  uint32_t version;
  size_t (*count)(void);
  /* As "demo::axpy". */
  const char* (*name)(size_t op);
  /* In torch's notation. */
  const char* (*schema)(size_t op);
  /* `values` are all the arguments, then the results in the caller's memory. Returns null, or an
     error's text, which lasts until this thread's next call. */
  const char* (*call)(size_t op, const struct cudaop_value* values, size_t count,
                      const struct cudaop_context* context);
};

/* The type of the symbol "cudaop_op_table". It returns null for a version that it does not have. */
typedef const struct cudaop_table* cudaop_op_table_function(uint32_t version);
