"""JAX's transforms, composed at random over several devices; see oracle.py."""

import functools

import cudaop
import jax
import jax.numpy as jnp
import numpy
from common import check, library, run_checks
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P
from oracle import explore

jax.config.update("jax_num_cpu_devices", 4)
ops = cudaop.ops(library)
stop = jax.lax.stop_gradient
KEY = jax.random.key(5)


def both(make):
    """The step that `make(ops)` gives, for our ops and for their formulas."""
    return make(ops), make(Formulas)


class Formulas:
    def shift(x, bias=None, by=2.0):
        return by * x + (0 if bias is None else bias)

    def waves(x):
        return jnp.sin(x), jnp.cos(x)

    def sine_alone(x):
        return jnp.sin(x), stop(jnp.cos(x))

    def masked(x, mask):
        return x * stop(mask)

    def add_reversed_(x, y):
        return y + x[::-1, ::-1]

    def tally(x, total):
        return total + x, 2 * x + 0 * stop(total)  # The signature gives both the same axes.

    def tally_alone(x, total):
        return stop(total + x), 2 * x + 0 * stop(total)

    def products(xs, ws):
        return [x * w for x, w in zip(xs, ws)]

    def rms_norm(x, w):
        rstd = jax.lax.rsqrt((x * x).mean(-1) + 1e-6)
        return x * rstd[:, None] * w, stop(rstd)

    def widen(x):
        return 2 * x

    def complex_square(z):
        return z * z

    def stored_as(x, wide):
        return x.astype("float32" if wide else "float16")

    def positive_part(x):
        return jnp.maximum(x, 0), None

    sine, exp_ = waves, jnp.exp
    bare = partly = times_ = weigh = jnp.multiply


def whatever_was_dropped(x):
    """Its value and gradient do not depend on the mask, so long as both passes use the same."""
    y = ops.dropout(x * x + 1, 0.5, KEY)
    return jnp.where(y != 0, y, 2 * (x * x + 1))


STEPS = {
    "shift": both(lambda o: lambda x, w: o.shift(x, w, 0.5)),
    "shift without bias": both(lambda o: lambda x, w: o.shift(x.T).T * w),
    "both waves": both(lambda o: lambda x, w: jnp.multiply(*o.waves(x)) + w),
    "second wave": both(lambda o: lambda x, w: o.waves(x * w)[1]),
    "sine": both(lambda o: lambda x, w: o.sine(x)[0]),
    "unwritten cosine": both(lambda o: lambda x, w: jnp.multiply(*o.sine(x))),
    "stopped cosine": both(lambda o: lambda x, w: jnp.multiply(*o.sine_alone(x))),
    "stopped mask": both(lambda o: lambda x, w: o.masked(w, x + w)),
    "no backward": both(lambda o: lambda x, w: o.bare(x, w) + x),
    "no gradient needed": both(lambda o: lambda x, w: o.bare(stop(x), stop(x)) * w),
    "half a backward": both(lambda o: lambda x, w: o.partly(x, w)),
    "times_": both(lambda o: lambda x, w: o.times_(w, x)),
    "exp_": both(lambda o: lambda x, w: o.exp_(jnp.tanh(x))),
    "one array twice": both(lambda o: lambda x, w: o.add_reversed_(y := jnp.tanh(x), y)),
    "unused total": both(lambda o: lambda x, w: o.tally(x, stop(w))[1]),
    "unwritten total": both(lambda o: lambda x, w: jnp.multiply(*o.tally(x, stop(w)))),
    "stopped total": both(lambda o: lambda x, w: jnp.multiply(*o.tally_alone(x, w))),
    "lists": both(lambda o: lambda x, w: sum(o.products([x, w], [w, x]))),
    "widen": both(lambda o: lambda x, w: o.widen(x * 1e-4) * 1e4),
    "norm": both(lambda o: lambda x, w: o.rms_norm(x, w.sum(0))[0]),
    "batched": both(lambda o: lambda x, w: o.weigh(x, w.sum(0))),
    "chosen type": both(lambda o: lambda x, w: o.stored_as(x, True) + o.stored_as(w, False) / 8),
    "zeroed": both(lambda o: lambda x, w: x + o.positive_part(stop(w))[0]),
    "complex": both(lambda o: lambda x, w: (o.complex_square(x + 1j * w) * (1 + 2j)).real),
    "dropout": (lambda x, w: whatever_was_dropped(x), lambda x, w: 2 * (x * x + 1)),
}


def loss(f):
    return lambda x, w: jnp.tanh(f(x, w)).sum()


def vmapped(f, axes):
    def function(x, w):
        ws = w if axes[1] is None else jnp.stack([w, -w], axes[1])
        first, second = jax.vmap(f, axes)(jnp.stack([x, jnp.cos(x)], axes[0]), ws)
        return first + 2 * second

    return function


def scanned(f):
    def function(x, w):
        return jax.lax.scan(lambda y, w: (jnp.tanh(f(y, w)) + x, None), x + w, jnp.stack([w, -w]))[
            0
        ]

    return function


TRANSFORMS = {
    "grad": lambda f: lambda x, w: sum(jax.grad(loss(f), (0, 1))(x, w)),
    "grad to x": lambda f: jax.grad(loss(f)),
    "grad to w": lambda f: jax.grad(loss(f), 1),
    "jvp": lambda f: lambda x, w: jax.jvp(lambda w: f(x, w) + w, (w,), (jnp.cos(w),))[1],
    "vmap": functools.partial(vmapped, axes=(0, 0)),
    "vmap over x": functools.partial(vmapped, axes=(2, None)),
    "vmap over rows": lambda f: jax.vmap(lambda x, w: f(x[None], w[None])[0]),
    "scan": scanned,
    "cond": lambda f: lambda x, w: jax.lax.cond(x.sum() < 99, f, lambda x, w: f(w, x), x, w),
    "jit": jax.jit,
    "remat": jax.checkpoint,
}


def mesh_of(*types):
    return jax.make_mesh((2, 2), ("a", "b"), axis_types=types)


def in_shard_map(f, of_w, **options):
    """With a w of a device's own size, each device has the same, as it has of a weight."""
    mesh = mesh_of(AxisType.Auto, AxisType.Auto)
    mapped = jax.shard_map(
        f, mesh=mesh, in_specs=(P("a", "b"), P(*of_w)), out_specs=P("a", "b"), **options
    )
    rows, columns = (size if axis else size // 2 for size, axis in zip((4, 6), of_w))
    return lambda x, w: mapped(x, w[:rows, :columns])


def in_pmap(f):
    return lambda x, w: jax.pmap(f, in_axes=(0, None))(x.reshape(2, 2, 6), w[:2]).reshape(4, 6)


def on_mesh(f, types, of_w):
    """The arrays are put on the mesh before all that lies within."""

    def function(x, w):
        with jax.set_mesh(mesh := mesh_of(*types)):
            specs = NamedSharding(mesh, P("a", None)), NamedSharding(mesh, of_w)
            y = f(*jax.device_put((x, w), specs))
            return y, numpy.frombuffer(str(jax.typeof(y)).encode(), "u1") * 1e6

    return function


SPLITS = {
    "shard_map": functools.partial(in_shard_map, of_w=("a", "b")),
    "shard_map with a weight": functools.partial(in_shard_map, of_w=(None, None)),
    "shard_map with half a weight": functools.partial(in_shard_map, of_w=(None, "b")),
    "unchecked shard_map": functools.partial(in_shard_map, of_w=(None, None), check_vma=False),
    "pmap": in_pmap,
}
MESHES = {
    f"mesh of {[one.name for one in types]} with w in {spec}": functools.partial(
        on_mesh, types=types, of_w=spec
    )
    for types in [
        (AxisType.Auto,) * 2,
        (AxisType.Explicit,) * 2,
        (AxisType.Explicit, AxisType.Auto),
    ]
    for spec in (P(), P("a", None), P(None, "b"))
}


def draw_transforms(dice):
    drawn = dice.choices(sorted(TRANSFORMS), k=dice.randint(0, 3))
    if (way := dice.random()) < 0.45:
        drawn.insert(dice.randint(0, len(drawn)), dice.choice(sorted(SPLITS)))
    elif way < 0.9:
        drawn.append(dice.choice(sorted(MESHES)))
    return [(name, {**TRANSFORMS, **SPLITS, **MESHES}[name], True) for name in drawn]


def run(function, seed):
    if seed % 50 == 0:
        jax.clear_caches()
    x, w = jnp.asarray(numpy.random.default_rng(seed).normal(size=(2, 4, 6)), "float32")
    return [*map(numpy.asarray, jax.tree.leaves((function(x, w), x, w)))]


@check
def compositions():
    explore(
        STEPS, draw_transforms, run, trials=60, also_clear=["forward-mode autodiff", "custom_lin"]
    )


run_checks()
