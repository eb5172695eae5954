#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

namespace {

__global__ void axpy_kernel(float a, const float* x, float* y, int64_t n) {
  const int64_t i = blockIdx.x * static_cast<int64_t>(blockDim.x) + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

at::Tensor axpy_cuda(double a, const at::Tensor& x, const at::Tensor& y) {
  TORCH_CHECK(x.sizes() == y.sizes(), "axpy: x and y differ in shape");
  TORCH_CHECK(x.device() == y.device(), "axpy: x and y are on different devices");
  const c10::cuda::CUDAGuard guard(x.device());
  const at::Tensor input = x.contiguous();
  at::Tensor result = y.clone(at::MemoryFormat::Contiguous);
  const int64_t n = result.numel();
  if (n == 0) return result;
  axpy_kernel<<<(n + 255) / 256, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(
      static_cast<float>(a), input.const_data_ptr<float>(), result.data_ptr<float>(), n);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return result;
}

}  // namespace

TORCH_LIBRARY_IMPL(axpy, CUDA, m) { m.impl("axpy", axpy_cuda); }
