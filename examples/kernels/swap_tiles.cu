// For Hopper and later. Each block of a cluster of two loads a tile through the TMA, and then
// writes out its partner's, which it reads from that block's shared memory.
#include <cudaop/op.hpp>

constexpr int side = 32;

__device__ void sync_cluster() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

extern "C" __global__ void swap_tiles(const __grid_constant__ cudaop::TensorMap x, float* y) {
  __shared__ alignas(128) float tile[side][side];
  __shared__ uint64_t barrier;
  const auto tile_address = static_cast<unsigned>(__cvta_generic_to_shared(tile));
  const auto barrier_address = static_cast<unsigned>(__cvta_generic_to_shared(&barrier));
  if (threadIdx.x == 0 && threadIdx.y == 0) {
    asm volatile(
        "mbarrier.init.shared.b64 [%0], 1; fence.proxy.async.shared::cta;" ::"r"(barrier_address)
        : "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier_address),
                 "n"(4 * side * side));
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, "
        "{%2, %3}], [%4];" ::"r"(tile_address),
        "l"(&x), "r"(blockIdx.x * side), "r"(blockIdx.y * side), "r"(barrier_address)
        : "memory");
    for (unsigned done = 0; done == 0;) {
      asm volatile(
          "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
          : "=r"(done)
          : "r"(barrier_address)
          : "memory");
    }
  }
  sync_cluster();
  const float* partner = nullptr;
  asm("mapa.u64 %0, %1, %2;"
      : "=l"(partner)
      : "l"(&tile[threadIdx.y][threadIdx.x]), "r"(blockIdx.x % 2 ^ 1));
  y[(blockIdx.y * side + threadIdx.y) * gridDim.x * side + blockIdx.x * side + threadIdx.x] =
      *partner;
  sync_cluster();  // Shared memory must outlast its readers.
}
