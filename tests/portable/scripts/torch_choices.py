"""The ops of choices.cu in torch."""

import torch
from common import check, refuses, run_checks
from with_torch import close, compiled_once, leaf, random, test


@check
def conditions():
    for size, k, causal, number in [
        (64, 0, True, 1),
        (64, 8, False, 2),
        (128, 0, True, 2),
        (12, 3, False, 3),
        (12, 5, False, 4),
        (12, 0, False, 4),
    ]:
        assert test.which(random(2, size), k, causal) == number
    text = "no function for x[12] k=0 causal=0; its conditions are\n  d == 64 && causal\n"
    refuses(text, test.which, random(13)[1:])
    refuses("x must have the shape [...,d]", test.which, random(()))
    fast = compiled_once(lambda x: test.which(x))
    assert [int(fast(random(3, size))) for size in (64, 12, 128)] == [2, 4, 2]


@check
def types_of_results():
    calls = [(False, 16, torch.float16), (True, 16, torch.float32), (False, 32, torch.float32)]
    torch.compiler.reset()
    fast = torch.compile(
        lambda *given: 2 * test.stored_as(*given), backend="aot_eager", dynamic=True
    )
    for wide, bits, dtype in calls:
        x = leaf(5)
        close(test.stored_as(x[1:], wide, bits), x[1:].to(dtype))
        assert test.stored_as(x.to("meta"), wide, bits).dtype == dtype
        close(y := fast(x, wide, bits), 2 * x.to(dtype))
        close(torch.autograd.grad(y.sum(), x)[0], torch.full_like(x, 2))
    for where in (x, x.to("meta")):
        refuses("the type of y depends on more than", test.stored_as, where, False, 8)
    refuses("its conditions are", test.stored_as, x, False, 64)


@check
def zeroed():
    for size in (1000, 0, 1000):
        x = random(size)
        for _ in range(20):
            y, untouched = test.positive_part(x)
            close(y, x.relu())
            assert not untouched.any()
            y.fill_(7), untouched.fill_(7)  # The allocator hands this memory out again.


@check
def odd_batches():
    def add(x):
        test.add_rows_(x, torch.ones_like(x))
        return x

    refuses("must not share its memory", torch.vmap(add), random(4).unfold(0, 2, 1))
    assert torch.vmap(add)(random(0, 1).expand(0, 3)).shape == (0, 3)
    spaced = random(3, 8)[:, ::2]
    before = spaced.clone()
    close(torch.vmap(add, 1, 1)(spaced), before + 1)
    x = leaf(0, 3)
    torch.vmap(lambda x: test.waves(x)[0])(x).sum().backward()
    assert x.grad.shape == (0, 3)


@check
def batched():
    x, z, w = random(3, 4, 5), random(4, 3, 5), random(5)
    y, seen = torch.vmap(test.row_product, (0, 1, None))(x, z, w)
    close(y, x * z.transpose(0, 1) * w)
    assert (seen == 12).all()
    inner = torch.vmap(test.row_product, (0, None, None))
    y, seen = torch.vmap(inner, (1, 0, None))(x, z[:, 0], w)
    close(y, x.transpose(0, 1) * z[:, :1] * w)
    assert (seen == 12).all()
    assert inner(x[:0], x[0], w)[0].shape == (0, 4, 5)

    refuses("x must have the shape", torch.vmap(test.weigh, (0, None)), w, w)

    # Each item has a weight of its own, which one call cannot take.
    y, seen = torch.vmap(test.row_product)(x, x, z[0])
    close(y, x * x * z[0, :, None])
    assert (seen == 4).all()

    slope = torch.func.grad(lambda x, z: test.row_product(x, z, w)[0].sin().sum())
    close(torch.vmap(slope)(x, x), (x * x * w).cos() * x * w)
    start = leaf(3, 4, 5)
    close(torch.autograd.grad(inner(start, x[0], w)[0].sum(), start)[0], (x[0] * w).expand_as(x))

    changed = x.clone()
    torch.vmap(lambda row: test.add_rows_(row, z[0]) or row, 1)(changed)
    close(changed, x + z[0, :, None])
    torch.vmap(lambda row: test.add_rows_(row, row) or row, 2)(changed)
    close(changed, 2 * (x + z[0, :, None]))


run_checks()
