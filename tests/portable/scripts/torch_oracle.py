"""torch's transforms, composed at random; see oracle.py."""

import logging

import torch
from common import check, device, run_checks
from oracle import explore
from torch_transforms import LIMITS_OF_TORCH, draw_transforms, fresh, run
from with_torch import demo, rms_norm_reference, test

KEY = torch.arange(4, dtype=torch.int32, device=device)
KEPT = demo.dropout(torch.ones(4, 6, device=device), 0.5, KEY)


def both(make):
    """The step that `make(ops)` gives, for our ops and for their formulas."""
    return make(test), make(Formulas)


class Formulas:
    def shift(x, bias=None, by=2.0):
        lower = torch.bfloat16 if torch.is_autocast_enabled(device) else x.dtype
        return (by * x.to(lower).float() + (0 if bias is None else bias.to(lower))).to(lower)

    def waves(x):
        return x.sin(), x.cos()

    def sine_alone(x):
        return x.sin(), x.cos().detach()

    def masked(x, mask):
        return x * mask.detach()

    def add_reversed_(x, y):
        y.add_(x.flatten().flip(0).view(y.shape))

    def add_constant_(x, y):
        y.copy_((y + x.flatten().flip(0).view(y.shape)).detach())

    def tally(x, total):
        total.add_(x)
        return 2 * x

    def tally_alone(x, total):
        total.add_(x.detach())
        return 2 * x

    def times_(x, w):
        x.mul_(w)

    def products(xs, ws):
        return [x * w for x, w in zip(xs, ws)]

    def widen(x):
        return 2 * x.float()

    def weigh(x, w):
        return x * w

    def stored_as(x, wide):
        return x.to(torch.float32 if wide else torch.float16, copy=True)

    def positive_part(x):
        return x.relu(), None

    def which(x, k):
        return torch.tensor(3 if k and x.shape[-1] % k == 0 else 4, device=x.device)

    add_rows_ = torch.Tensor.add_
    sine, bare, partly, exp_ = waves, torch.mul, torch.mul, torch.Tensor.exp_


def changed(x, change):
    change(x := fresh(x))
    return x


def tallied(op, x, uses_total):
    total = torch.zeros_like(x, memory_format=torch.contiguous_format)
    y = op(x, total)
    return y * total if uses_total else y


def reversed_into_clone(ops, x):
    """The clone is all that keeps the two arguments apart."""
    x = fresh(x.tanh())
    y = x.clone()
    ops.add_reversed_(x, y)
    return y


def reversed_from_clone(ops, x):
    y = fresh(x.tanh())
    ops.add_reversed_(y.clone().view(6, 4).view(4, 6), y)
    return y


def joined(ops, x, w, changes_whole):
    part = fresh(x).tanh() * 1
    whole = torch.cat([part, fresh(w).tanh()])
    ops.exp_(whole if changes_whole else part)
    return (whole[:4] * part.mean(0) + whole.mean(0) * part) / 4


def whatever_was_dropped(dropout, x):
    """Its value and gradient do not depend on the mask, so long as both passes use the same."""
    y = dropout(x * x + 1, 0.5)
    return torch.where(y != 0, y, 2 * (x * x + 1))


STEPS = {
    "shift": both(lambda o: lambda x, w: o.shift(x, w, 0.5).float()),
    "shift without bias": both(lambda o: lambda x, w: o.shift(x.T).T.float()),
    "both waves": both(lambda o: lambda x, w: torch.addcmul(w, *o.waves(x))),
    "second wave": both(lambda o: lambda x, w: o.waves(x * w)[1]),
    "sine": both(lambda o: lambda x, w: o.sine(x)[0]),
    "unwritten cosine": both(lambda o: lambda x, w: torch.mul(*o.sine(x))),
    "stopped cosine": both(lambda o: lambda x, w: torch.mul(*o.sine_alone(x))),
    "stopped mask": both(lambda o: lambda x, w: o.masked(x, x + w)),
    "no backward": both(lambda o: lambda x, w: o.bare(fresh(x), fresh(w)) + x),
    "half a backward": both(lambda o: lambda x, w: o.partly(fresh(x), fresh(w))),
    "times_": both(lambda o: lambda x, w: changed(x, lambda y: o.times_(y, fresh(w)))),
    "times_ on rows": both(
        lambda o: lambda x, w: changed(x, lambda y: o.times_(y[1:3], fresh(w[:2])))
    ),
    "exp_": both(lambda o: lambda x, w: changed(x.tanh(), o.exp_)),
    "into a clone": both(lambda o: lambda x, w: reversed_into_clone(o, x)),
    "from a clone": both(lambda o: lambda x, w: reversed_from_clone(o, x)),
    "clone of a row": both(
        lambda o: lambda x, w: x + changed(x[1], lambda y: o.times_(y, fresh(w[2])))
    ),
    "part of a clone": both(
        lambda o: lambda x, w: x + changed(w[1:], lambda y: o.exp_(y[1]))[1:].sum(0)
    ),
    "a concatenation": both(lambda o: lambda x, w: joined(o, x, w, changes_whole=True)),
    "part of a concatenation": both(lambda o: lambda x, w: joined(o, x, w, changes_whole=False)),
    "rows of one": both(lambda o: lambda x, w: changed(x, lambda y: o.add_reversed_(y[0], y[2]))),
    "stopped row": both(lambda o: lambda x, w: changed(x, lambda y: o.add_constant_(w[0], y[2]))),
    "unused total": both(lambda o: lambda x, w: tallied(o.tally, x, uses_total=False)),
    "unwritten total": both(lambda o: lambda x, w: tallied(o.tally, x, uses_total=True)),
    "stopped total": both(lambda o: lambda x, w: tallied(o.tally_alone, x, uses_total=True)),
    "lists": both(
        lambda o: (
            lambda x, w: torch.cat(
                o.products([fresh(x[:1]), fresh(w[1:])], [fresh(w[:1]), fresh(x[1:])])
            )
        )
    ),
    "widen": both(lambda o: lambda x, w: o.widen(fresh(x) * 1e-4) * 1e4),
    "batched": both(lambda o: lambda x, w: o.weigh(fresh(x), fresh(w[1]))),
    "batched in place": both(lambda o: lambda x, w: changed(x, lambda y: o.add_rows_(y, fresh(w)))),
    "chosen type": both(lambda o: lambda x, w: o.stored_as(x, True) + o.stored_as(w, False) / 8),
    "zeroed": both(lambda o: lambda x, w: x + o.positive_part(fresh(w.detach()))[0]),
    "chosen function": both(lambda o: lambda x, w: x * (o.which(fresh(w.detach()), 3) - 2)),
    "norm": (
        lambda x, w: demo.rms_norm(fresh(x), fresh(w[0]))[0],
        lambda x, w: rms_norm_reference(x, w[0]),
    ),
    "dropout with a key": (lambda x, w: demo.dropout(x, 0.5, KEY), lambda x, w: x * KEPT),
    "dropout": (
        lambda x, w: whatever_was_dropped(demo.dropout, x),
        lambda x, w: whatever_was_dropped(torch.nn.functional.dropout, x),
    ),
    # These change what they are given, which may be the input of a compiled function.
    "into x": both(lambda o: lambda x, w: o.add_reversed_(w.tanh(), x) or x + 1),
    "into a row of x": both(lambda o: lambda x, w: o.add_reversed_(w[1].tanh(), x[2]) or x + 1),
    "x from its clone": both(lambda o: lambda x, w: o.add_reversed_(old := fresh(x), x) or x * old),
}


@check
def compositions():
    logging.disable(logging.CRITICAL)
    explore(STEPS, draw_transforms, run, trials=150, also_clear=LIMITS_OF_TORCH)


run_checks()
