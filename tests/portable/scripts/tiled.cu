// A product of elements that passes through the TMA, with a backward. For hopper_oracle.py.
#include <cudaop/op.hpp>

using namespace cudaop;

template <typename View>
using Rows = Tiled<View, Tile<ROWS, 4>>;

// The block's tile of x, times the same elements of w, goes to y. Each thread has one element.
__device__ void multiply_tile(const TensorMap& x, In<float> w, const TensorMap& y) {
  __shared__ alignas(128) float tile[4 * ROWS];
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(tile));
  const int row = blockIdx.x * ROWS;
  if (threadIdx.x == 0) {
    asm volatile(
        "{ .shared .b64 arrived; .reg .pred done;"
        " mbarrier.init.shared.b64 [arrived], 1; fence.proxy.async.shared::cta;"
        " mbarrier.arrive.expect_tx.shared.b64 _, [arrived], %4;"
        " cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {%2, %3}], [arrived];"
        " again: mbarrier.try_wait.parity.shared.b64 done, [arrived], 0; @!done bra again;"
        " mbarrier.inval.shared.b64 [arrived]; }" ::"r"(address),
        "l"(&x), "r"(0), "r"(row), "n"(16 * ROWS)
        : "memory");
  }
  __syncthreads();
  const int64_t i = 4 * row + threadIdx.x;
  if (i < w.numel()) tile[threadIdx.x] *= WRONG ? 7 : w[i];
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  if (threadIdx.x == 0) {
    asm volatile(
        "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%1, {%2, %3}], [%0];"
        " cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"r"(address),
        "l"(&y), "r"(0), "r"(row)
        : "memory");
  }
  __syncthreads();
}

__global__ void times(const __grid_constant__ Rows<In<float>> x, In<float> w,
                      const __grid_constant__ Rows<Out<float>> y) {
  multiply_tile(x.map, w, y.map);
}

__global__ void times_backward(const __grid_constant__ Rows<In<float>> grad_y, In<float> x,
                               In<float> w, const __grid_constant__ Rows<Out<float>> grad_x,
                               const __grid_constant__ Rows<Out<float>> grad_w) {
  multiply_tile(grad_y.map, w, grad_x.map);
  multiply_tile(grad_y.map, x, grad_w.map);
}

#define LAUNCH "<<<numel(x) / 4 / " CUDAOP_TEXT(ROWS) " + 1, 4 * " CUDAOP_TEXT(ROWS) ">>>"
CUDAOP_KERNEL_OP("test_tiled::times(x[..., 4], w[..., 4]) -> y[..., 4]" LAUNCH, times);
CUDAOP_KERNEL_OP(
    "test_tiled::times_backward(grad_y[..., 4], x[..., 4], w[..., 4])"
    " -> grad_x[..., 4], grad_w[..., 4]" LAUNCH,
    times_backward);
CUDAOP_BACKWARD("test_tiled::times", "test_tiled::times_backward");
CUDAOP_BATCHED("test_tiled::times");
