// Lists a library's ops and calls one on this program's own memory, with no torch.
// Usage: call_from_c build/libdemo.so
#include <cudaop/op_table.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char** argv) {
  void* library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (library == NULL)
    return fprintf(stderr, "%s\n", argc == 2 ? dlerror() : "name the library") != 0;
  cudaop_op_table_function* get_table =
      (cudaop_op_table_function*)dlsym(library, "cudaop_op_table");
  const struct cudaop_table* table = get_table(CUDAOP_TABLE_VERSION);
  size_t rms_norm = 0;
  for (size_t op = 0; op < table->count(); ++op) {
    puts(table->schema(op));
    if (strcmp(table->name(op), "demo::rms_norm") == 0) rms_norm = op;
  }

  const int64_t sizes[] = {2};
  float x[] = {3, 4};
  float weight[] = {1, 2};
  float y[2];
  float rstd;
  const struct cudaop_value values[] = {
      {.tensor = {x, CUDAOP_FLOAT32, CUDAOP_CPU, 1, sizes, NULL}},
      {.tensor = {weight, CUDAOP_FLOAT32, CUDAOP_CPU, 1, sizes, NULL}},
      {.real = 1e-6},
      {.tensor = {y, CUDAOP_FLOAT32, CUDAOP_CPU, 1, sizes, NULL}},
      {.tensor = {&rstd, CUDAOP_FLOAT32, CUDAOP_CPU, 0, NULL, NULL}},
  };
  const char* error = table->call(rms_norm, values, 5, NULL);
  if (error != NULL) return fprintf(stderr, "%s\n", error) != 0;
  printf("rms_norm: %f %f\n", y[0], y[1]);
  return 0;
}
