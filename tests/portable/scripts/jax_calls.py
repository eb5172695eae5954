"""cudaop.ops() with JAX's arrays."""

import cudaop
import jax
import jax.numpy as jnp
import numpy
from common import check, device, library, refuses, run_checks

ops = cudaop.ops(library)


def random(*shape):
    return jnp.asarray(numpy.random.randn(*shape), "float32")


def close(a, b):
    assert jax.tree.structure(a) == jax.tree.structure(b)
    for one, other in zip(jax.tree.leaves(a), jax.tree.leaves(b)):
        assert one.dtype == other.dtype and one.shape == other.shape
        assert one.device.platform == {"cuda": "gpu"}.get(device, device)
        numpy.testing.assert_allclose(one, other, rtol=2e-5, atol=2e-5)


def slope(function):
    return jax.grad(lambda x, w: jnp.sin(function(x, w)).sum(), (0, 1))


PAIRS = [
    (lambda x, w: ops.rms_norm(x, w)[0], lambda x, w: x * w / jnp.sqrt((x * x).mean() + 1e-6)),
    (ops.times_, jnp.multiply),
    (lambda x, w: ops.exp_(x * w / 4), lambda x, w: jnp.exp(x * w / 4)),
    (
        lambda x, w: jnp.concatenate(ops.products([x, w[:2]], [w, x[2:4]])),
        lambda x, w: jnp.concatenate([x * w, w[:2] * x[2:4]]),
    ),
]


@check
def choices():
    assert [int(jax.jit(ops.which)(random(2, size))) for size in (64, 12)] == [2, 4]
    x, z, w = random(3, 4, 5), random(4, 3, 5), random(5)
    close(ops.positive_part(x)[0], jax.nn.relu(x))
    y, seen = jax.vmap(jax.vmap(ops.row_product, (0, None, None)), (1, 0, None))(x, z[:, 0], w)
    close(y, x.swapaxes(0, 1) * z[:, :1] * w)
    assert (seen == 12).all()
    y, seen = jax.vmap(ops.row_product)(x, x, z[0])
    close(y, x * x * z[0, :, None])
    assert (seen == 4).all()
    gradient = jax.grad(lambda x, z: jnp.sin(ops.row_product(x, z, w)[0]).sum())
    close(jax.jit(jax.vmap(gradient))(x, x), jnp.cos(x * x * w) * x * w)
    close(jax.vmap(ops.add_rows_, (None, 0))(x[0], x), x[0] + x)


@check
def transforms():
    xs, w = random(3, 5), random(5)
    for pair in PAIRS:
        for transform in (
            lambda f: f,
            jax.jit,
            slope,
            lambda f: jax.jit(slope(jax.checkpoint(f))),
            jax.jacrev,
        ):
            close(*(transform(f)(xs[0], w) for f in pair))
        close(*(jax.vmap(f, (1, None))(xs.T, w) for f in pair))
        close(*(jax.vmap(slope(f), (0, None))(xs, w) for f in pair))
    assert "cudaop_2" in jax.jit(PAIRS[0][0]).lower(w, w).as_text()


@check
def values():
    x = random(4, 4)
    before = numpy.array(x)
    close(ops.add_(x, x), 2 * x)
    close(jax.jit(lambda x: ops.add_(x.T, x) + x)(x), x.T + 2 * x)
    assert (x == before).all()
    close(ops.affine(x[0], before[1], -2, True), 2 * x[0] + x[1])
    close(ops.square(x + 1j), (x + 1j) ** 2)
    close(ops.iota(3, [2, 5], "nine long", like=x), jnp.array([9, 14, 13]))
    close(ops.shaped(x[0], [3]), jnp.full((3, 4), 3.0, "float32"))
    q, scale = ops.quantize(x.astype(jnp.bfloat16))
    assert q.dtype == jnp.float8_e4m3fn and abs(q.astype("f") * scale[:, None] - x).max() < 0.3
    params, means, _ = ops.adam([x, x[0]], [x, x[0]], [0 * x, 0 * x[0]], [0 * x, 0 * x[0]], 1)
    close((params[0], means[1]), (x - 1e-3 * jnp.sign(x), 0.1 * x[0]))

    for key in (jax.random.key(1), jax.random.PRNGKey(1)):
        y, pull_back = jax.vjp(lambda x, key=key: ops.dropout(x, 0.5, key), x)
        close(pull_back(x)[0], y)
    keys = jax.random.split(jax.random.key(1))
    first, second = jax.jit(jax.vmap(ops.dropout, (None, None, 0)), static_argnums=1)(
        random(99), 0.5, keys
    )
    assert (first != second).any()


@check
def types_of_gradients():
    for dtype in (jnp.float32, jnp.bfloat16):
        slopes = jax.grad(lambda x: ops.widen(x).sum() * 2**-30)(random(3).astype(dtype))
        assert slopes.dtype == dtype and (slopes == 2**-29).all()
    z = random(3) + 1j * random(3)
    close(*(jax.grad(lambda z, f=f: f(z).imag.sum())(z) for f in (ops.complex_square, jnp.square)))


@check
def one_array_twice():
    def twice(x):
        return ops.add_reversed_(y := x + 1, y)

    x = random(6)
    close(jax.jit(twice)(x), x + x[::-1] + 2)
    close(jax.jit(lambda x: ops.add_reversed_(x, x), donate_argnums=0)(x + 0), x + x[::-1])


@check
def errors():
    x, w = random(2, 5)
    refuses("weight must have the shape [n], which is [5], but has [4]", ops.rms_norm, x, w[:4])
    refuses("the sizes add up to 13", lambda: ops.shaped(x, [13]).block_until_ready())
    refuses("eps must be known when JAX traces", jax.jit(ops.rms_norm), x, w, 1e-6)
    refuses("the size of index depends on the data", ops.nonzero, x)
    if device == "cpu":
        refuses("it is not", lambda: ops.positive(-jnp.ones(1)) or jax.effects_barrier())
    refuses("key must be a key", ops.dropout, x)
    for function in (ops.bare, ops.bare_, ops.meant_):
        refuses("has no backward", slope(function), x, w)
    refuses("gives no gradient to w", slope(ops.partly), x, w)
    close(jax.grad(lambda x: ops.partly(x, w).sum())(x), w)
    close(slope(ops.meant)(x, w), (0 * x, 0 * x))
    refuses("takes no gradient of cosine", slope(lambda x, w: ops.sine(x * w)[1]), x, w)
    close(slope(lambda x, w: ops.rms_norm(x, w)[1])(x, w), (0 * x, 0 * x))
    close(slope(ops.masked)(x, w), slope(lambda x, w: x * jax.lax.stop_gradient(w))(x, w))
    # The user may not take the cosine's gradient, but a second derivative needs it.
    first = jax.grad(lambda x: ops.sine_alone(x)[0].sum())
    refuses(
        "no second derivative, as its backward uses cosine", jax.grad(lambda x: first(x).sum()), x
    )
    refuses("give results of different types", ops.doubled, x)
    refuses("key must be a key", jax.jit(lambda x: x + ops.noise(5)[:, 0]), x)
    refuses("forward-mode", jax.jvp, ops.times_, (x, w), (x, w))
    refuses("no backward", jax.grad(lambda x: slope(PAIRS[0][0])(x, w)[0].sum()), x)


run_checks()
