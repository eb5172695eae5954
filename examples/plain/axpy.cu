#include "axpy.h"

#if CUDAOP_WITH_CUDA
__global__ void axpy_kernel(float a, const float* x, float* y, long n) {
  const long i = blockIdx.x * static_cast<long>(blockDim.x) + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

static cudaError_t axpy_on_gpu(float a, const float* x, float* y, long n) {
  const size_t bytes = n * sizeof(float);
  float* both = nullptr;
  cudaError_t status = cudaMalloc(&both, 2 * bytes);
  if (status != cudaSuccess) return status;
  cudaMemcpy(both, x, bytes, cudaMemcpyHostToDevice);
  cudaMemcpy(both + n, y, bytes, cudaMemcpyHostToDevice);
  axpy_kernel<<<(n + 255) / 256, 256>>>(a, both, both + n, n);
  cudaMemcpy(y, both + n, bytes, cudaMemcpyDeviceToHost);
  status = cudaGetLastError();
  cudaFree(both);
  return status;
}
#endif

const char* axpy(float a, const float* x, float* y, long n) {
#if CUDAOP_WITH_CUDA
  int gpus = 0;
  if (n > 0 && cudaGetDeviceCount(&gpus) == cudaSuccess && gpus > 0) {
    const cudaError_t status = axpy_on_gpu(a, x, y, n);
    return status == cudaSuccess ? "GPU" : cudaGetErrorString(status);
  }
#endif
  for (long i = 0; i < n; ++i) y[i] += a * x[i];
  return "CPU";
}
