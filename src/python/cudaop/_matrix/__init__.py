"""`cudaop matrix`: a package's wheels for several releases of torch, CUDA and Python."""
