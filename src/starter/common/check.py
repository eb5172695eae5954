"""Usage: python check.py build/libstarter.so"""

import sys

import torch

torch.ops.load_library(sys.argv[1])
x = torch.randn(1000, device="cuda" if torch.cuda.is_available() else "cpu")
torch.testing.assert_close(torch.ops.starter.scale(x, 3.0), 3 * x)
print(f"starter::scale is right on {x.device}")
