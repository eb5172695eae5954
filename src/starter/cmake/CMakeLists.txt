cmake_minimum_required(VERSION 3.25)
project(starter LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(CudaOp REQUIRED)

add_cuda_op(starter SOURCES starter.cu)
cudaop_install(TARGETS starter DESTINATION starter WITH_SOURCES)
