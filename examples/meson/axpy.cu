__global__ void axpy_kernel(float a, const float* x, float* y, long n) {
  const long i = blockIdx.x * static_cast<long>(blockDim.x) + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

/// y += a * x, on device memory. Returns null, or CUDA's error.
extern "C" const char* axpy(float a, const float* x, float* y, long n, cudaStream_t stream) {
  axpy_kernel<<<n / 256 + 1, 256, 0, stream>>>(a, x, y, n);
  const cudaError_t status = cudaGetLastError();
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}
