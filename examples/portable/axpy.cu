#include <cudaop/op.hpp>

__global__ void axpy_kernel(float a, const float* x, float* y, int64_t n) {
  const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

void axpy(float a, cudaop::In<float> x, cudaop::InOut<float> y, cudaop::Stream stream) {
  axpy_kernel<<<cudaop::blocks(x.numel(), 256), 256, 0, stream>>>(a, x.data(), y.data(), x.numel());
}

CUDAOP_OP("demo::axpy(a, x[...], y[...])", axpy);
