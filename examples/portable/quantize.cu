// Quantisation to fp8 with one scale for each row, so that x is about q * scale.
#include <math.h>

#include <cudaop/op.hpp>

using cudaop::BFloat16;
using cudaop::Float8E4M3;
using cudaop::In;
using cudaop::Out;

namespace {

bool wants_power_of_two(cudaop::String scales) {
  cudaop::check(scales == "exact" || scales == "powers of two",
                "scales must be 'exact' or 'powers of two', not '%s'", scales.c_str());
  return scales != "exact";
}

CUDAOP_HOST_DEVICE float scale_for(float largest, bool power_of_two) {
  const float scale = fmaxf(largest, 1e-12F) / 448;
  int exponent = 0;
  return !power_of_two || frexpf(scale, &exponent) == 0.5F ? scale : ldexpf(1, exponent);
}

template <typename T>
void quantize_cpu(In<T> x, cudaop::String scales, Out<Float8E4M3> q, Out<float> scale) {
  const bool power_of_two = wants_power_of_two(scales);
  const int64_t n = x.size(-1);
  for (int64_t row = 0; row < scale.numel(); ++row) {
    float largest = 0;
    for (int64_t i = row * n; i < (row + 1) * n; ++i) largest = fmaxf(largest, fabsf(x[i]));
    scale[row] = scale_for(largest, power_of_two);
    for (int64_t i = row * n; i < (row + 1) * n; ++i) q[i] = x[i] / scale[row];
  }
}

#if CUDAOP_WITH_CUDA
// One warp a row.
template <typename T>
__global__ void quantize_kernel(In<T> x, bool power_of_two, Out<Float8E4M3> q, Out<float> scale) {
  if (blockIdx.x >= scale.numel()) return;
  const int64_t first = blockIdx.x * x.size(-1) + threadIdx.x;
  const int64_t end = (blockIdx.x + 1) * x.size(-1);
  float largest = 0;
  for (int64_t i = first; i < end; i += 32) largest = fmaxf(largest, fabsf(x[i]));
  for (int lanes = 16; lanes > 0; lanes /= 2)
    largest = fmaxf(largest, __shfl_xor_sync(~0U, largest, lanes));
  const float own = scale_for(largest, power_of_two);
  if (threadIdx.x == 0) scale[blockIdx.x] = own;
  for (int64_t i = first; i < end; i += 32) q[i] = x[i] / own;
}

template <typename T>
void quantize_gpu(In<T> x, cudaop::String scales, Out<Float8E4M3> q, Out<float> scale,
                  cudaop::Stream stream) {
  quantize_kernel<<<cudaop::blocks(scale.numel(), 1), 32, 0, stream>>>(
      x, wants_power_of_two(scales), q, scale);
}
#endif

}  // namespace

CUDAOP_OP("demo::quantize(x[..., n], scales='exact') -> q[..., n], scale[...]", quantize_cpu<float>,
          quantize_cpu<BFloat16>, CUDAOP_IF_CUDA(quantize_gpu<float>, quantize_gpu<BFloat16>));

CUDAOP_NO_GRADIENT("demo::quantize");
