#include <ATen/core/Tensor.h>
#include <torch/library.h>

namespace {

at::Tensor axpy_cpu(double a, const at::Tensor& x, const at::Tensor& y) {
  TORCH_CHECK(x.sizes() == y.sizes(), "axpy: x and y differ in shape");
  return y.add(x, a);
}

}  // namespace

TORCH_LIBRARY(axpy, m) { m.def("axpy(float a, Tensor x, Tensor y) -> Tensor"); }

TORCH_LIBRARY_IMPL(axpy, CPU, m) { m.impl("axpy", axpy_cpu); }
