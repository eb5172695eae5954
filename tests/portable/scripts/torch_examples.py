"""The ops of examples/portable against torch's own."""

import torch
from common import check, device, refuses, run_checks
from with_torch import close, compiled_once, demo, leaf, random


@check
def adam():
    def state(shapes):
        return [
            [make(shape, device=device) for shape in shapes]
            for make in (torch.randn, torch.randn, torch.zeros, torch.zeros)
        ]

    def compare(shapes, step_function):
        params, grads, means, squares = state(shapes)
        exact = [param.double() for param in params]
        optimiser = torch.optim.Adam(exact)
        for step in (1, 2, 3):
            for param, grad in zip(exact, grads):
                param.grad = grad.normal_().double()
            optimiser.step()
            step_function(params, grads, means, squares, step)
        close(params, [param.float() for param in exact])

    compare([(300_001,), (), (0,), *((3, n) for n in range(150))], demo.adam)
    fast = compiled_once(lambda *arguments: demo.adam(*arguments))
    for n in (5, 9):
        compare([(n, n + 10), (n + 20,)], fast)
    torch.library.opcheck(torch.ops.demo.adam.default, (*state([(3,), (2, 2)]), 2))
    params, grads, means, squares = state([(4,)] * 9)
    grads[7] = means[2][1:]
    params[7], means[7], squares[7] = random(3, 3)
    refuses("overlap in memory", demo.adam, params, grads, means, squares, 1)


def assert_dropped(x, y, gradient, p):
    kept = y != 0
    assert abs(kept.float().mean() - (1 - p)) < 0.03
    close(y, x * kept / (1 - p))
    close(gradient, kept / (1 - p))


@check
def dropout():
    def step(function, x):
        y = function(x, 0.25)
        return y.detach(), torch.autograd.grad(y.sum(), x)[0]

    fast = compiled_once(lambda x: demo.dropout(x, 0.25))
    for rows in (100, 130):
        x = leaf(rows, 111)
        for function in (demo.dropout, lambda x, p: fast(x), lambda x, p: demo.dropout(x.T, p).T):
            first, second = step(function, x), step(function, x)
            assert_dropped(x, *first, 0.25)
            assert not first[0].equal(second[0])
    torch.library.opcheck(torch.ops.demo.dropout.default, (leaf(4, 9), 0.25))
    key = torch.arange(4, dtype=torch.int32, device=device)
    torch.autograd.gradcheck(lambda x: demo.dropout(x, 0.5, key), leaf(9, dtype=torch.float64))
    if device == "cpu":
        return
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        x = leaf(100, 111)
        step(demo.dropout, x)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), stream=stream):
        y, gradient = step(demo.dropout, x)
    seen = []
    for seed in (1, None, 1):
        seed and torch.manual_seed(seed)
        graph.replay()
        assert_dropped(x, y, gradient, 0.25)
        seen.append(y.clone())
    assert seen[0].equal(seen[2]) and not seen[0].equal(seen[1])


@check
def quantize():
    def compare(x, q, scale, rounded=lambda scale: scale):
        close(scale, rounded(x.float().abs().amax(-1) / 448))
        expected = (x.float() / scale[..., None]).clamp(-448, 448).to(torch.float8_e4m3fn)
        assert q.dtype == expected.dtype and q.view(torch.uint8).equal(expected.view(torch.uint8))

    for x in (random(3, 5, 1031), random(7, dtype=torch.bfloat16), random(0, 4)):
        compare(x, *demo.quantize(x))
        compare(x, *demo.quantize(x, "powers of two"), lambda scale: scale.log2().ceil().exp2())
    refuses("not 'loose'", demo.quantize, x, "loose")
    fast = compiled_once(lambda x: demo.quantize(x * 1))
    for n in (5, 9):
        x = random(n, n + 30)
        compare(x, *fast(x))
    torch.library.opcheck(torch.ops.demo.quantize.default, (leaf(3, 8), "powers of two"))


@check
def nonzero():
    for x in (random(3, 70, 1031), random(5), random(0, 2), -random(4).abs(), random(()).abs()):
        assert demo.nonzero(x.relu()).equal(x.relu().nonzero())
        assert demo.nonzero(x > 0).equal((x > 0).nonzero())
    if torch.__version__ < "2.10":  # As for torch.nonzero.
        torch._dynamo.config.capture_dynamic_output_shape_ops = True
    fast = compiled_once(lambda x: demo.nonzero(x > 0) + 1)
    for n in (5, 9):
        x = random(n, n + 30)
        assert fast(x).equal((x > 0).nonzero() + 1)
    torch.library.opcheck(torch.ops.demo.nonzero.default, (random(4, 5).relu(),))


run_checks()
