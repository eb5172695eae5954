#pragma once

/// y += a * x, on host memory. Returns where it ran, "GPU" or "CPU", or else CUDA's error.
extern "C" const char* axpy(float a, const float* x, float* y, long n);
