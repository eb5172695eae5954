#include <cudaop/op.hpp>

using cudaop::In;
using cudaop::Out;

template <typename T>
__global__ void scale_kernel(In<T> x, T by, Out<T> y) {
  const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
  if (i < x.numel()) y[i] = by * x[i];
}

template <typename T>
void scale_gpu(In<T> x, T by, Out<T> y, cudaop::Stream stream) {
  scale_kernel<<<cudaop::blocks(x.numel(), 256), 256, 0, stream>>>(x, by, y);
}

template <typename T>
void scale_cpu(In<T> x, T by, Out<T> y) {
  for (int64_t i = 0; i < x.numel(); ++i) y[i] = by * x[i];
}

// gradcheck needs double.
CUDAOP_OP("starter::scale(x[...], by=2.0) -> y[...]", scale_gpu<float>, scale_gpu<double>,
          scale_cpu<float>, scale_cpu<double>);

// The gradient of scaling is scaling, so the same functions serve.
CUDAOP_OP("starter::scale_backward(grad_y[...], by) -> grad_x[...]", scale_gpu<float>,
          scale_gpu<double>, scale_cpu<float>, scale_cpu<double>);
CUDAOP_BACKWARD("starter::scale", "starter::scale_backward");
