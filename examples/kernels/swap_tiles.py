"""Launches swap_tiles.cu, with a cluster and a TMA descriptor. Needs a Hopper GPU or later."""

from pathlib import Path

import cudaop
import torch

swap = cudaop.kernel(Path(__file__).with_suffix(".cu").read_text(), "swap_tiles")
x = torch.randn(96, 256, device="cuda")
y = torch.empty_like(x)
swap((8, 3), (32, 32), cudaop.tensor_map(x, (32, 32)), y, cluster=2)
assert y.equal(x.view(96, 4, 2, 32).flip(2).view(96, 256))
print("swap_tiles is right")
