"""Tuned functions, messages from kernels, and what a launch keeps and leaves alone."""

import sys

import pytest
from support.box import ROOT

pytestmark = pytest.mark.gpu
TUNED = """
import json, torch

def write(version):
    open("f.cu", "w").write(f'''#include <cudaop/op.hpp>
        __global__ void k(cudaop::In<float> x, cudaop::Out<float> y) {{ if (x.numel() != BEST) __nanosleep(500000); y[0] = {version}; y[1] = BEST; }}
        CUDAOP_KERNEL_OP("tuned::f(x[n]) -> y[2] <<<1, 1>>>", k);''')

def tuned(how=cudaop.ops, sizes=(4, 64)):
    return cudaop.autotune(lambda BEST: how("tuned", "f.cu", definitions={"BEST": BEST}, compiler="nvrtc").f, {"BEST": sizes}, file="tuned.json")

small, large = torch.ones(4, device="cuda"), torch.ones(64, device="cuda")
"""


@pytest.mark.parametrize("how", ["cudaop.ops", "cudaop.load"])
def test_a_tuned_function_runs_one_version(box, how):
    script = f"""
write(1)
assert tuned({how})(small).tolist() == [1, 4]
f = tuned({how})
f(small)
write(2)
cudaop.load("tuned", "f.cu", definitions={{"BEST": 4}}, compiler="nvrtc")
assert [f(x).tolist() for x in (small, large)] == [[1, 4], [1, 64]]
assert tuned({how})(small).tolist() == [2, 4] and tuned({how}, (64, 8))(large).tolist() == [2, 64]
assert len(json.load(open("tuned.json"))) == 4
"""
    box.python(TUNED + script)


def test_tuning_text_that_is_filled_in(box):
    box.python(
        """
        import torch
        code = '''#include <cudaop/op.hpp>
            __global__ void k(cudaop::In<float> x, cudaop::InOut<float> parts) {
              float sum = 0;
              for (int i = 0; i < CHUNK; ++i) sum += x[blockIdx.x * CHUNK + i];
              parts[blockIdx.x] = sum;
            }
            CUDAOP_KERNEL_OP("t::parts_(x[n], parts[m]) <<<m, 1>>>", k);'''

        def build(CHUNK):
            ops = cudaop.load("t", code=code.replace("CHUNK", str(CHUNK)), compiler="nvrtc")
            return lambda x: ops.parts_(x, parts := x.new_empty(x.numel() // CHUNK)) or parts.sum()

        assert cudaop.autotune(build, {"CHUNK": [64, 1]})(torch.ones(1 << 22, device="cuda")) == 1 << 22
        """
    )


def test_trials_leave_the_arrays_in_a_closure_as_they_were(box):
    box.python(
        """
        import cupy, torch
        add = cudaop.kernel("__global__ void add(const float* x, float* total) { atomicAdd(total, *x); }", "add")
        for x, state in ((xp.ones(1, **options), {"total": xp.zeros(1, **options)}) for xp, options in ((torch, {"device": "cuda"}), (cupy, {"dtype": "f"}))):
            cudaop.autotune(lambda N: lambda x: add(1, 1, x, state["total"]), {"N": [1, 2]})(x)
            assert state["total"].item() == 1
        """
    )


@pytest.mark.parametrize("compiler", ["nvcc", "nvrtc"])
@pytest.mark.parametrize(
    "statement, options, message",
    [
        ('cudaop::check(x[0] > 0, "out of " "range")', "", "out of range"),
        ('cudaop::check(x[0] > 0, "%d is too low", 7)', "build_type='Release'", "7 is too low"),
        ("x[0] = x.size(3)", "", "a tensor has no such axis"),
        ("assert(x[0] > 0)", "", "x[0] > 0"),
    ],
)
def test_a_failed_check_shows_its_message(box, compiler, statement, options, message):
    box.write(
        "c.cu",
        f"""
        #include <cudaop/op.hpp>
        #ifndef __CUDACC_RTC__
        #include <assert.h>
        #endif
        __global__ void k(cudaop::InOut<float> x) {{ {statement}; }}
        CUDAOP_KERNEL_OP("c::k(x) <<<1, 1>>>", k);
        """,
    )
    script = f"import cudaop, torch; cudaop.ops('c', 'c.cu', compiler='{compiler}', {options}).k(torch.zeros(1, device='cuda')); torch.cuda.synchronize()"
    result = box.run(sys.executable, "-c", script, status=1, PYTHONPATH=ROOT / "src/python")
    assert message in result.text


def test_what_a_launch_keeps_and_leaves_alone(box):
    box.python(
        """
        import cupy, jax, torch
        x = torch.ones(32, 32, device="cuda")
        if torch.cuda.get_device_capability() >= (9, 0):
            before = torch.cuda.memory_allocated()
            described = cudaop.tensor_map(x.clone(), (32, 32))
            assert torch.cuda.memory_allocated() == before + x.nbytes
            del described
            assert torch.cuda.memory_allocated() == before

        add = cudaop.kernel("__global__ void add(const float* x, float* y) { *y += *x; }", "add")
        with torch.inference_mode():
            frozen = torch.ones(1, device="cuda")
            add(1, 1, x, frozen), add(1, 1, x, frozen)
        add(1, 1, frozen, x)
        raises(cudaop.InputError, "inference tensor", add, 1, 1, x, frozen)
        ones = jax.numpy.ones(1).block_until_ready()
        raises(cudaop.InputError, "read-only", add, 1, 1, x, ones)
        add(1, 1, ones, x)
        assert (frozen.item(), x[0, 0].item()) == (3, 5)

        torch.cuda.synchronize()
        with (stream := torch.Stream()):
            torch.cuda._sleep(200_000_000)
            x.fill_(1)
        add(1, 1, x, x, stream=stream)
        stream.synchronize()
        assert x[0, 0] == 2
        raises(cudaop.InputError, "the stream is on cpu", add, 1, 1, x, x, stream=torch.Stream("cpu"))
        raises(cudaop.InputError, "is no stream", add, 1, 1, x, x, stream="7")
        """,
        XLA_PYTHON_CLIENT_PREALLOCATE="false",
    )
