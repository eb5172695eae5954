cmake_minimum_required(VERSION 3.25)
project(plain LANGUAGES CXX)

find_package(CudaOp REQUIRED)

add_cuda_op(axpy SOURCES axpy.cu CUDA_OPTIONAL)

# Links the op like any other library.
add_executable(ahead_of_time ahead_of_time.cpp)
target_link_libraries(ahead_of_time PRIVATE axpy)

# Builds the same source when it runs.
add_executable(at_run_time at_run_time.cpp)
target_link_libraries(at_run_time PRIVATE CudaOp::runtime)
target_compile_definitions(at_run_time PRIVATE AXPY_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/axpy.cu")

# `cpack` makes an archive of the op, its header and a CMake package for its users.
set_target_properties(axpy PROPERTIES PUBLIC_HEADER axpy.h)
target_include_directories(axpy INTERFACE $<INSTALL_INTERFACE:include>)
cudaop_install(TARGETS axpy EXPORT Axpy WITH_SOURCES)
set(CPACK_GENERATOR TGZ)
include(CPack)
