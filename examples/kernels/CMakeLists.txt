cmake_minimum_required(VERSION 3.25)
project(kernels LANGUAGES CXX)

find_package(CudaOp REQUIRED)

add_cuda_op(kernels SOURCES axpy.cu rms_norm.cu)
add_cuda_op(matmul SOURCES matmul.cu ARCHITECTURES 9.0a)
