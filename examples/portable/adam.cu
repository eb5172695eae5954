// One step of Adam for a whole model, with one launch for every 64 tensors.
#include <math.h>

#include <cudaop/op.hpp>

using cudaop::In;
using cudaop::InOut;
using cudaop::List;

namespace {

struct Batch {
  static constexpr int most = 64;
  struct {
    float* param;
    const float* grad;
    float* mean;
    float* square;
    int64_t count;
  } tensors[most];
  float beta1, beta2, rest1, rest2, step_size, correction, eps;

  CUDAOP_HOST_DEVICE void update(int tensor, int64_t first, int64_t stride) const {
    const auto& [param, grad, mean, square, count] = tensors[tensor];
    for (int64_t i = first; i < count; i += stride) {
      mean[i] = beta1 * mean[i] + rest1 * grad[i];
      square[i] = beta2 * square[i] + rest2 * grad[i] * grad[i];
      param[i] -= step_size * mean[i] / (sqrtf(square[i]) / correction + eps);
    }
  }
};

void run(const Batch& batch, int count, int64_t /*longest*/) {
  for (int tensor = 0; tensor < count; ++tensor) batch.update(tensor, 0, 1);
}

#if CUDAOP_WITH_CUDA
__global__ void adam_kernel(Batch batch) {
  batch.update(blockIdx.y, blockIdx.x * blockDim.x + threadIdx.x, gridDim.x * blockDim.x);
}

void run(const Batch& batch, int count, int64_t longest, cudaop::Stream stream) {
  const dim3 grid(cudaop::blocks(longest < 1 << 18 ? longest : 1 << 18, 256), count);
  adam_kernel<<<grid, 256, 0, stream>>>(batch);
}
#endif

template <typename... Stream>
void adam(List<InOut<float>> params, List<In<float>> grads, List<InOut<float>> means,
          List<InOut<float>> squares, int64_t step, double lr, double beta1, double beta2,
          float eps, Stream... stream) {
  cudaop::check(step > 0, "step counts from 1, but is %ld", step);
  Batch batch{{},
              float(beta1),
              float(beta2),
              float(1 - beta1),
              float(1 - beta2),
              float(lr / (1 - pow(beta1, step))),
              float(sqrt(1 - pow(beta2, step))),
              eps};
  for (int64_t next = 0; next < params.size();) {
    int count = 0;
    int64_t longest = 0;
    for (; count < Batch::most && next < params.size(); ++count, ++next) {
      batch.tensors[count] = {params[next].data(), grads[next].data(), means[next].data(),
                              squares[next].data(), params[next].numel()};
      if (params[next].numel() > longest) longest = params[next].numel();
    }
    run(batch, count, longest, stream...);
  }
}

}  // namespace

CUDAOP_OP(
    "demo::adam(params[...], grads[...], means[...], squares[...], step, lr=1e-3, beta1=0.9, "
    "beta2=0.999, eps=1e-8)",
    adam<>, CUDAOP_IF_CUDA(adam<cudaop::Stream>));
