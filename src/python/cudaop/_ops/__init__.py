"""Portable ops in Python.

The build embeds `abi`, `table`, `calling`, `torch_kernels`, `torch_gradient` and `torch_registry` in
<cudaop/op.hpp>, so that a library registers itself where CudaOp is not installed. They import
nothing else of this package.
"""
