add_library(cudaop_kernels MODULE kernels.cpp)
target_link_libraries(cudaop_kernels PRIVATE cudaop_headers ${CMAKE_DL_LIBS})
target_compile_definitions(cudaop_kernels PRIVATE CUDAOP_DETAIL_WARM=inline)
target_compile_options(cudaop_kernels PRIVATE -O2)
set_target_properties(cudaop_kernels PROPERTIES CXX_VISIBILITY_PRESET hidden)
install(TARGETS cudaop_kernels DESTINATION lib/cudaop)

# The call path of cudaop.ops(). One binary serves every CPython, and the tool does not need it.
find_package(Python 3.8 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python_Development.Module_FOUND)
  message(STATUS "Python's headers are missing, so cudaop.ops() will be slow, and not serve JAX")
  return()
endif()

add_library(
  cudaop_native
  MODULE
  array_face.cpp
  kernel_face.cpp
  module.cpp
  torch_face.cpp
  xla_face.cpp
)
target_link_libraries(cudaop_native PRIVATE cudaop_headers Python::Module ${CMAKE_DL_LIBS})
target_compile_definitions(
  cudaop_native
  PRIVATE Py_LIMITED_API=0x03080000 CUDAOP_DETAIL_WARM=inline
)
target_compile_options(cudaop_native PRIVATE -O2 -fno-plt)
set_target_properties(
  cudaop_native
  PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so CXX_VISIBILITY_PRESET hidden
)
install(TARGETS cudaop_native DESTINATION lib/cudaop)
