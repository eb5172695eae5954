#include <cudaop/op.hpp>

template <class T>
__global__ void axpy(float a, cudaop::In<T> x, cudaop::InOut<T> y) {
  const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
  if (i < x.numel()) y[i] = a * x[i] + y[i];
}

CUDAOP_KERNEL_OP("kernels::axpy(a, x[n], y[n]) <<<(n + 255) / 256, 256>>>", axpy<float>,
                 axpy<cudaop::Half>);
