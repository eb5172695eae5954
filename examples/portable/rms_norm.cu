// RMSNorm over the last axis, forward and backward, in float32 and bfloat16, on GPUs and the CPU.
#include <math.h>

#include <cudaop/op.hpp>

using cudaop::BFloat16;
using cudaop::In;
using cudaop::Out;

namespace {

#if CUDAOP_WITH_CUDA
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
__global__ void forward_kernel(const T* x, const T* weight, float eps, int64_t n, T* y,
                               float* rstd) {
  x += blockIdx.x * n;
  y += blockIdx.x * n;
  float squares = 0;
  for (int64_t i = threadIdx.x; i < n; i += threads) squares += float{x[i]} * x[i];
  const float scale = rsqrtf(block_sum(squares) / n + eps);
  if (threadIdx.x == 0) rstd[blockIdx.x] = scale;
  for (int64_t i = threadIdx.x; i < n; i += threads) y[i] = x[i] * scale * weight[i];
}

template <typename T>
__global__ void input_gradient_kernel(const T* grad_y, const T* x, const T* weight,
                                      const float* rstd, int64_t n, T* grad_x) {
  const int64_t row = blockIdx.x * n;
  const float scale = rstd[blockIdx.x];
  float dot = 0;
  for (int64_t i = threadIdx.x; i < n; i += threads)
    dot += float{grad_y[row + i]} * weight[i] * x[row + i];
  const float pull = block_sum(dot) * scale * scale / n;
  for (int64_t i = threadIdx.x; i < n; i += threads)
    grad_x[row + i] = scale * (float{grad_y[row + i]} * weight[i] - x[row + i] * pull);
}

// The sum over the rows is made in two fixed steps, so that every run gives the same bits.
template <typename T>
__global__ void partial_weight_gradient_kernel(const T* grad_y, const T* x, const float* rstd,
                                               int64_t rows, int64_t n, float* partial) {
  const int64_t i = blockIdx.x * int64_t{threads} + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  for (int64_t row = blockIdx.y; row < rows; row += gridDim.y)
    sum += grad_y[row * n + i] * rstd[row] * x[row * n + i];
  partial[blockIdx.y * n + i] = sum;
}

template <typename T>
__global__ void weight_gradient_kernel(const float* partial, int parts, int64_t n, T* grad_weight) {
  const int64_t i = blockIdx.x * int64_t{threads} + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  for (int part = 0; part < parts; ++part) sum += partial[part * n + i];
  grad_weight[i] = sum;
}

template <typename T>
void forward_gpu(In<T> x, In<T> weight, float eps, Out<T> y, Out<float> rstd,
                 cudaop::Stream stream) {
  if (rstd.numel() == 0) return;
  forward_kernel<<<cudaop::blocks(rstd.numel(), 1), threads, 0, stream>>>(
      x.data(), weight.data(), eps, weight.numel(), y.data(), rstd.data());
}

template <typename T>
void backward_gpu(In<T> grad_y, In<T> x, In<T> weight, In<float> rstd, Out<T> grad_x,
                  Out<T> grad_weight, cudaop::Scratch scratch, cudaop::Stream stream) {
  const int64_t rows = rstd.numel();
  const int64_t n = weight.numel();
  if (rows > 0) {
    input_gradient_kernel<<<cudaop::blocks(rows, 1), threads, 0, stream>>>(
        grad_y.data(), x.data(), weight.data(), rstd.data(), n, grad_x.data());
  }
  const unsigned columns = cudaop::blocks(n, threads);
  const unsigned parts = cudaop::blocks(rows < 2048 ? rows : 2048, 16);
  float* partial = scratch.allocate<float>(parts * n);
  partial_weight_gradient_kernel<<<dim3(columns, parts), threads, 0, stream>>>(
      grad_y.data(), x.data(), rstd.data(), rows, n, partial);
  weight_gradient_kernel<<<columns, threads, 0, stream>>>(partial, parts, n, grad_weight.data());
}
#endif

template <typename T>
void forward_cpu(In<T> x, In<T> weight, float eps, Out<T> y, Out<float> rstd) {
  const int64_t n = weight.numel();
  for (int64_t row = 0; row < rstd.numel(); ++row) {
    float squares = 0;
    for (int64_t i = row * n; i < (row + 1) * n; ++i) squares += float{x[i]} * x[i];
    rstd[row] = 1 / sqrtf(squares / n + eps);
    for (int64_t i = 0; i < n; ++i) y[row * n + i] = x[row * n + i] * rstd[row] * weight[i];
  }
}

template <typename T>
void backward_cpu(In<T> grad_y, In<T> x, In<T> weight, In<float> rstd, Out<T> grad_x,
                  Out<T> grad_weight, cudaop::Scratch scratch) {
  const int64_t n = weight.numel();
  float* sums = scratch.allocate<float>(n);
  for (int64_t i = 0; i < n; ++i) sums[i] = 0;
  for (int64_t row = 0; row < rstd.numel(); ++row) {
    const T* g = grad_y.data() + row * n;
    const T* v = x.data() + row * n;
    float dot = 0;
    for (int64_t i = 0; i < n; ++i) dot += float{g[i]} * weight[i] * v[i];
    const float pull = dot * rstd[row] * rstd[row] / n;
    for (int64_t i = 0; i < n; ++i) {
      grad_x[row * n + i] = rstd[row] * (float{g[i]} * weight[i] - v[i] * pull);
      sums[i] += g[i] * rstd[row] * v[i];
    }
  }
  for (int64_t i = 0; i < n; ++i) grad_weight[i] = sums[i];
}

}  // namespace

CUDAOP_OP("demo::rms_norm(x[..., n], weight[n], eps=1e-6) -> y[..., n], rstd[...]",
          forward_cpu<float>, forward_cpu<BFloat16>,
          CUDAOP_IF_CUDA(forward_gpu<float>, forward_gpu<BFloat16>));

CUDAOP_OP(
    "demo::rms_norm_backward(grad_y[..., n], x[..., n], weight[n], rstd[...]) -> grad_x[..., n], "
    "grad_weight[n]",
    backward_cpu<float>, backward_cpu<BFloat16>,
    CUDAOP_IF_CUDA(backward_gpu<float>, backward_gpu<BFloat16>));

CUDAOP_BACKWARD("demo::rms_norm", "demo::rms_norm_backward");
CUDAOP_NO_GRADIENT("demo::rms_norm", "rstd");
