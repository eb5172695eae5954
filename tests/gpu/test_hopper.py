"""examples/kernels/matmul.cu, and kernels that are compiled when they are first called."""

import subprocess
import sys

import pytest
from support.box import ROOT

pytestmark = pytest.mark.gpu
EXAMPLES = ROOT / "examples/kernels"
MATMUL = """
import sys, torch
linear = torch.nn.functional.linear

def operands(*shape, n):
    return [torch.randn(one, device="cuda", dtype=torch.bfloat16) for one in (shape, (n, shape[-1]))]

def assert_right(c, a, b):
    torch.testing.assert_close(c.float(), linear(a.float(), b.float()), rtol=1e-2, atol=1e-2)

def try_shapes(matmul):
    for m, n, k in [(128, 128, 64), (1, 2, 8), (300, 130, 200), (2500, 4098, 520), (0, 8, 8), (8, 0, 8), (8, 8, 0)]:
        assert_right(matmul(*(given := operands(m, k, n=n))), *given)
    a, b = operands(3, 70, 64, n=96)
    assert_right(torch.vmap(matmul, (0, None))(a, b), a, b)
    fast = torch.compile(lambda a, b: matmul(2 * a, b) / 2, fullgraph=True, dynamic=True)
    for m in (100, 9000):
        assert_right(fast(*(given := operands(m, 256, n=1024))), *given)
        torch._dynamo.config.error_on_recompile = True
"""


@pytest.fixture
def hopper():
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    if not subprocess.check_output(query, text=True).startswith("9.0"):
        pytest.skip("needs a GPU of 9.0")


def test_the_tuned_product(box, hopper):
    script = f"""
sys.path.append("{EXAMPLES}")
from matmul import matmul
import warnings
warnings.filterwarnings("error", "the choice")
try_shapes(matmul)
assert "GROUP=1" in str(matmul) and "refused" not in str(matmul)

import jax
a, b = operands(512, 256, n=256)
matmul(a, b)
for function in (matmul, jax.jit(matmul), jax.vmap(matmul, (0, None))):
    assert_right(torch.from_dlpack(function(*map(jax.dlpack.from_dlpack, (a, b))).block_until_ready()), a, b)
"""
    box.python(MATMUL + script, XLA_PYTHON_CLIENT_PREALLOCATE="false")


def test_the_example_prints_its_timings(box, hopper):
    result = box.run(sys.executable, EXAMPLES / "matmul.py", PYTHONPATH=ROOT / "src/python")
    assert "with cuBLAS" in result.text and "* STAGES=" in result.text


def test_the_product_built_by_cmake(box, hopper):
    box.configure(source=box.example("kernels"))
    box.make("--target", "matmul")
    box.python(MATMUL + "try_shapes(cudaop.ops('build/libmatmul.so').matmul)")


def test_the_product_built_for_the_visible_gpu(box, hopper):
    box.python(
        MATMUL + f"try_shapes(cudaop.ops('m', '{EXAMPLES}/matmul.cu', compiler='nvcc').matmul)"
    )


@pytest.mark.parametrize("check", ["in_torch", "in_jax"])
def test_tiles_and_tuners_under_random_transforms(box, hopper, check):
    command = [sys.executable, ROOT / "tests/portable/scripts/hopper_oracle.py", "nvrtc", "cuda"]
    variables = {"PYTHONPATH": ROOT / "src/python", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    assert "all passed" in box.run(*command, check, **variables).text


def test_a_host_function_passes_tiles_on(box, hopper):
    box.write(
        "host.cu",
        f"""
        #include "{ROOT}/tests/portable/scripts/launches.cu"
        void host(Tiled<Strided<In<float>>, SmallTile> x, Tiled<Out<float>, SmallTile> y, Stream stream) {{
          copy_tile<<<1, 1, 0, stream>>>(x, 1, y);
        }}
        CUDAOP_OP("host::f(x) -> y[2, 4]", host);
        """,
    )
    box.python(
        """
        import concurrent.futures, torch
        f, x = cudaop.ops("host", "host.cu").f, torch.randn(4, 4, device="cuda")
        assert concurrent.futures.ThreadPoolExecutor().submit(f, x).result().equal(x[1:3])
        """
    )


def test_a_kernel_is_compiled_when_it_is_first_called(box):
    box.python(
        """
        import torch
        def load(body, head=""):
            open("k.cu", "w").write(f'''#include <cudaop/op.hpp>
                #include "v.h"
                {head}
                template <int N> __global__ void k(int, cudaop::Out<int> y) {{ {body}; }}
                CUDAOP_KERNEL_OP("late::k(n) -> y[] <<<1, 1>>>", CUDAOP_WHEN("n == 1", k<1>), CUDAOP_WHEN("n == 2", k<2>), CUDAOP_WHEN("n == 3", k<3>));''')
            return cudaop.ops("late", "k.cu", compiler="nvrtc").k

        open("v.h", "w").write("#define V 100")
        old = load('static_assert(N != 2, "not two"); y[0] = V + N')
        assert old(1) == 101
        raises(RuntimeError, "not two", old, 2)
        new = load("y[0] = V + 10 * N")
        assert (old(3), new(3)) == (103, 130)
        old = load("y[0] = V + 20 * N")
        assert load("y[0] = V + 30 * N")(1) == 130 and old(2) == 140

        for head, count in [("__device__ int calls;", "calls"), ("template <int> __device__ int calls;", "calls<0>")]:
            shared = load(f"y[0] = ++{count}", head)
            assert [shared(n) for n in (1, 2, 3, 1)] == [1, 2, 3, 4]

        open("v.h", "w").write("#define V 200")
        raises(RuntimeError, "has changed since it was loaded", new, 2)
        assert new(3) == 130
        """
    )
