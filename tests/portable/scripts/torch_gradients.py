"""A gradient is that of torch's own ops, or is reported."""

import functools

import torch
from common import check, device, refuses, run_checks
from torch.autograd import forward_ad
from torch.utils.checkpoint import checkpoint
from with_torch import close, compiled_once, demo, leaf, random, rms_norm_reference, test


def gradients(function, *inputs):
    return torch.autograd.grad(function(*inputs).sin().sum(), inputs)


def changed(op):
    def function(x, *rest):
        x = x + 0
        op(x, *rest)
        return x

    return function


def norm(x, weight):
    return demo.rms_norm(x, weight)[0]


PAIRS = [
    (norm, rms_norm_reference),
    (changed(test.times_), torch.mul),
    (lambda x, w: changed(test.exp_)(x * w), lambda x, w: (x * w).exp()),
    (
        lambda x, w: torch.cat(test.products([x, w[:2]], [w, x[2:4]])),
        lambda x, w: torch.cat([x * w, w[:2] * x[2:4]]),
    ),
]


@check
def reverse_mode():
    x, w = leaf(5), leaf(5)
    for ours, stock in PAIRS:
        expected = gradients(stock, x, w)
        close(gradients(ours, x, w), expected)
        close(
            gradients(lambda x, w, f=ours: checkpoint(f, x, w, use_reentrant=False), x, w), expected
        )
        torch.compiler.reset()
        close(gradients(compiled_once(ours), x, w), expected)

    # A tensor that comes from outside the compiled code.
    fast = compiled_once(lambda y, w: test.times_(y, w) or y + 1)
    close(gradients(lambda x, w: fast(x * 1, w), x, w), gradients(lambda x, w: x * w + 1, x, w))
    fast = compiled_once(lambda y: test.exp_(y) or y + 1)
    close(
        gradients(lambda x: fast(y := x * 1) * y, x),
        gradients(lambda x: (x.exp() + 1) * x.exp(), x),
    )

    def part(x, w):
        x = x + 0
        test.times_(x[1:3], w[:2])
        return x

    close(
        gradients(part, x, w),
        gradients(lambda x, w: torch.cat([x[:1], x[1:3] * w[:2], x[3:]]), x, w),
    )


@check
def transforms():
    xs, w = random(3, 5), random(5)
    for pair in PAIRS:
        slopes = [torch.func.grad(lambda x, w, f=f: f(x, w).sin().sum(), (0, 1)) for f in pair]
        close(*(slope(xs[0], w) for slope in slopes))
        close(*(torch.vmap(slope, (0, None))(xs, w) for slope in slopes))
        close(*(torch.func.jacrev(f)(xs[0], w) for f in pair))
        close(*(torch.func.vjp(f, xs[0], w)[1](f(xs[1], w)) for f in pair))
        close(
            *(
                gradients(torch.vmap(f), xs.clone().requires_grad_(), xs.cos().requires_grad_())
                for f in pair
            )
        )
    outside = random(5)
    refuses("from outside", torch.func.grad(lambda w: test.times_(outside, w) or outside.sum()), w)


@check
def forward_mode():
    x, w = random(2, 5)
    for function in (norm, test.bare, changed(test.times_), changed(test.meant_)):
        refuses("has no forward mode", torch.func.jvp, function, (x, w), (x, w))
        refuses("has no forward mode", torch.func.jacfwd(function), x, w)
        with forward_ad.dual_level():
            refuses("has no forward mode", function, forward_ad.make_dual(x, w), w)
    refuses("has no", torch.func.hessian(lambda x: norm(x, w).sin().sum()), x)


@check
def second_derivatives():
    def second(function, x):
        return torch.func.grad(
            lambda x: torch.func.grad(lambda x: function(x).sin().sum())(x).sum()
        )(x)

    x, w = random(2, 5)
    close(second(lambda x: test.partly(x, w), x), second(lambda x: x * w, x))
    refuses("demo::rms_norm has no second derivative", second, lambda x: norm(x, w), x)
    slope = torch.func.grad(lambda x: changed(test.half_square_)(x).sum())
    close(slope(x), x)
    refuses("has no second derivative", torch.func.jacrev(slope), x)
    x = leaf(5)
    refuses("has no second derivative", slope(x).sum().backward)
    close(
        compiled_once(lambda x: torch.func.grad(lambda x: norm(x, w).sin().sum())(x))(x),
        gradients(lambda x: norm(x, w), x)[0],
    )
    refuses("has no second derivative", torch.autograd.grad, norm(x, w).sum(), x, create_graph=True)


@check
def missing():
    x, w = leaf(5), leaf(5)
    refuses('CUDAOP_NO_GRADIENT("test::bare");', gradients, test.bare, x, w)
    refuses("test::bare has no backward", torch.func.grad(lambda x: test.bare(x, x).sum()), x)
    refuses("the backward of test::partly gives no gradient to w", gradients, test.partly, x, w)
    close(gradients(lambda x: test.partly(x, w.detach()), x), gradients(lambda x: x * w, x))
    assert not test.meant(x, w).requires_grad

    refuses("test::bare has no backward", (test.bare(x, w) + x).sum().backward)
    refuses(
        "test::bare has no backward", compiled_once(lambda x: test.bare(x, w) + x)(x).sum().backward
    )

    # Compiled code hands over zeros for a result that is only reported.
    total, _ = compiled_once(lambda x: ((x * x).sum(), test.bare(x, w)))(x)
    close(torch.autograd.grad(total, x)[0], 2 * x)


@check
def single_results():
    x = leaf(5)
    for way in (lambda f: f, compiled_once):
        sine = way(lambda x: test.sine(x))
        close(gradients(lambda x, f=sine: f(x)[0], x), gradients(torch.sin, x))
        for loss in (sum(sine(x)), sine(x)[1]):
            refuses('CUDAOP_NO_GRADIENT("test::sine", "cosine")', loss.sum().backward)
    sine, cosine = test.sine_alone(x)
    assert sine.requires_grad and not cosine.requires_grad

    test.tally(x, total := torch.zeros_like(x))
    refuses("test::tally changes total in place", (total + x).sum().backward)
    assert test.tally_alone(x, total := torch.zeros_like(x)).requires_grad
    assert not total.requires_grad


@check
def single_arguments():
    x, w = leaf(5), leaf(5)
    close(
        gradients(lambda x, w: test.masked(x, w) + w, x, w),
        gradients(lambda x, w: x * w.detach() + w, x, w),
    )
    assert not test.masked(x.detach(), w).requires_grad

    def on_a_part(op, x, w):
        y = x * w
        op(w[:2], y[1:3])
        return y

    for ours, stock in [
        (test.add_reversed_, lambda x, y: y.add_(x.flip(0))),
        (test.add_constant_, lambda x, y: y.copy_((y + x.flip(0)).detach())),
    ]:
        close(*(gradients(functools.partial(on_a_part, op), x, w) for op in (ours, stock)))


@check
def types_of_gradients():
    # Through float16, this gradient would become zero.
    for dtype in (torch.float32, torch.bfloat16):
        for widen in (test.widen, compiled_once(lambda x: test.widen(x))):
            torch.compiler.reset()
            x = leaf(3, dtype=dtype)
            [slope] = torch.autograd.grad(widen(x).sum() * 2**-30, x)
            assert slope.dtype == dtype and slope.eq(2**-29).all()
    close(gradients(test.widen, x := leaf(3).half()), gradients(lambda x: 2 * x.float(), x))
    refuses("the gradients of test::widen are float64", gradients, test.widen, leaf(3).double())
    refuses("give results of different types", test.doubled, random(3))
    rows, table = torch.tensor([1], device=device), leaf(2, 2)
    looked_up = torch.nn.functional.embedding(rows, test.shift(table), sparse=True)
    assert torch.autograd.grad(looked_up.sum(), table)[0].tolist() == [[0, 0], [2, 2]]
    z = leaf(3, dtype=torch.complex64)
    close(*(gradients(lambda z, f=f: f(z).imag, z) for f in (test.complex_square, torch.square)))


@check
def in_place():
    x, w = leaf(5), leaf(5)
    for op in (test.bare_, test.meant_):
        refuses("changes x in place, and has no backward", gradients, changed(op), x, w)
    refuses("has no backward", gradients, lambda w: changed(test.bare_)(x.detach(), w), w)
    y = compiled_once(changed(test.bare_))(x, w)
    close(y, x * w)
    refuses("changes x in place, and has no backward", y.sum().backward)
    assert not changed(test.meant_)(x.detach(), w).requires_grad

    before = x.detach().clone()
    for tensor in (x, x[:]):
        refuses("x is a leaf that requires grad", test.times_, tensor, w)
    close(x.detach(), before)
    with torch.no_grad():
        test.times_(x, w)
    close(x, before * w)

    def squared(x):
        x = x + 0
        test.times_(x, x)
        return x

    refuses("has changed a tensor that its backward needs", gradients, squared, x)


run_checks()
