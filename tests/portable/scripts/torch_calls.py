"""Arguments, results and errors."""

import numpy
import torch
import torch._inductor.config
from common import assert_no_leak, check, device, refuses, run_checks
from with_torch import close, compiled_once, demo, leaf, random, rms_norm_reference, test

torch._inductor.config.cpp.vec_isa_ok = False  # It only saves trial compiles.


@check
def features():
    assert (
        str(torch.ops.test.affine.default._schema)
        == "test::affine(Tensor x, Tensor? bias=None, SymInt times=1, bool negate=False) -> Tensor"
    )
    x = torch.arange(10.0, device=device)
    for dtype in (torch.float32, torch.float16, torch.bfloat16, torch.int64):
        assert test.affine(x.to(dtype)[::3], x[:4], negate=True, times=2).equal(
            (x[:4] - 2 * x[::3]).to(dtype)
        )
    assert test.affine(x).equal(x)
    assert test.affine(x[:0]).shape == (0,)
    assert test.shaped(x).equal(torch.full((1, 2, 10), 3.0, device=device))
    assert test.shaped(x, [], k=4).shape == (4,)

    bits = torch.randint(-(2**31), 2**31, (200000,), device=device).int()
    halves = torch.arange(-(2**15), 2**15, device=device).short().view(torch.float16).float()
    x = torch.cat([bits.view(torch.float32), (bits >> 12 << 12).view(torch.float32), halves])
    for got, expected in zip(
        test.narrow(x), (x.half(), x.half().float(), x.bfloat16(), x.bfloat16().float())
    ):
        close(got, expected, rtol=0, atol=0, equal_nan=True)


@check
def errors():
    x, weight = random(4, 6), random(6)
    refuses(
        "demo::rms_norm: x must be float32 or bfloat16, but is float64",
        demo.rms_norm,
        x.double(),
        weight,
    )
    refuses(
        "demo::rms_norm: weight must be bfloat16, but is float32",
        demo.rms_norm,
        x.bfloat16(),
        weight,
    )
    refuses("demo::rms_norm: x must be contiguous", demo.rms_norm, random(6, 4).T, weight)
    refuses(
        "weight must have the shape [n], which is [6], but has [5]", demo.rms_norm, x, weight[:5]
    )
    refuses("x must have the shape [...,n], but has []", demo.rms_norm, x[0, 0], weight)
    refuses("x is missing", demo.rms_norm, None, weight)
    refuses(
        "test::affine: times is 300, which its type cannot hold", test.affine, weight, None, 300
    )
    refuses("test::shaped: the sizes add up to 13", test.shaped, weight, [13])
    refuses("test::shaped: fourteen", test.shaped, weight, [14])
    refuses("y would have the shape [-1, 6]", test.shaped, weight, [-1])
    refuses("divided by 0", test.shaped, weight, [1], 0)
    refuses(
        "demo::axpy: the tensors are on the CPU, for which it has no function",
        demo.axpy,
        1.0,
        x.cpu(),
        x.cpu(),
    )
    if device == "cuda":
        refuses("demo::axpy: y is on the CPU, but x is on cuda:0", demo.axpy, 1.0, x, x.cpu())
        refuses("test::bad_launch: CUDA error: invalid", test.bad_launch, x)
        assert test.affine(weight).equal(weight)


@check
def accuracy():
    for dtype, tolerance in [(torch.float32, 2e-5), (torch.bfloat16, 1e-2)]:
        for shape in [(3, 70, 1031), (5,), (0, 8), (2500, 33)]:
            inputs = [
                random(*shape, dtype=dtype, requires_grad=True),
                random(shape[-1], dtype=dtype, requires_grad=True),
            ]
            exact = [value.detach().double().requires_grad_() for value in inputs]
            upstream = random(*shape[::-1], dtype=dtype).permute(*reversed(range(len(shape))))
            y, reference = demo.rms_norm(*inputs)[0], rms_norm_reference(*exact)
            ours = (y, *torch.autograd.grad(y, inputs, upstream))
            for got, expected in zip(
                ours, (reference, *torch.autograd.grad(reference, exact, upstream.double()))
            ):
                close(got.double(), expected, rtol=tolerance, atol=10 * tolerance)
    if device == "cuda":
        x, y = random(2, 100003)
        expected = 1.5 * x.double() + y
        demo.axpy(1.5, x, y)
        close(y, expected.float())


@check
def opcheck():
    torch.library.opcheck(test.waves, (leaf(3),))
    torch.library.opcheck(test.widen, (leaf(3),))
    torch.library.opcheck(test.iota.default, (5, [2, 3], "x"), {"device": device})
    torch.library.opcheck(test.products.default, ([leaf(3), leaf(2, 2)], [leaf(3), random(2, 2)]))
    torch.library.opcheck(test.add_.default, (random(2, 3), random(3, 2).T))
    for dtype in (torch.float32, torch.bfloat16):
        torch.library.opcheck(
            demo.rms_norm.default,
            (
                random(3, 4, 8, dtype=dtype, requires_grad=True),
                random(8, dtype=dtype, requires_grad=True),
            ),
        )
    torch.library.opcheck(
        demo.rms_norm_backward.default, (random(3, 8), random(3, 8), random(8), random(3))
    )
    torch.library.opcheck(test.shaped.default, (random(7), [2, 3]))
    if device == "cuda":
        torch.library.opcheck(demo.axpy.default, (2.0, random(9), random(9)))


@check
def compiled():
    class Model(torch.nn.Module):
        def forward(self, x, weight):
            y = demo.rms_norm(x * 2, weight)[0] + 1
            if device == "cuda":
                z = torch.ones_like(x)
                demo.axpy(0.5, x.detach(), z)
                y = y + z
            return y

    model = Model()
    fast = compiled_once(model)
    weight = random(16, requires_grad=True)
    exported = torch.export.export(
        model,
        (random(3, 16), weight.detach()),
        dynamic_shapes=({0: torch.export.Dim("rows")}, None),
    ).module()
    for rows in (5, 9):
        x = random(rows, 16, requires_grad=True)
        ours, eager = fast(x, weight), model(x, weight)
        close(ours, eager)
        close(
            torch.autograd.grad(ours.sum(), (x, weight)),
            torch.autograd.grad(eager.sum(), (x, weight)),
        )
        close(exported(x, weight), eager)


@check
def streams():
    if device == "cpu":
        return
    x, y, weight = random(64, 256), torch.zeros(64, 256, device=device), random(256)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        demo.axpy(2.0, x, y)
        normed, rstd = demo.rms_norm(y, weight)
        gradients = demo.rms_norm_backward(x, y, weight, rstd)
    assert not y.any()
    x.normal_()
    graph.replay()
    graph.replay()
    close(y, 4 * x)
    close(normed, rms_norm_reference(y, weight))
    close(gradients, demo.rms_norm_backward(x, y, weight, rstd))

    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)  # On another stream, the op would run before these.
        x.fill_(1)
        y.zero_()
        demo.axpy(3.0, x, y)
        assert y.eq(3).all()


@check
def element_types():
    x = torch.arange(-(2**15), 2**15, device=device).short().view(torch.float16).float()
    x = torch.cat([x, x * (1 + 2**-20), x / 64, random(9999) * 1e30])
    for name, dtype in (("e4m3", torch.float8_e4m3fn), ("e5m2", torch.float8_e5m2)):
        limit = torch.finfo(dtype).max
        expected = x.clamp(-limit, limit).to(dtype).float()
        for op in (name, f"cudas_{name}"):
            narrow, back = getattr(test, op)(x)
            assert narrow.dtype == dtype
            close((narrow.float(), back), (expected, expected), rtol=0, atol=0, equal_nan=True)
    for dtype in (torch.uint16, torch.uint32, torch.uint64):
        assert test.square(torch.tensor([255], dtype=dtype, device=device)).tolist() == [65025]
    for dtype in (torch.complex64, torch.complex128):
        z = random(3, 4, dtype=dtype)
        for view in (z, z.T, z.conj(), z[:1, :1].conj().imag.float(), z.real.float()._neg_view()):
            close(test.square(view), view * view)
    close(test.affine(x[-1:]._neg_view()), -x[-1:])


@check
def without_a_tensor():
    where = {"device": device} if test is torch.ops.test else {"like": random(1)}
    assert test.iota(3).tolist() == [100, 101, 102]
    y = test.iota(4, [1, 10], "\u00e9\0", **where)
    assert (y.tolist(), y.device.type) == ([3, 13, 5, 33], device)
    fast = compiled_once(lambda n, step: test.iota(n, [step], "", **where))
    assert [fast(n, n + 5).tolist() for n in (2, 3)] == [[0, 7], [0, 8, 16]]

    # Random123's answer for a key and a counter of zeros.
    zeros = test.noise(1, torch.zeros(4, dtype=torch.int32, device=device)).view(torch.uint32)
    assert zeros.tolist() == [[0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]]
    draws = [torch.manual_seed(seed) and test.noise(2, **where) for seed in (1, 1, 2)]
    assert draws[0].equal(draws[1]) and not draws[0].equal(draws[2])
    fast = compiled_once(lambda: test.noise(2, **where) - test.noise(2, **where))
    assert fast().all() and not fast().equal(fast())


@check
def lists():
    xs, ws = [random(2, 3), random(0), random(())], (random(2, 3), random(0), random(()))
    close(test.products(xs, ws), [x * w for x, w in zip(xs, ws)])
    assert test.products([], []) == []
    refuses("ws has 2 tensors, but xs has 3", test.products, xs, ws[:2])
    refuses("ws[0] must have the shape [...], which is [2, 3]", test.products, xs, ws[::-1])
    refuses("ws[1] must be float32, but is float64", test.products, xs[:2], [ws[0], ws[1].double()])
    refuses("xs[0] must be contiguous", test.products, [xs[0].T], [xs[0].T])


@check
def sizes_from_the_data():
    x = torch.tensor([3.0])
    assert [one.shape for one in test.halves(x, 3)] == [(3,), (3, 0)]
    refuses("b got the size 2, but an earlier result 3", test.halves, x, 2)
    refuses("did not allocate b", test.halves, x, -1)
    refuses("a would have the shape [-3]", test.halves, -x, 3)


@check
def compiled_floats():
    """torch's caches would keep the second value of the expression."""
    fast = torch.compile(lambda x, by: test.shift(x * by, None, by * 2), fullgraph=True)
    x = torch.ones(1, device=device)
    assert [fast(x, by).item() for by in (2.0, 3.0, 4.0)] == [8, 18, 32]


@check
def function_modes():
    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), keywords=None):
            seen.append(str(function))
            return function(*arguments, **(keywords or {}))

    x, seen = random(3), []
    with Watch():
        test.affine(x)
    assert len(seen) == 1 and "affine" in seen[0]
    for place in ("meta", device):
        with torch.device(place):
            assert test.iota(3).device.type == test.noise(1).device.type == place
            assert test.affine(x).device == x.device
        torch.set_default_device(place)
        assert test.iota(3).device.type == place
        torch.compiler.reset()
        assert compiled_once(lambda: test.iota(3))().device.type == place
        torch.set_default_device(None)


@check
def numpys_scalars():
    x = random(3)
    close(test.affine(x, None, numpy.int8(3), numpy.True_), -3 * x)
    close(test.affine(x, None, numpy.int64(3), numpy.False_), 3 * x)
    close(test.shift(x, None, numpy.float16(0.5)), x / 2)
    if test is not torch.ops.test:
        close(test.affine(x, times=numpy.True_), x)
        assert test.shaped(x, numpy.array([3, 1])).shape == (3, 1, 4)
        fast = torch.compile(lambda x, by: test.shift(x, None, by), backend="aot_eager")
        for by in numpy.float64([3, 4]):
            close(fast(x, by), x * by)
        refuses("sizes must be int[]", test.shaped, x, b"\1\2")
        refuses("word must be str", test.iota, 1, [1], b"x")
        refuses("negate must be bool", test.affine, x, negate=None)
        refuses("no gradient can pass", test.shift, x, by=leaf(()))


@check
def autocast():
    x = random(5)
    with torch.autocast(device, torch.bfloat16):
        close(test.square(x), x.bfloat16() * x.bfloat16())
        close(compiled_once(lambda x: test.square(x))(x), x.bfloat16() * x.bfloat16())
        assert test.square(x.cfloat()).dtype == torch.complex64
        assert test.affine(x).dtype == torch.float32
    assert test.square(x).dtype == torch.float32


@check
def batches():
    x, weight = random(4, 3, 6), random(3, 6)
    normed = torch.vmap(demo.rms_norm, (1, 0))(x, weight)[0]
    close(normed, torch.vmap(rms_norm_reference, (1, 0))(x, weight))
    assert torch.vmap(demo.rms_norm, (0, None))(x[:0], weight[0])[0].shape == (0, 3, 6)
    [product] = torch.vmap(lambda x: test.products([x], [weight]))(x)
    close(product, x * weight)
    y = x.clone()
    torch.vmap(lambda y: test.times_(y, x[:, 0].contiguous()) or y, 1)(y)
    close(y, x * x[:, :1])
    refuses("x must be batched too", torch.vmap(lambda w: test.times_(weight, w) or w), x)
    y = x.clone()
    torch.vmap(lambda y: test.times_(y, y) or y, 2)(y)
    close(y, x * x)
    refuses("share its memory", torch.vmap(lambda y: test.times_(y[1:], y[:-1]) or y), y)
    refuses("share its memory", torch.vmap(lambda row: test.times_(row, y[0]) or row), y)
    refuses("share its memory", torch.vmap(lambda y: test.exp_(y) or y), y[0].expand(2, 3, 6))
    refuses("randomness", torch.vmap(lambda row: row * test.noise(1).sum()), x)
    refuses("depends on the data", torch.vmap(demo.nonzero), x)
    ones = torch.ones(2, 200, device=device)
    refuses("randomness", torch.vmap(demo.dropout), ones)
    for randomness in ("same", "different"):
        first, second = torch.vmap(demo.dropout, randomness=randomness)(ones)
        assert first.equal(second) == (randomness == "same")


@check
def modes():
    from torch.fx.experimental.proxy_tensor import make_fx

    x = random(3)
    assert "test" in make_fx(lambda x: test.affine(x))(x).code
    if hasattr(torch.jit, "trace"):
        close(torch.jit.trace(lambda x: test.affine(x), x)(2 * x), 2 * x)
    refuses("it is not", compiled_once(lambda x: test.positive(-x) or x + 1), torch.ones(1))
    assert test.shaped(x.to("meta"), [4]).shape == (4, 4)
    refuses(
        "bias must have the shape [n], which is [3]", test.affine, x.to("meta"), x[:2].to("meta")
    )


@check
def leaks():
    def calls(count):
        for _ in range(count // 8):
            x = torch.ones(256, device=device)
            test.affine(x, x)
            test.shaped(x, [1, 2, 3])
            demo.rms_norm(x, x)
            demo.rms_norm(x, x.clone().requires_grad_())
            test.products([x, x], [x, x])
            demo.quantize(x, "powers of two")
            refuses("13", test.shaped, x, [13])
            refuses("bias", test.affine, x, x.double())

    assert_no_leak(calls, lambda: device == "cuda" and torch.cuda.memory_allocated())


run_checks()
