// Lets an op have one body for the CPU and the GPU.
#pragma once

#include <cudaop/op.hpp>

template <typename Body>
__global__ void each_kernel(int64_t count, Body body) {
  const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
  if (i < count) body(i);
}

template <typename Body>
void each(int64_t count, Body body) {
  for (int64_t i = 0; i < count; ++i) body(i);
}

template <typename Body>
void each(int64_t count, Body body, cudaop::Stream stream) {
  each_kernel<<<cudaop::blocks(count, 64), 64, 0, stream>>>(count, body);
}

#define BODY [=] __host__ __device__(int64_t i)
#define BOTH(function) function<>, function<cudaop::Stream>
