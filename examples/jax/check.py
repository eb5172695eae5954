"""Calls the op under jax.jit and compares it with NumPy.

Usage: python check.py [build/libaxpy.so]; without a library, the op is built now.
"""

import sys
from pathlib import Path

import cudaop
import jax
import numpy as np

if len(sys.argv) > 1:
    library = sys.argv[1]
else:
    library = cudaop.load(
        "axpy", [Path(__file__).with_name("axpy.cu")], framework="jax", cuda_optional=True
    )

if jax.default_backend() == "gpu":
    target = cudaop.jax.register(library, "AxpyCuda")
else:
    target = cudaop.jax.register(library, "AxpyCpu", platform="cpu")


@jax.jit
def axpy(x, y):
    return jax.ffi.ffi_call(target, jax.ShapeDtypeStruct(x.shape, x.dtype))(x, y, a=np.float32(1.5))


x, y = np.random.default_rng().normal(size=(2, 100_003)).astype(np.float32)
np.testing.assert_allclose(axpy(x, y), 1.5 * x + y, atol=1e-5)
print(f"axpy is right on {jax.default_backend()}")
