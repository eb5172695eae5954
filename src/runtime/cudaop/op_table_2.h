/* Version 2 of the C interface of a library with a CUDAOP_OP: cudaop_op_table(2) points to a
   cudaop_table_2. torch, JAX and cudaop.ops() are built on it. See docs/reference/ops.md. */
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

/* These three are laid out as DLPack's DLDataType, DLDevice and DLTensor, and use its numbers. */
struct cudaop_dl_type {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
};

struct cudaop_dl_device {
  int32_t device_type;
  int32_t device_id;
};

struct cudaop_dl_tensor {
  void* data;
  struct cudaop_dl_device device;
  int32_t ndim;
  struct cudaop_dl_type dtype;
  const int64_t* shape;
  /* In elements. Null means contiguous. */
  const int64_t* strides;
  uint64_t byte_offset;
};

/* CUDAOP_DL_ANY is for planning a call whose device is not known yet. */
enum { CUDAOP_DL_ANY, CUDAOP_DL_CPU, CUDAOP_DL_CUDA };

enum cudaop_kind {
  CUDAOP_KIND_IN,
  CUDAOP_KIND_IN_OUT,
  CUDAOP_KIND_OUT,
  CUDAOP_KIND_INTEGER,
  CUDAOP_KIND_REAL,
  CUDAOP_KIND_FLAG,
  CUDAOP_KIND_INTEGERS,
  CUDAOP_KIND_STRING
};

/* What else is true of a tensor parameter. */
enum cudaop_trait {
  CUDAOP_IS_OPTIONAL = 1,
  CUDAOP_IS_STRIDED = 2,
  /* The caller is to pass a contiguous copy of a tensor that is not contiguous. */
  CUDAOP_IS_COPIED = 4,
  CUDAOP_IS_LIST = 8,
  /* Four random int32, which the caller draws if its user gave none. */
  CUDAOP_IS_RANDOM = 16,
  /* A result whose size depends on the data. */
  CUDAOP_IS_DYNAMIC = 32,
  /* A result that the call fills with zeros before its function runs. */
  CUDAOP_IS_ZEROED = 64
};

struct cudaop_parameter {
  const char* name;
  /* As in the signature, or null. */
  const char* shape;
  const char* default_value;
  /* In torch's notation. */
  const char* type;
  int32_t kind;
  uint32_t traits;
};

struct cudaop_function {
  int32_t device_type;
  /* One for each parameter. */
  const struct cudaop_dl_type* elements;
};

struct cudaop_op {
  /* As "demo::axpy". */
  const char* name;
  /* In torch's notation. */
  const char* schema;
  /* Why the op cannot be used, or null. */
  const char* problem;
  /* The parameters are the arguments, then the results. */
  int32_t argument_count;
  int32_t parameter_count;
  const struct cudaop_parameter* parameters;
  int32_t function_count;
  const struct cudaop_function* functions;
  /* For torch's stable C interface. A tensor after the arguments gives the default device. */
  void (*torch_kernel)(uint64_t* stack, uint64_t arguments, uint64_t results);
};

enum cudaop_topic {
  CUDAOP_NOTE_BACKWARD,
  CUDAOP_NOTE_NO_GRADIENT,
  CUDAOP_NOTE_AUTOCAST,
  CUDAOP_NOTE_BATCHED
};

/* What CUDAOP_BACKWARD and the like say about an op, which may be another library's. */
struct cudaop_note {
  const char* op;
  int32_t topic;
  /* For CUDAOP_NOTE_NO_GRADIENT: empty for the whole op, or names in quotes, each with a comma. */
  const char* value;
  const struct cudaop_note* next;
};

/* What a parameter of a backward stands for. `parameter` counts among those of the first op. */
enum cudaop_role { CUDAOP_ROLE_VALUE, CUDAOP_ROLE_GRADIENT, CUDAOP_ROLE_CHANGED_VALUE };
struct cudaop_link {
  int32_t role;
  int32_t parameter;
};

struct cudaop_argument {
  /* cudaop_dl_tensor for a tensor or a list of them, int64_t for integers, char for a string. */
  const void* items;
  /* The number of items, which is 0 for a tensor that is left out; or an int; or a bool. */
  int64_t integer;
  double real;
};

enum { CUDAOP_PLAN = 1, CUDAOP_PLAN_SHAPES };

/* Any of the functions may be null. Those that return int return 0 on success. */
struct cudaop_caller {
  void* user;
  /* For a call with no tensor. */
  struct cudaop_dl_device device;
  /* The cudaStream_t for an op on a GPU. */
  void* stream;
  /* Comes first in a call on a GPU. It may replace the stream, and make the GPU current. */
  int (*enter)(void* user, int32_t gpu, int is_current, void** stream);
  /* Sets the `data` of a contiguous result. A list's items come in order. Parameter -1 is scratch
     space, which the caller frees once the stream is done with it. */
  int (*allocate)(void* user, int32_t parameter, struct cudaop_dl_tensor* tensor);
  /* If not 0, the call checks and allocates, but runs nothing. With CUDAOP_PLAN_SHAPES, it is no
     error if the arguments fit several functions whose results differ in type. */
  int32_t only_plan;
  /* For a plan with symbolic sizes: all sizes and integers are then the caller's handles. Besides
     + - * /, and < and > for the smaller and the larger, the sign is 'c' for the handle of the
     number a, 'n' for a number to show for a, 'v' for the number that a must then stay, '=' for 1
     if a and b can be equal, else 0, and '?' for a size that depends on the data. */
  int64_t (*arithmetic)(void* user, char sign, int64_t a, int64_t b);
};

struct cudaop_named_type {
  /* As torch and NumPy call it. */
  const char* name;
  struct cudaop_dl_type type;
};

/* A function that returns text returns null on success. The text lasts until this thread's next
   call. */
struct cudaop_table_2 {
  uint32_t version;
  /* The element types, up to one without a name. */
  const struct cudaop_named_type* elements;
  /* Null past the last op. */
  const struct cudaop_op* (*op)(size_t index);
  const struct cudaop_note* (*notes)(void);
  /* Fills in one link for each parameter of `backward`. Null in a library with no such note. */
  const char* (*link)(const struct cudaop_op* op, const struct cudaop_op* backward,
                      struct cudaop_link* links);
  /* `values` are the arguments. Results may follow them, and are then not allocated. Their types
     count in choosing the function. */
  const char* (*call)(const struct cudaop_op* op, const struct cudaop_argument* values,
                      size_t count, const struct cudaop_caller* caller);
};

/* The type of the symbol "cudaop_op_table". It returns null for a version that it does not have. */
typedef const struct cudaop_table_2* cudaop_op_table_function(uint32_t version);
