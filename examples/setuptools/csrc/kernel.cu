#include <cstdint>

__global__ void square_kernel(float* x, int64_t n) {
  const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
  if (i < n) x[i] *= x[i];
}

cudaError_t square_in_place(float* x, int64_t n, cudaStream_t stream) {
  if (n > 0) square_kernel<<<(n + 255) / 256, 256, 0, stream>>>(x, n);
  return cudaGetLastError();
}
