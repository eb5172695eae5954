// RMSNorm over the last axis and its backward, in device code alone.
#include <cudaop/op.hpp>

using cudaop::BFloat16;
using cudaop::In;
using cudaop::Out;

namespace {

constexpr int threads = 256;

__device__ float block_sum(float value) {
  __shared__ float warps[threads / 32];
  for (int lanes = 16; lanes > 0; lanes /= 2) value += __shfl_xor_sync(~0U, value, lanes);
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
  __syncthreads();
  value = 0;
  for (const float sum : warps) value += sum;
  return value;
}

// One block a row.
template <typename T>
__global__ void forward(In<T> x, In<T> weight, float eps, Out<T> y, Out<float> rstd) {
  const int64_t n = weight.numel();
  const int64_t row = blockIdx.x * n;
  float squares = 0;
  for (int64_t i = threadIdx.x; i < n; i += threads) squares += float{x[row + i]} * x[row + i];
  const float scale = rsqrtf(block_sum(squares) / n + eps);
  if (threadIdx.x == 0) rstd[blockIdx.x] = scale;
  for (int64_t i = threadIdx.x; i < n; i += threads) y[row + i] = x[row + i] * scale * weight[i];
}

// An op is one launch: a block for each row of grad_x, then one for each item of grad_weight.
template <typename T>
__global__ void backward(In<T> grad_y, In<T> x, In<T> weight, In<float> rstd, Out<T> grad_x,
                         Out<T> grad_weight) {
  const int64_t n = weight.numel();
  const int64_t rows = rstd.numel();
  float sum = 0;
  if (blockIdx.x >= rows) {
    const int64_t i = blockIdx.x - rows;
    for (int64_t row = threadIdx.x; row < rows; row += threads)
      sum += grad_y[row * n + i] * rstd[row] * x[row * n + i];
    sum = block_sum(sum);
    if (threadIdx.x == 0) grad_weight[i] = sum;
    return;
  }
  const int64_t row = blockIdx.x * n;
  const float scale = rstd[blockIdx.x];
  for (int64_t i = threadIdx.x; i < n; i += threads)
    sum += float{grad_y[row + i]} * weight[i] * x[row + i];
  const float pull = block_sum(sum) * scale * scale / n;
  for (int64_t i = threadIdx.x; i < n; i += threads)
    grad_x[row + i] = scale * (float{grad_y[row + i]} * weight[i] - x[row + i] * pull);
}

}  // namespace

CUDAOP_KERNEL_OP(
    "kernels::rms_norm(x[..., n], weight[n], eps=1e-6) -> y[..., n], rstd[...]"
    "<<<numel(x) / max(n, 1), 256>>>",
    forward<float>, forward<BFloat16>);

CUDAOP_KERNEL_OP(
    "kernels::rms_norm_backward(grad_y[..., n], x[..., n], weight[n], rstd[...])"
    "-> grad_x[..., n], grad_weight[n] <<<numel(rstd) + n, 256>>>",
    backward<float>, backward<BFloat16>);

CUDAOP_BACKWARD("kernels::rms_norm", "kernels::rms_norm_backward");
CUDAOP_NO_GRADIENT("kernels::rms_norm", "rstd");
