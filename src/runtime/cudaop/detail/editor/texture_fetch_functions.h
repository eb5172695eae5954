// CUDA 12 and later lack this header.
