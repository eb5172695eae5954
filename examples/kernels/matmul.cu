// c = a times b transposed, in bfloat16, as a linear layer computes it. For Hopper: one warp loads
// tiles through the TMA, and two warpgroups multiply them with wgmma. matmul.py tunes and runs it.
#include <cudaop/op.hpp>

// How many tiles wait in shared memory.
#ifndef STAGES
#define STAGES 4
#endif
// Blocks that run together share so many rows of tiles, which then stay in the L2 cache.
#ifndef GROUP
#define GROUP 8
#endif

using cudaop::BFloat16;

template <unsigned rows>
using Operand = cudaop::Tiled<cudaop::In<BFloat16>, cudaop::Tile<rows, 64>, /*swizzle=*/128>;

constexpr int height = 128;
constexpr int depth = 64;
constexpr int row_bytes = 2 * depth;
constexpr int multiplying_threads = 256;

// Barriers and tiles are named by their addresses in shared memory.

__device__ inline void wait(unsigned barrier, unsigned phase) {
  asm volatile(
      "{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], %1;"
      " @!done bra again; }" ::"r"(barrier),
      "r"(phase)
      : "memory");
}

__device__ inline void arrive(unsigned barrier) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(barrier) : "memory");
}

// What lies outside the tensor arrives as zeros.
__device__ inline void load(unsigned tile, const cudaop::TensorMap& map, int row, int column,
                            unsigned barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3}], [%4];" ::"r"(tile),
      "l"(&map), "r"(column), "r"(row), "r"(barrier)
      : "memory");
}

// For wgmma, in units of 16 bytes. Eight rows take 1,024 bytes, and are swizzled by 128.
__device__ inline uint64_t describe(unsigned tile) {
  return (tile & 0x3FFFF) >> 4 | 1ULL << 16 | (1024ULL >> 4) << 32 | 1ULL << 62;
}

#define FOUR(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SIXTEEN(i) FOUR(i), FOUR(i + 4), FOUR(i + 8), FOUR(i + 12)
#define SIXTY_FOUR(i) SIXTEEN(i), SIXTEEN(i + 16), SIXTEEN(i + 32), SIXTEEN(i + 48)
#define LOW                                                                                    \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, " \
  "%20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, " \
  "%38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, " \
  "%56, %57, %58, %59, %60, %61, %62, %63"
#define HIGH                                                                                   \
  "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81, " \
  "%82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, %98, %99, " \
  "%100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, %112, %113, %114, " \
  "%115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"

// Each starts to add the product of 64 x 16 and 16 x `width` elements to the warpgroup's sums.
__device__ inline void multiply(float (&sums)[64], uint64_t a, uint64_t b) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {" LOW
               "}, %64, %65, 1, 1, 1, 0, 0;"
               : SIXTY_FOUR(0)
               : "l"(a), "l"(b));
}
__device__ inline void multiply(float (&sums)[128], uint64_t a, uint64_t b) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16 {" LOW ", " HIGH
               "}, %128, %129, 1, 1, 1, 0, 0;"
               : SIXTY_FOUR(0), SIXTY_FOUR(64)
               : "l"(a), "l"(b));
}

// Writes a thread's sums, of which the first belongs at `to`. So many rows and columns are left
// there.
template <int count>
__device__ void store(float (&sums)[count], BFloat16* to, int rows, int columns, int64_t n) {
  const int inside[] = {rows > 0 ? columns : 0, rows > 8 ? columns : 0};
#pragma unroll
  for (int i = 0; i < count; i += 2) {
    const int column = i / 4 * 8;
    asm volatile(
        "{ .reg .pred inside; .reg .b32 pair; setp.lt.s32 inside, %3, %4;"
        " cvt.rn.bf16x2.f32 pair, %2, %1; @inside st.global.b32 [%0], pair; }" ::"l"(
            to + i / 2 % 2 * 8 * n + column),
        "f"(sums[i]), "f"(sums[i + 1]), "r"(column), "r"(inside[i / 2 % 2]));
  }
}

// Each block takes every gridDim.x-th tile of c, which has `height` rows and `width` columns.
template <int width>
__global__ __launch_bounds__(multiplying_threads + 32,
                             1) void matmul(const __grid_constant__ Operand<height> a,
                                            const __grid_constant__ Operand<width> b,
                                            cudaop::Out<BFloat16> c) {
  constexpr int stage_bytes = (height + width) * row_bytes;
  extern __shared__ char memory[];
  const unsigned stages = (static_cast<unsigned>(__cvta_generic_to_shared(memory)) + 1023) & ~1023U;
  const unsigned full = stages + STAGES * stage_bytes;
  const unsigned empty = full + 8 * STAGES;
  if (threadIdx.x < STAGES) {
    asm volatile(
        "mbarrier.init.shared.b64 [%0], 1; mbarrier.init.shared.b64 [%1], %2;"
        " fence.proxy.async.shared::cta;" ::"r"(full + 8 * threadIdx.x),
        "r"(empty + 8 * threadIdx.x), "n"(multiplying_threads)
        : "memory");
  }
  __syncthreads();
  // The launch is `dependent`, so the kernel before this one may have been running until now.
  asm volatile("griddepcontrol.wait;" ::: "memory");
  if (c.numel() == 0 || threadIdx.x > multiplying_threads) return;

  const int n = b.size(0);
  const int m = c.numel() / n;
  const int k = b.size(1);
  const int tiles_down = (m + height - 1) / height;
  const int tiles_across = (n + width - 1) / width;
  unsigned step = 0;
  for (int tile = blockIdx.x; tile < tiles_down * tiles_across; tile += gridDim.x) {
    const int first = tile / (GROUP * tiles_across) * GROUP;
    const int rows_in_group = min(GROUP, tiles_down - first);
    const int within = tile % (GROUP * tiles_across);
    const int top = (first + within % rows_in_group) * height;
    const int left = within / rows_in_group * width;

    if (threadIdx.x == multiplying_threads) {
#pragma unroll 1
      for (int at = 0; at < k; at += depth, ++step) {
        const unsigned stage = step % STAGES;
        wait(empty + 8 * stage, step / STAGES % 2 ^ 1);
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(full + 8 * stage),
                     "n"(stage_bytes)
                     : "memory");
        const unsigned to = stages + stage * stage_bytes;
        load(to, a.map, top, at, full + 8 * stage);
        load(to + height * row_bytes, b.map, left, at, full + 8 * stage);
      }
      continue;
    }

    float sums[width / 2] = {};
#pragma unroll 1
    for (int at = 0; at < k; at += depth, ++step) {
      const unsigned from = stages + step % STAGES * stage_bytes;
      wait(full + 8 * (step % STAGES), step / STAGES % 2);
      asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
      const uint64_t of_a = describe(from + threadIdx.x / 128 * 64 * row_bytes);
      const uint64_t of_b = describe(from + height * row_bytes);
#pragma unroll
      for (int part = 0; part < depth / 16; ++part)
        multiply(sums, of_a + 2 * part, of_b + 2 * part);
      // This step's products go on, while the stage of the one before is handed back.
      asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::
                       : "memory");
      if (at > 0) arrive(empty + 8 * ((step - 1) % STAGES));
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    if (k > 0) arrive(empty + 8 * ((step - 1) % STAGES));

    const int row = top + threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4;
    const int column = left + threadIdx.x % 4 * 2;
    store(sums, c.data() + int64_t{row} * n + column, m - row, n - column, n);
  }
}

// Wide tiles are quicker, if there are enough of them for all multiprocessors.
CUDAOP_KERNEL_OP(
    "kernels::matmul(a[..., k], b[n, k]) -> c[..., n]"
    "<<<sm_count, 288, " CUDAOP_TEXT(STAGES) " * 48 * 1024 + 2048, dependent>>>",
    CUDAOP_WHEN("n % 2 == 0 && numel(a) * n >= 128 * 256 * sm_count * k", matmul<256>),
    CUDAOP_WHEN("n % 2 == 0", matmul<128>));
CUDAOP_BATCHED("kernels::matmul");
