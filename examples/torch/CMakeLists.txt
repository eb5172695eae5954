cmake_minimum_required(VERSION 3.25)
project(torch_op LANGUAGES CXX)

find_package(CudaOp REQUIRED)

add_cuda_op(axpy SOURCES axpy.cpp axpy.cu FRAMEWORK torch CUDA_OPTIONAL)
