// The indices of the elements that are not zero, in order: a result whose size the data gives.
#include <cudaop/op.hpp>

using cudaop::DynamicOut;
using cudaop::In;
using cudaop::Out;

namespace {

template <typename T>
CUDAOP_HOST_DEVICE void write_index(In<T> x, int64_t offset, Out<int64_t> index, int64_t row) {
  for (int64_t axis = x.dim(); axis-- > 0; offset /= x.size(axis))
    index[row * x.dim() + axis] = offset % x.size(axis);
}

template <typename T>
void nonzero_cpu(In<T> x, DynamicOut<int64_t> result) {
  int64_t count = 0;
  for (int64_t i = 0; i < x.numel(); ++i) count += x[i] != 0 ? 1 : 0;
  const Out<int64_t> index = result.allocate(count);
  for (int64_t i = 0, row = 0; i < x.numel(); ++i) {
    if (x[i] != 0) write_index(x, i, index, row++);
  }
}

#if CUDAOP_WITH_CUDA
constexpr int warps = 1024;

// Each warp has one stretch of x. The first pass counts, and the second, given `index`, writes.
template <typename T, typename... Index>
__global__ void nonzero_kernel(In<T> x, int64_t* counts, Index... index) {
  const int64_t stretch = (x.numel() + 32 * warps - 1) / (32 * warps) * 32;
  int64_t row = sizeof...(Index) > 0 ? counts[blockIdx.x] : 0;
  for (int64_t i = blockIdx.x * stretch + threadIdx.x; i < (blockIdx.x + 1) * stretch; i += 32) {
    const bool found = i < x.numel() && x[i] != 0;
    const unsigned lanes = __ballot_sync(~0U, found);
    if (found) (write_index(x, i, index, row + __popc(lanes & ((1U << threadIdx.x) - 1))), ...);
    row += __popc(lanes);
  }
  if (sizeof...(Index) == 0 && threadIdx.x == 0) counts[blockIdx.x + 1] = row;
}

__global__ void add_up_kernel(int64_t* counts) {
  counts[0] = 0;
  for (int warp = 0; warp < warps; ++warp) counts[warp + 1] += counts[warp];
}

template <typename T>
void nonzero_gpu(In<T> x, DynamicOut<int64_t> result, cudaop::Scratch scratch,
                 cudaop::Stream stream) {
  cudaop::check(x.dim() <= 8, "x has more axes than a kernel sees");
  int64_t* counts = scratch.allocate<int64_t>(warps + 1);
  nonzero_kernel<<<warps, 32, 0, stream>>>(x, counts);
  add_up_kernel<<<1, 1, 0, stream>>>(counts);
  int64_t count = 0;
  cudaMemcpyAsync(&count, counts + warps, sizeof count, cudaMemcpyDeviceToHost, stream);
  const cudaError_t status = cudaStreamSynchronize(stream);
  cudaop::check(status == cudaSuccess, "cannot wait for the count: %s", cudaGetErrorString(status));
  nonzero_kernel<<<warps, 32, 0, stream>>>(x, counts, result.allocate(count));
}
#endif

}  // namespace

CUDAOP_OP("demo::nonzero(x) -> index[?, ndim(x)]", nonzero_cpu<float>, nonzero_cpu<bool>,
          CUDAOP_IF_CUDA(nonzero_gpu<float>, nonzero_gpu<bool>));
