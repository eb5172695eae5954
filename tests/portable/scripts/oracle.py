"""Composing ops and transforms at random, beside the same formula in a framework's own operators.

A step is a pair of functions of (x, w) that give an array of their shape: ours, and the framework's.
A transform makes such a function of another. CUDAOP_TEST_SEED and CUDAOP_TEST_STEPS set the first
seed and the number of trials.
"""

import collections
import concurrent.futures
import functools
import os
import random
import re
import threading
import warnings

import numpy

# An error is clear if it names the op, or if the framework's own operators are refused too.
NAMES_AN_OP = re.compile(r"(test|demo)(_\w+)?(::|\.|_)\w+")
# torch says so for some graphs, and silently gives zeros for others, with its own operators too.
UNRELIABLE = "does not currently support double backward"


def chained(steps, side):
    def function(x, w):
        for step in steps:
            x = step[side](x, w)
        return x

    return function


def in_new_thread(work):
    """A future of its result. The thread never ends, since torch 2.11 may crash when one that has
    compiled does."""
    future = concurrent.futures.Future()

    def live():
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)
        threading.Event().wait()

    threading.Thread(target=live, daemon=True).start()
    return future


def attempt(run, function, transforms, seed):
    """The arrays that `run` gives, or the exception. It runs in a thread of its own, since a
    transform that fails may leave its thread in disorder."""

    def work():
        return run(functools.reduce(lambda f, transform: transform(f), transforms, function), seed)

    future = in_new_thread(work)
    return future.exception() or future.result()


def agree(ours, theirs, tolerance):
    return not isinstance(theirs, Exception) and all(
        a.shape == b.shape
        and a.dtype == b.dtype
        and numpy.allclose(a, b, 0, tolerance * (1 + numpy.abs(b).max()), equal_nan=True)
        for a, b in zip(ours, theirs)
    )


def whole_message(error):
    return f"{error!r} {error} " + (whole_message(error.__context__) if error.__context__ else "")


def explore(steps, draw_transforms, run, trials, also_clear=()):
    """`draw_transforms(dice)` gives (name, transform, changes the value), the innermost first."""
    warnings.simplefilter("ignore")
    first = int(os.environ.get("CUDAOP_TEST_SEED", 1))
    outcomes, faults = collections.Counter(), []
    for seed in range(first, first + int(os.environ.get("CUDAOP_TEST_STEPS", trials))):
        dice = random.Random(seed)
        names = dice.choices(sorted(steps), k=dice.randint(1, 3))
        drawn = draw_transforms(dice)
        ours, theirs = (chained([steps[name] for name in names], side) for side in (0, 1))
        transforms = [transform for _, transform, _ in drawn]
        tolerance = 3e-2 if any(name == "autocast" for name, _, _ in drawn) else 1e-3
        got = attempt(run, ours, transforms, seed)
        if isinstance(got, Exception):
            text = whole_message(got)
            is_clear = NAMES_AN_OP.search(text) and "SyntaxError" not in text
            is_clear = is_clear or any(sign in text for sign in also_clear)
            is_clear = is_clear or isinstance(attempt(run, theirs, transforms, seed), Exception)
            assert "CUDA error" not in text, f"seed {seed} has broken the GPU's context: {text}"
            outcome = "refused" if is_clear else "UNCLEAR"
        else:
            # The transforms that must not change the value are left out, unless they do so for the
            # framework's own operators too.
            expected = attempt(run, theirs, [one for _, one, counts in drawn if counts], seed)
            if not agree(got, expected, tolerance):
                stock = attempt(run, theirs, transforms, seed)
                if not isinstance(stock, Exception) or UNRELIABLE in str(stock):
                    expected = stock
            outcome = "right" if agree(got, expected, tolerance) else "WRONG"
            outcome = "no reference" if isinstance(expected, Exception) else outcome
        outcomes[outcome] += 1
        line = f"seed {seed}, {names} under {[name for name, _, _ in drawn]}: {outcome}"
        line += f" {got!r:.400}" * isinstance(got, Exception)
        if outcome.isupper():
            faults.append(line)
        if outcome.isupper() or os.environ.get("CUDAOP_TEST_VERBOSE"):
            print(line, flush=True)
    print(dict(outcomes))
    assert not faults, "\n".join(faults)
    assert outcomes["right"] >= sum(outcomes.values()) / 3, outcomes
