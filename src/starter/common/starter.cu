#include <cudaop/op.hpp>

__global__ void scale_kernel(const float* x, float by, float* y, int64_t n) {
  const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
  if (i < n) y[i] = by * x[i];
}

void scale_gpu(cudaop::In<float> x, float by, cudaop::Out<float> y, cudaop::Stream stream) {
  scale_kernel<<<cudaop::blocks(x.numel(), 256), 256, 0, stream>>>(x.data(), by, y.data(),
                                                                   x.numel());
}

void scale_cpu(cudaop::In<float> x, float by, cudaop::Out<float> y) {
  for (int64_t i = 0; i < x.numel(); ++i) y[i] = by * x[i];
}

CUDAOP_OP("starter::scale(x[...], by=2.0) -> y[...]", scale_gpu, scale_cpu);
