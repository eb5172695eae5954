#[=[
```cmake
find_package(CudaOp REQUIRED [COMPONENTS torch|jax])
```

Chooses a toolchain, and defines the commands below. A machine without CUDA is no error until an op
needs it. The build configures again when the chosen nvcc, compiler or framework changes. With a
component, these describe that framework's toolchain:

| name | value |
|---|---|
| `CudaOp_CUDA_FOUND`, `CudaOp_CUDA_ROOT`, `CudaOp_CUDA_VERSION`, `CudaOp_CUDA_INCLUDE_DIRS` | the toolkit |
| `CudaOp_NVCC`, `CudaOp_HOST_COMPILER` | paths |
| `CudaOp_MAX_COMPUTE_CAPABILITY` | nvcc's ceiling, as `12.1` |
| `CudaOp_ARCHITECTURES` | as `90-real;90-virtual` |
| `CudaOp_FRAMEWORK_VERSION` | as `2.11.0`; also set by each op with a `FRAMEWORK` |
| `CudaOp_VARIANT` | a directory name for packaging, as `torch2.11-cu13.0-x86_64`; it describes the last op with a `FRAMEWORK`, or if there is none, the last op |
| `CudaOp_CUDART_LINK_FLAG` | a list of link flags |
| `CudaOp::cudaop` | the tool |
| `CudaOp::runtime` | the headers `<cudaop/...>` |
| `CudaOp::cudart`, `CudaOp::driver`, `CudaOp::nvml`, `CudaOp::cublas`, `CudaOp::nvrtc`, … | each library that the toolkit has; within an op, that op's own copy |
]=]

if(CMAKE_VERSION VERSION_LESS 3.25)
  set(CudaOp_FOUND FALSE)
  set(CudaOp_NOT_FOUND_MESSAGE "CudaOp needs CMake 3.25 or later (pip install cmake)")
  return()
endif()

# Functions keep the policies that they were defined under, so the project's own stay as they are.
cmake_policy(PUSH)
cmake_policy(VERSION 3.25...4.1)
include("${CMAKE_CURRENT_LIST_DIR}/detail/probe.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/package.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/keywords.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/language.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/op_sources.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/other_targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/complete_op.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/mend_find_toolkit.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/add_cuda_op.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/cudaop_enable_language.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/cudaop_install.cmake")
cmake_policy(POP)

_cudaop_set_up_package("${CMAKE_CURRENT_LIST_DIR}/../../..")
