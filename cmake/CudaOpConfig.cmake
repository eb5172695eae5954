# find_package(CudaOp): runs the probe, and defines add_cuda_op() with the variables and targets that
# docs/cmake.md lists. A machine without CUDA is no error here; an op that needs it will say so.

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
