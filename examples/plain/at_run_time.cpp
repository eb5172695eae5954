#include <cudaop/load.hpp>

#include "check.hpp"

int main() try {
  cudaop::Recipe recipe;
  recipe.name = "axpy";
  recipe.sources = {AXPY_SOURCE};
  recipe.cuda_optional = true;
  const cudaop::Library library = cudaop::load(recipe);
  return check("at run time",
               library.function<const char*(float, const float*, float*, long)>("axpy"));
} catch (const cudaop::Error& error) {
  std::fprintf(stderr, "%s", error.what());
  return 1;
}
