"""The rows for kernel ops and cudaop.kernel."""

import re

from bench.call_rows import calls
from bench.rows import AXPY, in_python, inline_call, row, seconds
from support.box import ROOT

KERNEL_OP = ROOT / "examples/kernels/axpy.cu"
ARRAYS = "import torch\nx, y = torch.ones(2, 1024, device='cuda')\ntorch.cuda.synchronize()"
TRITON = """
import triton, triton.language as tl

@triton.jit
def axpy(a, x, y, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i, a * tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)

axpy[(4,)](2.0, x, y, 1024, 256)
"""


def load(file):
    return f"cudaop.load('kernels', {str(file)!r}, compiler='nvrtc').axpy(2.0, x, y)\ntorch.cuda.synchronize()"


@row("a GPU", "torch", "triton", slow=True)
def kernel_op_first(box):
    """first result of axpy as a kernel op, from an empty cache"""
    sync = "\ntorch.cuda.synchronize()"
    contenders = {
        "": "import cudaop\n" + load(KERNEL_OP),
        "`load_inline`": inline_call("torch.utils.cpp_extension") + ".axpy(2.0, x, y)" + sync,
        "Triton": TRITON + sync,
    }
    caches = "CUDAOP_CACHE_DIR", "TORCH_EXTENSIONS_DIR", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH"
    return {
        name: lambda run, code=code: in_python(
            box,
            code,
            ARRAYS,
            "assert y.eq(3).all()",
            **{cache: box / f"{cache}{run}" for cache in caches},
        )
        for name, code in contenders.items()
    }


@row("a GPU", "torch", slow=True)
def kernel_op_edit(box):
    """its new result after an edit"""

    def timed(run, code):
        box.write("axpy.cu", code)
        edit = f"open('axpy.cu', 'w').write({code.replace('+ y[i]', f'+ {run}')!r})"
        before = f"{ARRAYS}\nimport cudaop\n{load('axpy.cu')}\n{edit}"
        return in_python(box, load("axpy.cu"), before, f"assert y.eq({run + 2}).all()")

    code = KERNEL_OP.read_text()
    return {
        "": lambda run: timed(run, code),
        "itself, for float alone": lambda run: timed(
            run, re.sub(r",\s*axpy<cudaop::Half>", "", code)
        ),
    }


RAW = 'extern "C" __global__ void k(float a, const float* x, float* y, long n) { y[threadIdx.x] += a * x[threadIdx.x]; }'


@row("a GPU", "torch", "cupy", slow=True)
def kernel_call(box):
    """one call of `cudaop.kernel` on CuPy's arrays"""
    setup = f"""import cupy, numpy
{ARRAYS}
u, v = cupy.ones((2, 1024), 'f')
ours, theirs, a = cudaop.kernel({RAW!r}, 'k'), cupy.RawKernel({RAW!r}, 'k'), numpy.float32(2)"""
    return calls(
        box,
        setup,
        {
            "": "ours(1, 256, 2.0, u, v, 256)",
            "CuPy's `RawKernel`": "theirs((1,), (256,), (a, u, v, 256))",
            "itself, on torch's tensors": "ours(1, 256, 2.0, x, y, 256)",
        },
    )


@row("a GPU", "torch", slow=True)
def kernel_op_call(box):
    """one call of a kernel op through `cudaop.ops()`"""
    setup = f"{ARRAYS}\nours = cudaop.ops('kernels', '{KERNEL_OP}', compiler='nvrtc').axpy\ntheirs = cudaop.ops('demo', '{AXPY}').axpy"
    return calls(box, setup, {"": "ours(2.0, x, y)", "a portable op": "theirs(2.0, x, y)"})


@row(slow=True)
def precompiled_header(box):
    """a kernel with CUB, compiled again after an edit"""

    def timed(value, **variables):
        code = f"#include <cub/block/block_reduce.cuh>\n__global__ void k(int* y) {{ *y = cub::BlockReduce<int, 128>().Sum(y[threadIdx.x] + {value}); }}"
        return seconds(box.cudaop, "kernel", "k", box.write("k.cu", code), **variables)

    timed(-1)
    return {"": timed, "with no precompiled header": lambda run: timed(1000 + run, CUDAOP_NO_PCH=1)}
