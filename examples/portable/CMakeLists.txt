cmake_minimum_required(VERSION 3.25)
project(portable LANGUAGES CXX)

find_package(CudaOp REQUIRED)

add_cuda_op(demo SOURCES adam.cu axpy.cu dropout.cu nonzero.cu quantize.cu rms_norm.cu)
cudaop_install(TARGETS demo DESTINATION portable_demo WITH_SOURCES)
