"""Portable ops in Python.

The build embeds the modules that src/embed_scripts.cmake lists in <cudaop/op.hpp>, so that a library
registers itself where CudaOp is not installed. They need nothing else of this package.
"""
