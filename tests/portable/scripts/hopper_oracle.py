"""TMA and the tuner under transforms that are composed at random; see oracle.py. LIBRARY is the
compiler."""

import functools
import logging
from pathlib import Path

import cudaop
from common import check, library, run_checks
from oracle import explore

SOURCE = Path(__file__).with_name("tiled.cu")


@functools.cache
def build(**macros):
    return cudaop.ops("tiled", SOURCE, definitions=macros, compiler=library).times


def new_tuner():
    """The wrong choices read less, and so would win."""
    return cudaop.autotune(build, {"WRONG": [0, 1], "ROWS": [4, 32]})


ops = {"tiled": build(WRONG=0, ROWS=4), "tuned": new_tuner(), "newly tuned": None}


def steps(join):
    def through(name, x, w):
        """A row of six floats is no multiple of 16 bytes, but two of them are."""
        y = ops[name](join([x, w], 1).reshape(-1, 4), join([w, x], 1).reshape(-1, 4))
        return y.reshape(-1, 2, 6).mean(1)

    return {name: (functools.partial(through, name), lambda x, w: x * w) for name in ops}


def with_new_tuner(run):
    """So that each transform also meets a tuner's first call."""

    def run_trial(function, seed):
        ops["newly tuned"] = new_tuner()
        return run(function, seed)

    return run_trial


@check
def in_torch():
    import torch
    from torch_transforms import LIMITS_OF_TORCH, draw_transforms, run

    logging.disable(logging.CRITICAL)
    own = steps(torch.cat)
    own["tiled views"] = (
        lambda x, w: ops["tiled"](x.reshape(6, 4), w.reshape(6, 4)).view(4, 6),
        lambda x, w: x * w,
    )
    explore(own, draw_transforms, with_new_tuner(run), trials=100, also_clear=LIMITS_OF_TORCH)
    assert [choice["WRONG"] for choice in ops["tuned"].choices.values()].count(1) == 0
    assert "refused" in str(ops["tuned"])


@check
def in_jax():
    import jax.numpy as jnp
    from jax_transforms import LIMITS_OF_JAX, TRANSFORMS, run

    def draw(dice):
        names = dice.choices(sorted(TRANSFORMS), k=dice.randint(0, 3))
        return [(name, TRANSFORMS[name], True) for name in names]

    explore(steps(jnp.concatenate), draw, with_new_tuner(run), trials=40, also_clear=LIMITS_OF_JAX)


run_checks()
