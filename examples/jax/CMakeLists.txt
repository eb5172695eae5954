cmake_minimum_required(VERSION 3.25)
project(jax_op LANGUAGES CXX)

find_package(CudaOp REQUIRED)

add_cuda_op(axpy SOURCES axpy.cu FRAMEWORK jax CUDA_OPTIONAL)
