// Lists a library's ops and calls one on this program's own memory, with no torch.
// Usage: call_from_c build/libdemo.so
#include <cudaop/op_table_2.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char** argv) {
  void* library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (library == NULL)
    return fprintf(stderr, "%s\n", argc == 2 ? dlerror() : "name the library") != 0;
  cudaop_op_table_function* get_table =
      (cudaop_op_table_function*)dlsym(library, "cudaop_op_table");
  const struct cudaop_table_2* table = get_table(2);
  const struct cudaop_op* rms_norm = NULL;
  for (size_t index = 0; table->op(index) != NULL; ++index) {
    const struct cudaop_op* op = table->op(index);
    puts(op->schema);
    if (strcmp(op->name, "demo::rms_norm") == 0) rms_norm = op;
  }

  const struct cudaop_dl_device cpu = {CUDAOP_DL_CPU, 0};
  const struct cudaop_dl_type float32 = {.code = 2, .bits = 32, .lanes = 1};
  const int64_t shape[] = {2};
  float x[] = {3, 4};
  float weight[] = {1, 2};
  float y[2];
  float rstd;
  const struct cudaop_dl_tensor tensors[] = {
      {.data = x, .device = cpu, .ndim = 1, .dtype = float32, .shape = shape},
      {.data = weight, .device = cpu, .ndim = 1, .dtype = float32, .shape = shape},
      {.data = y, .device = cpu, .ndim = 1, .dtype = float32, .shape = shape},
      {.data = &rstd, .device = cpu, .ndim = 0, .dtype = float32},
  };
  // The arguments, then the results. For a tensor, `integer` says that there is one.
  const struct cudaop_argument values[] = {
      {.items = &tensors[0], .integer = 1}, {.items = &tensors[1], .integer = 1}, {.real = 1e-6},
      {.items = &tensors[2], .integer = 1}, {.items = &tensors[3], .integer = 1},
  };
  const struct cudaop_caller caller = {0};
  const char* error = table->call(rms_norm, values, 5, &caller);
  if (error != NULL) return fprintf(stderr, "%s\n", error) != 0;
  printf("rms_norm: %f %f\n", y[0], y[1]);
  return 0;
}
