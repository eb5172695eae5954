"""The ops of examples/kernels and launches.cu. LIBRARY is "nvrtc", or one that holds them."""

import threading
from pathlib import Path

import cudaop
import torch
from common import check, library, refuses, run_checks

HERE = Path(__file__).parent
SOURCES = [
    *(HERE.parents[2] / "examples/kernels" / name for name in ("axpy.cu", "rms_norm.cu")),
    HERE / "launches.cu",
]
close = torch.testing.assert_close
if library == "nvrtc":
    functions = cudaop.ops("kernels", SOURCES)
    ops = cudaop.load("kernels", SOURCES, compiler="nvrtc")
else:
    functions, ops = cudaop.ops(library), torch.ops.kernels


def leaves(*shape, **options):
    return [
        torch.randn(one, device="cuda", requires_grad=True, **options)
        for one in (shape, shape[-1:])
    ]


def with_gradients(function, x, weight):
    y = function(x, weight)
    return y.detach(), *torch.autograd.grad(
        y, (x, weight), x.detach().cos().to(torch.bfloat16).to(x)
    )


def assert_right(results, x, weight, tolerance=2e-5):
    exact = [one.detach().double().requires_grad_() for one in (x, weight)]
    y = torch.nn.functional.rms_norm(exact[0], weight.shape, exact[1], 1e-6)
    expected = (
        y.detach(),
        *torch.autograd.grad(y, exact, x.detach().cos().to(torch.bfloat16).double()),
    )
    close([one.double() for one in results], expected, rtol=tolerance, atol=10 * tolerance)


def norm(x, weight):
    return ops.rms_norm(x, weight)[0]


@check
def accuracy():
    for dtype, tolerance in [(torch.float32, 2e-5), (torch.bfloat16, 1e-2)]:
        for shape in [(3, 70, 1031), (5,), (0, 8), (2500, 33)]:
            inputs = leaves(*shape, dtype=dtype)
            for function in (norm, lambda *inputs: functions.rms_norm(*inputs)[0]):
                assert_right(with_gradients(function, *inputs), *inputs, tolerance)
        torch.library.opcheck(ops.rms_norm.default, leaves(3, 8, dtype=dtype))


@check
def compiled():
    # Inductor would need a compiler for its own launchers.
    fast = torch.compile(
        norm,
        fullgraph=True,
        dynamic=True,
        backend="aot_eager" if library == "nvrtc" else "inductor",
    )
    for rows in (5, 9):
        inputs = leaves(rows, 16)
        assert_right(with_gradients(fast, *inputs), *inputs)
        torch._dynamo.config.error_on_recompile = True


@check
def graphs():
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        inputs = leaves(64, 256)
        with_gradients(norm, *inputs)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), stream=stream):
        results = with_gradients(norm, *inputs)
    inputs[0].detach().normal_()
    graph.replay()
    assert_right(results, *inputs)


@check
def parameters():
    x, y = torch.randn(2, 1000, device="cuda", dtype=torch.float16)
    expected = (2 * x.float() + y).half()
    thread = threading.Thread(target=functions.axpy, args=(2, x, y))
    thread.start(), thread.join()
    close(y, expected)
    refuses("overlap", ops.axpy, 1.0, x[1:], x[:-1])
    refuses("for which it has no function", ops.axpy, 1.0, x.cpu(), y.cpu())
    x = torch.arange(12.0, device="cuda")
    close(
        ops.mixed(x[::3], x[:4], -3, 0.5, True, [10, 20]),
        3 * x[::3].flip(0) + x[:4] + 0.5 + x.new_tensor([10, 20] * 2),
    )
    close(functions.mixed(x), x.flip(0))
    assert ops.mixed(x[:0]).shape == (0,)
    refuses("times is 128, which its type cannot hold", ops.mixed, x, None, 128)
    refuses("kernels::mixed: CUDA error: invalid", ops.mixed, x.repeat(100))
    if torch.cuda.get_device_capability() >= (9, 0):
        assert [ops.cluster_size(n).tolist() for n in (2, 16)] == [[2] * 16, [16] * 16]
        assert ops.together(3).tolist() == [1] * 3
    refuses("cooperative", ops.together, 1 << 20)


@check
def sums():
    count = torch.cuda.get_device_properties(0).multi_processor_count
    for size in (1000, 0):
        x = torch.ones(size, device="cuda")
        total, per_block = functions.total(x)
        assert total == size and per_block.tolist() == [count] * count
    assert ops.total(x.to("meta"))[1].shape == (count,)
    x = torch.ones(1000, device="cuda")
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        total, _ = functions.total(x + 1)
    for value in (1, 2):
        x.fill_(value)
        graph.replay()
        assert total == 1000 * (value + 1)


@check
def hopper():
    if torch.cuda.get_device_capability() != (9, 0):
        return
    assert ops.has_own_instructions()
    for set_flag, is_seen in [(ops.set_flag_early, 1), (ops.set_flag, 0)]:
        set_flag(torch.zeros(2, dtype=torch.int32, device="cuda"))  # Loading it would wait.
        ops.wait_for_flag(flags := torch.zeros(2, dtype=torch.int32, device="cuda"))
        set_flag(flags)
        assert flags.tolist() == [1, is_seen]

    x = torch.randn(3, 5, 8, device="cuda")
    for view in (x, x[..., 4:], x[:, 2], x[1], x[:, :1], x[0, 0]):
        rows = torch.nn.functional.pad(view.reshape(-1, view.shape[-1]), (0, 0, 0, 2))
        for row in (0, len(rows) - 3):
            close(functions.copy_tile(view, row), rows[row : row + 2, :4])
    for view in (x[:, :2], x[0].T):
        refuses("the TMA cannot follow the strides of x", functions.copy_tile, view, 0)
    refuses("multiples of 16 bytes", functions.copy_tile, x[..., 1:], 0)
    refuses("the TMA writes y only if", functions.copy_to_short_row, x, 0)


@check
def other_frameworks():
    import cupy
    import jax

    for xp in (cupy, jax.numpy):
        x = xp.full((2, 4), 3, "float32")
        assert abs(functions.rms_norm(x, x[0])[0] - 3).max() < 1e-5
    assert abs(jax.grad(lambda w: functions.rms_norm(x, w)[0].sum())(x[0]) - 2).max() < 1e-5


run_checks()
