"""Loads the op and compares it with torch on random input.

Usage: python check.py build/libaxpy.so
"""

import sys

import torch

torch.ops.load_library(sys.argv[1])
for device in ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]:
    x, y = torch.randn(2, 317, 1001, device=device)
    torch.testing.assert_close(torch.ops.axpy.axpy(1.5, x.T, y.T), (1.5 * x + y).T)
    print(f"axpy is right on {device}")
