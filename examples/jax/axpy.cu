#include <xla/ffi/api/ffi.h>

namespace ffi = xla::ffi;
using Floats = ffi::Buffer<ffi::F32>;

static ffi::Error axpy_cpu(float a, Floats x, Floats y, ffi::Result<Floats> result) {
  for (size_t i = 0; i < x.element_count(); ++i) {
    result->typed_data()[i] = a * x.typed_data()[i] + y.typed_data()[i];
  }
  return ffi::Error::Success();
}

XLA_FFI_DEFINE_HANDLER_SYMBOL(
    AxpyCpu, axpy_cpu, ffi::Ffi::Bind().Attr<float>("a").Arg<Floats>().Arg<Floats>().Ret<Floats>());

#if CUDAOP_WITH_CUDA
__global__ void axpy_kernel(float a, const float* x, const float* y, float* result, size_t n) {
  const size_t i = blockIdx.x * static_cast<size_t>(blockDim.x) + threadIdx.x;
  if (i < n) result[i] = a * x[i] + y[i];
}

static ffi::Error axpy_cuda(cudaStream_t stream, float a, Floats x, Floats y,
                            ffi::Result<Floats> result) {
  const size_t n = x.element_count();
  axpy_kernel<<<n / 256 + 1, 256, 0, stream>>>(a, x.typed_data(), y.typed_data(),
                                               result->typed_data(), n);
  const cudaError_t status = cudaGetLastError();
  return status == cudaSuccess ? ffi::Error::Success()
                               : ffi::Error::Internal(cudaGetErrorString(status));
}

XLA_FFI_DEFINE_HANDLER_SYMBOL(AxpyCuda, axpy_cuda,
                              ffi::Ffi::Bind()
                                  .Ctx<ffi::PlatformStream<cudaStream_t>>()
                                  .Attr<float>("a")
                                  .Arg<Floats>()
                                  .Arg<Floats>()
                                  .Ret<Floats>());
#endif
