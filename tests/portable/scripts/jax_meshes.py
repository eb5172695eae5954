"""Ops on several devices. Values, gradients and types are those of the formula in jax.numpy."""

import cudaop
import jax
import jax.numpy as jnp
import numpy
from common import check, library, refuses, run_checks
from jax.sharding import AxisType
from jax.sharding import PartitionSpec as P

jax.config.update("jax_num_cpu_devices", 4)
ops = cudaop.ops(library)
stop = jax.lax.stop_gradient


def norm(x, w):
    rstd = jax.lax.rsqrt((x * x).mean(-1) + 1e-6)
    return x * rstd[..., None] * w, stop(rstd)


# Of a matrix x, and a vector w as long as its rows.
PAIRS = [
    (lambda x, w: ops.bare(stop(x), stop(x)) * w, lambda x, w: stop(x * x) * w),
    (lambda x, w: ops.shift(x) * w, lambda x, w: 2 * x * w),
    (ops.rms_norm, norm),
    (lambda x, w: ops.waves(x * w)[1], lambda x, w: jnp.cos(x * w)),
    (lambda x, w: ops.times_(jnp.broadcast_to(w, x.shape), x), lambda x, w: w * x),
    (lambda x, w: ops.products([x, x], [x, x * w])[0], lambda x, w: x * x),
    (jax.vmap(ops.times_, (0, None)), jnp.multiply),
    (jax.vmap(lambda x, w: ops.row_product(x, x, w)[0], (0, None)), lambda x, w: x * stop(x * w)),
    (ops.weigh, jnp.multiply),
]


def inputs():
    return [jnp.asarray(numpy.random.randn(*shape), "float32") for shape in ((4, 6), (6,))]


def assert_same(ours, stock, *arguments):
    def with_gradients(f):
        def loss(x, w):
            return jnp.sin(jax.tree.leaves(f(x, w))[0]).sum()

        return jax.tree.leaves((f(*arguments), jax.grad(loss, (0, 1))(*arguments)))

    for got, expected in zip(with_gradients(ours), with_gradients(stock)):
        # A type's text has its sharding and its varying axes.
        assert str(jax.typeof(got)) == str(jax.typeof(expected)), (got, expected)
        numpy.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-5)


@check
def shard_map():
    for kind in (AxisType.Auto, AxisType.Explicit):
        with jax.set_mesh(jax.make_mesh((2, 2), ("a", "b"), axis_types=(kind, kind))):
            x, w = jax.device_put(inputs(), [P("a"), P()])
            for axes in ({"a", "b"}, {"a"}):
                mapped = jax.shard_map(in_specs=(P("a"), P()), out_specs=P("a"), axis_names=axes)
                for pair in PAIRS:
                    assert_same(*(jax.jit(mapped(f)) for f in pair), x, w)
            mixed = mapped(lambda x, w: ops.products([x, w], [x, w])[0])
            refuses("the items of its lists vary over different axes", jax.jit(mixed), x, w)


@check
def pmap():
    x, w = inputs()
    for pair in PAIRS:
        assert_same(*(jax.pmap(f, in_axes=(0, None)) for f in pair), x.reshape(2, 2, 6), w)


@check
def explicit_meshes():
    mesh = jax.make_mesh((2, 2), ("a", "b"), axis_types=(AxisType.Explicit,) * 2)
    # Arrays know their mesh also where none is set.
    x = jax.device_put(inputs()[0], jax.NamedSharding(mesh, P("a")))
    assert ops.shift(x).sharding == (2 * x).sharding
    with jax.set_mesh(mesh):
        for specs in ([P("a"), P()], [P("a", "b"), P("b")], [P(), P("b")], [P(("a", "b")), P()]):
            for pair in PAIRS:
                assert_same(*map(jax.jit, pair), *jax.device_put(inputs(), specs))


@check
def automatic_meshes():
    with jax.set_mesh(jax.make_mesh((2, 2), ("a", "b"), axis_types=(AxisType.Auto,) * 2)):
        x, w = jax.device_put(inputs(), [P("a", "b"), P("b")])
        for pair in PAIRS:
            assert_same(*map(jax.jit, pair), x, w)
        for y in (ops.shift(x), jax.jit(ops.rms_norm)(x, w)[0]):
            assert y.sharding.is_equivalent_to(x.sharding, 2), y.sharding


@check
def shards_stay_where_they_lie():
    def loss(x, w):
        return jnp.sin(ops.weigh(x, w)).sum()

    for kind in (AxisType.Auto, AxisType.Explicit):
        with jax.set_mesh(jax.make_mesh((2, 2), ("a", "b"), axis_types=(kind, kind))):
            for rows, count in ((P("a"), 2), (P(("a", "b")), 1)):
                x, w = jax.device_put(inputs(), [rows, P()])
                y, seen = jax.jit(ops.row_product)(x, x, w)
                numpy.testing.assert_allclose(y, x * x * w, rtol=1e-5)
                assert (numpy.asarray(seen) == count).all(), seen
                assert_same(jax.jit(ops.weigh), jnp.multiply, x, w)
                program = jax.jit(jax.grad(loss, (0, 1))).lower(x, w).compile().as_text()
                assert "all-gather" not in program
                assert "all-reduce" in program

    with jax.set_mesh(jax.make_mesh((4,), ("a",), axis_types=(AxisType.Auto,))):
        x, w = jax.device_put(inputs(), [P("a"), P()])

        def uneven(multiply):
            return jax.jit(
                lambda x, w: multiply(jax.lax.with_sharding_constraint(x[:3], P("a")), w)
            )

        assert_same(uneven(ops.weigh), uneven(jnp.multiply), x, w)


run_checks()
