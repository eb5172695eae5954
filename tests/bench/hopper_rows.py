"""The rows for examples/kernels/matmul.cu, which needs a Hopper GPU, and for batched ops."""

import functools

from bench.call_rows import calls
from bench.rows import in_python, row
from support.box import ROOT

OURS = (ROOT / "examples/kernels/matmul.cu").read_text()
TRITONS = (ROOT / "tests/bench/triton_matmul.py").read_text()
CALL_OURS = "import cudaop\nours = cudaop.ops('matmul', 'matmul.cu', compiler='nvrtc', architectures='9.0a').matmul\nc = ours(a, b)"
CALL_TRITONS = "import runpy\ntritons = runpy.run_path('tritons.py')['matmul']\nc = tritons(a, b)"
LINEAR = "torch.nn.functional.linear"
CHECK = f"torch.testing.assert_close(c, {LINEAR}(a, b), rtol=0.02, atol=0.1)"
WAIT = "\ntorch.cuda.synchronize()"


def operands(size):
    return f"import torch\na, b = torch.randn(2, {size}, {size}, device='cuda', dtype=torch.bfloat16){WAIT}\n"


def write_sources(box):
    box.write("matmul.cu", OURS)
    box.write("tritons.py", TRITONS)


def first_result(box, call, before, run):
    write_sources(box)
    caches = "CUDAOP_CACHE_DIR", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH"
    folders = {cache: box / f"{cache}{run}" for cache in caches}
    return in_python(box, call + WAIT, operands(4096) + before, CHECK, **folders)


@row("a GPU", "torch", "triton", slow=True)
def matmul_first(box):
    """first result of the matrix product with TMA and wgmma, from an empty cache"""
    return {
        name: functools.partial(first_result, box, call, "")
        for name, call in {"": CALL_OURS, "Triton": CALL_TRITONS}.items()
    }


@row("a GPU", "torch", "triton", slow=True)
def matmul_edit(box):
    """its result after an edit"""

    def after_edit(call, file, text):
        before = f"{call}{WAIT}\nopen({file!r}, 'w').write({text!r})"
        return functools.partial(first_result, box, call, before)

    return {
        "": after_edit(CALL_OURS, "matmul.cu", OURS.replace("GROUP 8", "GROUP 4")),
        "Triton": after_edit(CALL_TRITONS, "tritons.py", TRITONS.replace("width, 8,", "width, 4,")),
    }


@row("a GPU", "torch", "triton", slow=True)
def matmul_call(box):
    """one call of it"""
    write_sources(box)
    setup = f"{operands(128)}{CALL_OURS}\n{CALL_TRITONS}\ntuned = cudaop.autotune(lambda N: ours, dict(N=[1]))"
    contenders = {"": "ours(a, b)", "Triton": "tritons(a, b)", "itself, tuned": "tuned(a, b)"}
    return calls(box, setup, contenders)


def printed_times(box, script, names):
    """Each run of the script prints a time for each name."""
    times = functools.lru_cache(
        lambda _: box.python(script, XLA_PYTHON_CLIENT_PREALLOCATE="false").stdout.split()
    )
    return {name: lambda run, at=at: float(times(run)[at]) for at, name in enumerate(names)}


@row("a GPU", "torch", "triton", slow=True)
def matmul_kernel(box):
    """its time on the GPU, for 4,096 cubed"""
    write_sources(box)
    script = f"{operands(4096)}{CALL_OURS}\n{CALL_TRITONS}\nprint(*(cudaop.gpu_time(f, a, b) for f in (ours, {LINEAR}, tritons)))"
    return printed_times(box, script, ["", "cuBLAS", "Triton"])


@row("a GPU", "torch", slow=True)
def tiled_call(box):
    """one call of a kernel op that takes a TMA descriptor"""
    code = """#include <cudaop/op.hpp>
__global__ void tiled(const __grid_constant__ cudaop::Tiled<cudaop::In<float>, cudaop::Tile<32, 32>>) {}
__global__ void plain(cudaop::In<float>) {}
CUDAOP_KERNEL_OP("k::tiled(x) <<<1, 1>>>", tiled); CUDAOP_KERNEL_OP("k::plain(x) <<<1, 1>>>", plain);"""
    setup = f"ops = cudaop.ops('k', code={code!r}, compiler='nvrtc')\nx = torch.ones(64, 64, device='cuda')"
    return calls(box, setup, {"": "ops.tiled(x)", "itself, with none": "ops.plain(x)"})


def under_vmap(box, setup, wait, calls_in_a_row):
    write_sources(box)
    script = f"""{operands(4096)}{CALL_OURS}
import statistics, timeit
{setup}
def run(f):
    for _ in range({calls_in_a_row}):
        c = f(a, b)
    {wait}

rounds = [[timeit.timeit(lambda: run(f), number=1) / {calls_in_a_row} for f in (mapped, plain)] for _ in range(100)]
print(*map(statistics.median, zip(*rounds)))"""
    return printed_times(box, script, ["", "the plain batched call"])


IN_TORCH = "mapped, plain = torch.vmap(ours, (0, None)), ours", "torch.cuda.synchronize()"


@row("a GPU", "torch", slow=True)
def vmap_in_torch(box):
    """`torch.vmap` of that product over its 4,096 rows, 20 calls in a row"""
    return under_vmap(box, *IN_TORCH, 20)


@row("a GPU", "torch", slow=True)
def vmap_in_torch_once(box):
    """the same, waiting for each call"""
    return under_vmap(box, *IN_TORCH, 1)


@row("a GPU", "torch", slow=True)
def vmap_of_torchs_own(box):
    """the same for torch's own `linear`"""
    setup = f"mapped, plain = torch.vmap({LINEAR}, (0, None)), {LINEAR}"
    return under_vmap(box, setup, IN_TORCH[1], 1)


@row("a GPU", "torch", "jax", slow=True)
def vmap_in_jax(box):
    """`jax.vmap` of it under `jax.jit`, waiting for each call"""
    setup = "import jax\na, b = map(jax.dlpack.from_dlpack, (a.clone(), b.clone()))\n"
    setup += "mapped, plain = jax.jit(jax.vmap(ours, (0, None))), jax.jit(ours)"
    return under_vmap(box, setup, "c.block_until_ready()", 1)
