"""Tensors that share memory, or that an op changes in place."""

import torch
import torch._inductor.config
from common import check, device, refuses, run_checks
from with_torch import close, compiled_once, leaf, random, test

torch._inductor.config.cpp.vec_isa_ok = False  # It only saves trial compiles.


@check
def overlaps():
    def view(shape):
        return places.as_strided(shape, torch.randint(1, 9, (2,)).tolist(), torch.randint(12, ()))

    torch.manual_seed(0)
    base, places, refused = random(64), torch.arange(64), 0
    for _ in range(500):
        shape = torch.randint(1, 4, (2,)).tolist()
        a, b = view(shape), view(shape)
        read, written = (set(one.flatten().tolist()) for one in (a, b))
        if len(written) < b.numel() or a.equal(b):
            continue
        x, y = (base.as_strided(one.shape, one.stride(), one.storage_offset()) for one in (a, b))
        if read & written:
            refuses("x and y overlap in memory", test.add_, x, y)
            refused += 1
        else:
            expected = x + y
            test.add_(x, y)
            close(y, expected)
    assert 50 < refused < 400
    y = torch.ones(2, 2, device=device)
    test.add_(y, y)
    assert y.eq(2).all()
    refuses("overlap", test.add_, y.T, y)
    refuses("several elements of y are one place", test.add_, random(2, 2), y[:1].expand(2, 2))


@check
def versions():
    x, y = random(2, 2), random(2, 2)
    for mode in (torch.enable_grad, torch.no_grad, torch.inference_mode):
        before = y._version
        with mode():
            test.add_(x, y)
        assert (x._version, y._version) == (0, before + 1)
    product = leaf(2, 2) * y
    test.add_(x, y)
    refuses("modified by an inplace operation", product.sum().backward)
    with torch.inference_mode():
        y = torch.zeros_like(x)
        test.add_(x, y)
    for mode in (torch.enable_grad, torch.no_grad):
        refuses("y is an inference tensor", mode()(lambda: test.add_(x, y)))
    close(y, x)
    refuses("y is a view whose signs", test.add_, x, random(2, 2)._neg_view())


@check
def clones_stay_apart():
    """Only Inductor would merge them, or take other rows."""

    def into_a_clone(x):
        x = test.shift(x)
        test.add_reversed_(x, y := x.clone())
        return y

    def into_a_row(x):
        test.add_reversed_(x[0], x[2])

    def from_a_clone(x):
        test.add_reversed_(x.clone(), x)

    def clones_of_rows(x):
        first, rest = x[1].clone(), x[1:].clone()
        test.add_reversed_(x[0], first)
        test.exp_(rest[1])
        return first, rest

    def into_a_concatenation(x):
        part = x.tanh()
        test.exp_(whole := torch.cat([part, x.cos()]))
        return whole[:3] * part

    z = random(3, dtype=torch.complex64)
    expected = torch.view_as_real(z).exp()
    compiled_once(lambda z: test.exp_(torch.view_as_real(z)))(z)
    close(torch.view_as_real(z), expected)
    x = random(3, 6)
    for function in (clones_of_rows, into_a_concatenation):
        close(torch.compile(function, fullgraph=True)(x), function(x))
    for row, is_dynamic in ((0, True), (1, False)):
        ours, eager = (torch.stack([x, -x]) for _ in range(2))
        torch.compiler.reset()
        torch.compile(into_a_row, fullgraph=True, dynamic=is_dynamic)(ours[row])
        into_a_row(eager[row])
        close(ours, eager)
    x = random(6)
    close(torch.compile(into_a_clone, fullgraph=True)(x), 2 * (x + x.flip(0)))
    with torch.inference_mode():
        torch.compile(from_a_clone, fullgraph=True)(y := x.clone())
    close(y, x + x.flip(0))


run_checks()
