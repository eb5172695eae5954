"""JAX's transforms and ways to use several devices, for oracle.py to compose."""

import functools

import jax
import jax.numpy as jnp
import numpy
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P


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


# What JAX says where it cannot take an op that has a backward of its own.
LIMITS_OF_JAX = ["forward-mode autodiff", "custom_lin"]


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
