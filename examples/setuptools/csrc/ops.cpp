#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/library.h>

cudaError_t square_in_place(float* x, int64_t n, cudaStream_t stream);

namespace {

at::Tensor square(const at::Tensor& x) {
  if (!x.is_cuda()) return x.mul(x);
  const c10::cuda::CUDAGuard guard(x.device());
  at::Tensor y = x.clone(at::MemoryFormat::Contiguous);
  C10_CUDA_CHECK(
      square_in_place(y.data_ptr<float>(), y.numel(), c10::cuda::getCurrentCUDAStream()));
  return y;
}

}  // namespace

TORCH_LIBRARY(square, m) { m.def("square(Tensor x) -> Tensor"); }

TORCH_LIBRARY_IMPL(square, CompositeExplicitAutograd, m) { m.impl("square", square); }
