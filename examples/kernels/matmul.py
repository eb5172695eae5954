"""Tunes and runs matmul.cu, with no nvcc. Needs a Hopper GPU."""

from pathlib import Path

import cudaop
import torch


def build(**macros):
    source = Path(__file__).with_suffix(".cu")
    return cudaop.ops("matmul", source, definitions=macros, compiler="nvrtc").matmul


matmul = cudaop.autotune(
    build, {"STAGES": [4, 3], "GROUP": [8, 1]}, reference=torch.nn.functional.linear
)

if __name__ == "__main__":
    for size in (1024, 4096):
        a, b = torch.randn(2, size, size, device="cuda", dtype=torch.bfloat16)
        ours, theirs = (cudaop.gpu_time(f, a, b) for f in (matmul, torch.nn.functional.linear))
        print(f"{size} cubed: {ours * 1e6:.0f} us, and with cuBLAS {theirs * 1e6:.0f} us")
    print(matmul)
