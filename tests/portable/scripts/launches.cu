// Kernel ops with each kind of parameter and launch.
#include <cudaop/op.hpp>

using namespace cudaop;

__global__ void mixed(Strided<In<float>> x, Optional<In<float>> bias, int8_t times, double plus,
                      bool negate, Ints steps, Random random, Out<float> y) {
  extern __shared__ float staged[];
  __shared__ float fixed[4096];
  const int64_t i = threadIdx.y * blockDim.x + threadIdx.x;
  if (i >= x.numel()) return;
  fixed[i] = staged[i] = x[i * x.stride(0)];
  __syncthreads();
  y[i] = (negate ? -times : times) * staged[x.size(0) - 1 - i] + (bias ? bias[i] : 0) + plus +
         steps[i % steps.size()] + 0 * fixed[0] * random.uniform(i);
}

CUDAOP_KERNEL_OP(
    "kernels::mixed(x[n], bias[n]=None, times=1, plus=0.0, negate=False, steps=[0], key=None)"
    "<<<min(n, 1), dim3(8, (n + 7) / 8), 10000 * sizeof(x)>>> -> y[n]",
    mixed);

__global__ void cluster_size(int /*n*/, Out<int> y) {
#if __CUDA_ARCH__ >= 900
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(y[blockIdx.x]));
#endif
}

CUDAOP_KERNEL_OP("kernels::cluster_size(n) -> y[8] <<<8, 1, cluster=n>>>", cluster_size);
CUDAOP_KERNEL_OP("kernels::together(n) -> y[n] <<<n, 1, cooperative>>>", cluster_size);
