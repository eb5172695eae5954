"""Messages from kernels, and what a launch keeps and leaves alone."""

import sys

import pytest
from support.box import ROOT

pytestmark = pytest.mark.gpu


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
