"""A plain op, which needs neither CudaOp nor a framework to load."""

import ctypes
from pathlib import Path

_axpy = ctypes.CDLL(str(Path(__file__).with_name("libaxpy.so"))).axpy
_axpy.argtypes = [ctypes.c_float, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_long, ctypes.c_void_p]
_axpy.restype = ctypes.c_char_p


def axpy(a: float, x: int, y: int, n: int, stream: int = 0) -> None:
    """y += a * x, for the addresses of n floats on the GPU."""
    error = _axpy(a, x, y, n, stream)
    if error:
        raise RuntimeError(error.decode())
