#[=[
```cmake
cudaop_enable_language()
```

Takes the place of `CUDA` in `project()`. CMake's own CUDA language and `FindCUDAToolkit` then use
CudaOp's toolchain, and compiles go through its cache unless you have set a launcher. A PTX, cubin or
OptiX target that names no architecture gets the oldest of the default list. If the project has
enabled the language itself, this changes nothing.
]=]
macro(cudaop_enable_language)
  # A macro, because enable_language() must be called at file scope.
  if(${ARGC} GREATER 0)
    _cudaop_fail("cudaop_enable_language(): unknown keyword '${ARGV0}'" "call it with no arguments")
  endif()
  _cudaop_set_up_language()
  enable_language(CUDA)
endmacro()

function(_cudaop_set_up_language)
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  get_property(ours GLOBAL PROPERTY CUDAOP_DEFAULT_ARCHITECTURES SET)
  if(CUDA IN_LIST languages AND NOT ours)
    return()
  endif()
  set(question "")
  _cudaop_enable_cuda("cudaop_enable_language()" language)
  if(CMAKE_CUDA_ARCHITECTURES OR "${CMAKE_CUDA_ARCHITECTURES}" STREQUAL "")
    _cudaop_own(CMAKE_CUDA_ARCHITECTURES "${CudaOp_OP_ARCHITECTURES}")
    set(CMAKE_CUDA_ARCHITECTURES "${CudaOp_OP_ARCHITECTURES}" PARENT_SCOPE)
  endif()
  if(CudaOp_LANGUAGE_RUNTIME AND NOT CMAKE_CUDA_RUNTIME_LIBRARY)
    _cudaop_own(CMAKE_CUDA_RUNTIME_LIBRARY "${CudaOp_LANGUAGE_RUNTIME}")
    set(CMAKE_CUDA_RUNTIME_LIBRARY "${CudaOp_LANGUAGE_RUNTIME}" PARENT_SCOPE)
  endif()
  if(CudaOp_LANGUAGE_ROOT)
    _cudaop_own(CUDAToolkit_ROOT "${CudaOp_LANGUAGE_ROOT}")
    set(CUDAToolkit_ROOT "${CudaOp_LANGUAGE_ROOT}" PARENT_SCOPE)
  endif()
  # CMake takes the toolkit's libraries for the system's, which the loader finds by itself.
  set(CMAKE_BUILD_RPATH ${CMAKE_BUILD_RPATH} ${CudaOp_CUDART_RUN_PATH} PARENT_SCOPE)
  if(NOT DEFINED CMAKE_CUDA_COMPILER_LAUNCHER)
    get_target_property(tool CudaOp::cudaop IMPORTED_LOCATION)
    set(CMAKE_CUDA_COMPILER_LAUNCHER "${tool}" compile PARENT_SCOPE)
  endif()
endfunction()
