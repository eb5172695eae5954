"""JAX's transforms, composed at random over several devices; see oracle.py."""

import cudaop
import jax
import jax.numpy as jnp
from common import check, library, run_checks
from jax_transforms import LIMITS_OF_JAX, draw_transforms, run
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


@check
def compositions():
    explore(STEPS, draw_transforms, run, trials=60, also_clear=LIMITS_OF_JAX)


run_checks()
