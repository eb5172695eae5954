# The wheel puts this file into the environment's own share/ folder, where CMake looks when its bin/ is
# on PATH. The package itself lies in site-packages.
file(
  GLOB _cudaop_packages
  "${CMAKE_CURRENT_LIST_DIR}/../../../lib/python3*/*-packages/cudaop/share/cmake/CudaOp/CudaOpConfig.cmake"
)
list(POP_BACK _cudaop_packages _cudaop_package)
if(_cudaop_package)
  include("${_cudaop_package}")
else()
  set(CudaOp_FOUND FALSE)
  set(CudaOp_NOT_FOUND_MESSAGE "set CudaOp_DIR to what `cudaop --cmake-dir` prints")
endif()
unset(_cudaop_packages)
unset(_cudaop_package)
