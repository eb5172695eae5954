#[[
cudaop_enable_language()

Enables CMake's own CUDA language with the nvcc, host compiler, architectures and cudart that the
probe chose, and points FindCUDAToolkit at the same toolkit. It takes the place of CUDA in project()
or enable_language(). If the language is already enabled, it changes nothing.
]]
macro(cudaop_enable_language)
  # A macro, because enable_language() must be called at file scope.
  if(${ARGC} GREATER 0)
    message(
      FATAL_ERROR
      " cudaop_enable_language(): unknown keyword '${ARGV0}'\n fix: call it with no arguments"
    )
  endif()
  if(NOT CMAKE_CUDA_COMPILER_LOADED)
    _cudaop_prepare_language()
    enable_language(CUDA)
  endif()
endmacro()

function(_cudaop_prepare_language)
  _cudaop_settings(probe)
  _cudaop_probe("cudaop_enable_language()" --cuda=needed "${probe}")
  # CMake cannot change a compiler within one build folder.
  if(
    DEFINED CACHE{CUDAOP_LANGUAGE_TOOLS}
    AND NOT CUDAOP_LANGUAGE_TOOLS STREQUAL "${CudaOp_NVCC} with ${CudaOp_HOST_COMPILER}"
  )
    message(
      FATAL_ERROR
      " this build folder uses ${CUDAOP_LANGUAGE_TOOLS}, but the choice is now ${CudaOp_NVCC} with ${CudaOp_HOST_COMPILER}\n"
      " fix: configure with --fresh"
    )
  endif()
  set(CUDAOP_LANGUAGE_TOOLS "${CudaOp_NVCC} with ${CudaOp_HOST_COMPILER}" CACHE INTERNAL "")

  set(CMAKE_CUDA_COMPILER "${CudaOp_NVCC}" PARENT_SCOPE)
  set(CMAKE_CUDA_HOST_COMPILER "${CudaOp_HOST_COMPILER}" PARENT_SCOPE)
  set(CMAKE_CUDA_ARCHITECTURES "${CudaOp_ARCHITECTURES}" PARENT_SCOPE)
  set(CMAKE_CUDA_RUNTIME_LIBRARY "${CudaOp_LANGUAGE_RUNTIME}" PARENT_SCOPE)
  set(CMAKE_CUDA_FLAGS_INIT "${CMAKE_CUDA_FLAGS_INIT} ${CudaOp_LANGUAGE_FLAGS}" PARENT_SCOPE)
  set(CUDAToolkit_ROOT "${CudaOp_CUDA_ROOT}" PARENT_SCOPE)
  # Later probes must not take our own answers for the user's orders.
  set_property(GLOBAL PROPERTY CUDAOP_OWN_CMAKE_CUDA_ARCHITECTURES "${CudaOp_ARCHITECTURES}")
  set_property(GLOBAL PROPERTY CUDAOP_USERS_CMAKE_CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
  set_property(GLOBAL PROPERTY CUDAOP_OWN_CUDAToolkit_ROOT "${CudaOp_CUDA_ROOT}")
  set_property(GLOBAL PROPERTY CUDAOP_USERS_CUDAToolkit_ROOT "${CUDAToolkit_ROOT}")
endfunction()
