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

CUDAOP_KERNEL_OP("kernels::cluster_size(n) -> y[16] <<<16, 1, cluster=n>>>", cluster_size);
CUDAOP_KERNEL_OP("kernels::together(n) -> y[n] <<<n, 1, cooperative>>>", cluster_size);

__global__ void count_blocks(In<float> x, Zeroed<Out<float>> total, Out<int> per_block) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  for (int64_t i = blockIdx.x; i < x.numel(); i += gridDim.x) atomicAdd(total.data(), x[i]);
  per_block[blockIdx.x] = gridDim.x;
}

CUDAOP_KERNEL_OP("kernels::total(x) -> total[], per_block[sm_count] <<<sm_count, 1, dependent>>>",
                 count_blocks);

// The first gives up after a while. It sees the flag only if the second starts before it has ended.
__global__ void wait_for_flag(InOut<int> flags) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
  for (const long long start = clock64(); clock64() - start < 200000000 && flags[1] == 0;)
    flags[1] = atomicAdd(flags.data(), 0);
}

__global__ void set_flag(InOut<int> flags) { atomicExch(flags.data(), 1); }

CUDAOP_KERNEL_OP("kernels::wait_for_flag(flags[2]) <<<1, 1>>>", wait_for_flag);
CUDAOP_KERNEL_OP("kernels::set_flag_early(flags[2]) <<<1, 1, dependent>>>", set_flag);
CUDAOP_KERNEL_OP("kernels::set_flag(flags[2]) <<<1, 1>>>", set_flag);

__global__ void has_own_instructions(Out<bool> y) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  y[0] = true;
#else
  y[0] = false;
#endif
}

CUDAOP_KERNEL_OP("kernels::has_own_instructions() -> y[] <<<1, 1>>>", has_own_instructions);

using SmallTile = Tile<2, 4>;

// Copies the tile of x that starts at a row to the start of y, through the TMA both ways.
__global__ void copy_tile(const __grid_constant__ Tiled<Strided<In<float>>, SmallTile> x, int row,
                          const __grid_constant__ Tiled<Out<float>, SmallTile> y) {
#if __CUDA_ARCH__ >= 900
  asm volatile(
      "{ .shared .align 128 .b8 tile[32]; .shared .b64 arrived; .reg .pred done;"
      " mbarrier.init.shared.b64 [arrived], 1; fence.proxy.async.shared::cta;"
      " mbarrier.arrive.expect_tx.shared.b64 _, [arrived], 32;"
      " cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [tile], [%0, {%3, %1}], [arrived];"
      " again: mbarrier.try_wait.parity.shared.b64 done, [arrived], 0; @!done bra again;"
      " cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%2, {%3, %3}], [tile];"
      " cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; }" ::"l"(&x.map),
      "r"(row), "l"(&y.map), "r"(0)
      : "memory");
#endif
}

CUDAOP_KERNEL_OP("kernels::copy_tile(x, row) -> y[2, 4] <<<1, 1>>>", copy_tile);
CUDAOP_KERNEL_OP("kernels::copy_to_short_row(x, row) -> y[3] <<<1, 1>>>", copy_tile);
