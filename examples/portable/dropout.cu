// Dropout that stores no mask: the backward gets the same key, and so the same random numbers.
#include <cudaop/op.hpp>

using cudaop::Copied;
using cudaop::In;
using cudaop::Out;
using cudaop::Random;

namespace {

template <typename T>
CUDAOP_HOST_DEVICE T dropped(T value, float p, float chance) {
  return chance < p ? 0 : value / (1 - p);
}

template <typename T>
void dropout_cpu(Copied<In<T>> x, float p, Random random, Out<T> y) {
  cudaop::check(p >= 0 && p <= 1, "p is %g, which is no probability", p);
  for (int64_t i = 0; i < x.numel(); ++i) y[i] = dropped(x[i], p, random.uniform(i));
}

#if CUDAOP_WITH_CUDA
template <typename T>
__global__ void dropout_kernel(In<T> x, float p, Random random, Out<T> y) {
  const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
  if (i < x.numel()) y[i] = dropped(x[i], p, random.uniform(i));
}

template <typename T>
void dropout_gpu(Copied<In<T>> x, float p, Random random, Out<T> y, cudaop::Stream stream) {
  cudaop::check(p >= 0 && p <= 1, "p is %g, which is no probability", p);
  dropout_kernel<T><<<cudaop::blocks(x.numel(), 256), 256, 0, stream>>>(x, p, random, y);
}
#endif

}  // namespace

CUDAOP_OP("demo::dropout(x[...], p=0.5, key=None) -> y[...]", dropout_cpu<float>,
          dropout_cpu<double>, CUDAOP_IF_CUDA(dropout_gpu<float>, dropout_gpu<double>));

CUDAOP_OP("demo::dropout_backward(grad_y[...], p, key) -> grad_x[...]", dropout_cpu<float>,
          dropout_cpu<double>, CUDAOP_IF_CUDA(dropout_gpu<float>, dropout_gpu<double>));

CUDAOP_BACKWARD("demo::dropout", "demo::dropout_backward");
