"""Tests the op: its values, its registration in torch, and its gradient.

Usage: python check.py build/libstarter.so
"""

import sys

import torch


def reference(x: torch.Tensor, by: float) -> torch.Tensor:
    return by * x


torch.ops.load_library(sys.argv[1])
scale = torch.ops.starter.scale.default

for device in ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]:
    for shape in [(), (0,), (1000,), (3, 257)]:
        x = torch.randn(shape, device=device)
        torch.testing.assert_close(scale(x, 3.0), reference(x, 3.0))
    x = torch.randn(3, 5, device=device, dtype=torch.float64, requires_grad=True)
    torch.library.opcheck(scale, (x, 3.0))
    torch.autograd.gradcheck(scale, (x, 3.0))
    print(f"starter::scale is right on {device}")
