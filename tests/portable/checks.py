"""Run as a script, with torch and without CudaOp: checks.py LIBRARY DEVICE CHECK..."""

import os
import sys
import threading

import torch

library, device = sys.argv[1:3]
demo, test = torch.ops.demo, torch.ops.test


def refuses(text, op, *arguments):
    try:
        op(*arguments)
    except RuntimeError as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"no error with {text!r}")


def random(*shape, **options):
    return torch.randn(*shape, device=device, **options)


def rms_norm_reference(x, weight):
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6) * weight


def features():
    assert (
        str(test.affine.default._schema)
        == "test::affine(Tensor x, Tensor? bias=None, int times=1, bool negate=False) -> Tensor"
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
        torch.testing.assert_close(got, expected, rtol=0, atol=0, equal_nan=True)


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
                torch.testing.assert_close(
                    got.double(), expected, rtol=tolerance, atol=10 * tolerance
                )
    if device == "cuda":
        x, y = random(2, 100003)
        expected = 1.5 * x.double() + y
        demo.axpy(1.5, x, y)
        torch.testing.assert_close(y, expected.float())


def opcheck():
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
    fast = torch.compile(
        model, fullgraph=True, dynamic=True, backend="inductor" if device == "cuda" else "aot_eager"
    )
    weight = random(16, requires_grad=True)
    exported = torch.export.export(
        model,
        (random(3, 16), weight.detach()),
        dynamic_shapes=({0: torch.export.Dim("rows")}, None),
    ).module()
    for rows in (5, 9):
        x = random(rows, 16, requires_grad=True)
        ours, eager = fast(x, weight), model(x, weight)
        torch.testing.assert_close(ours, eager)
        torch.testing.assert_close(
            torch.autograd.grad(ours.sum(), (x, weight)),
            torch.autograd.grad(eager.sum(), (x, weight)),
        )
        torch.testing.assert_close(exported(x, weight), eager)
        torch._dynamo.config.error_on_recompile = True


def streams():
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
    torch.testing.assert_close(y, 4 * x)
    torch.testing.assert_close(normed, rms_norm_reference(y, weight))
    torch.testing.assert_close(gradients, demo.rms_norm_backward(x, y, weight, rstd))

    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)  # On another stream, the op would run before these.
        x.fill_(1)
        y.zero_()
        demo.axpy(3.0, x, y)
        assert y.eq(3).all()


def leaks():
    def resident():
        with open("/proc/self/statm") as status:
            return int(status.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    def calls(count):
        for _ in range(count // 5):
            x = torch.ones(256, device=device)
            test.affine(x, x)
            test.shaped(x, [1, 2, 3])
            demo.rms_norm(x, x)
            refuses("13", test.shaped, x, [13])
            refuses("bias", test.affine, x, x.double())

    calls(5000)
    before = resident(), device == "cuda" and torch.cuda.memory_allocated()
    calls(100_000)
    # The smallest thing that could leak takes 32 bytes in 20,000 calls.
    assert resident() - before[0] < 500_000, resident() - before[0]
    assert device == "cpu" or torch.cuda.memory_allocated() == before[1]


if "in_thread" in sys.argv:
    loader = threading.Thread(target=torch.ops.load_library, args=[library])
    loader.start()
    loader.join()
else:
    torch.ops.load_library(library)
for name in sys.argv[3:]:
    if name != "in_thread":
        globals()[name]()
print("all passed")
