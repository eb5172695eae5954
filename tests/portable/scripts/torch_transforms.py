"""torch's transforms, for oracle.py to compose."""

import contextlib
import functools
import os

import torch
from common import device
from oracle import in_new_thread
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint


def fresh(x):
    return x.clone(memory_format=torch.contiguous_format)


def loss(f):
    return lambda x, w: f(x, w).tanh().sum()


def autograd(f, wanted):
    def function(x, w):
        again = torch.is_grad_enabled() and (x.requires_grad or w.requires_grad)
        with torch.enable_grad():
            inputs = [x, w]
            for at in wanted:
                inputs[at] = inputs[at] * 1 if inputs[at].requires_grad else fresh(inputs[at])
                inputs[at].requires_grad or inputs[at].requires_grad_()
            total = loss(f)(*inputs) + 0 * sum(inputs[at].sum() for at in wanted)
            return sum(
                torch.autograd.grad(total, [inputs[at] for at in wanted], create_graph=again)
            )

    return function


def vmapped(f, axes):
    def function(x, w):
        xs = torch.stack([x, x.cos()], axes[0])
        ws = w if axes[1] is None else torch.stack([w, -w], axes[1])
        first, second = torch.vmap(f, axes, randomness="different")(xs, ws)
        return first + 2 * second

    return function


def exported(f, **options):
    module = type("Model", (torch.nn.Module,), {"forward": lambda _, x, w: f(x, w)})()

    def function(x, w):
        return torch.export.export(module, (x + 1, w + 1), **options).module()(x, w)

    return function


def within(context):
    def transform(f):
        def function(x, w):
            with context():
                return f(x, w)

        return function

    return transform


def in_a_thread(f):
    return lambda x, w: in_new_thread(lambda: f(x, w)).result()


class PassingMode(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        return function(*arguments, **(keywords or {}))


def compiled(backend, **options):
    return lambda f: torch.compile(f, backend=backend, **options)


CHANGING = {
    "backward": functools.partial(autograd, wanted=(0, 1)),
    "backward to x": functools.partial(autograd, wanted=(0,)),
    "grad": lambda f: lambda x, w: sum(torch.func.grad(loss(f), (0, 1))(x, w)),
    "grad to x": lambda f: torch.func.grad(loss(f)),
    "vjp": lambda f: lambda x, w: torch.func.vjp(lambda x: f(x, w), x)[1](w)[0],
    "jacrev": lambda f: lambda x, w: torch.func.jacrev(lambda x: f(x, w)[0])(x).sum(0),
    "jvp": lambda f: lambda x, w: torch.func.jvp(lambda w: f(x, w) + w, (w,), (x,))[1],
    "vmap": functools.partial(vmapped, axes=(0, 0)),
    "vmap over x": functools.partial(vmapped, axes=(2, None)),
    "autocast": within(lambda: torch.autocast(device, torch.bfloat16)),
    "no_grad": lambda f: lambda x, w: within(torch.no_grad)(f)(x, w) + x,
    "inference": lambda f: lambda x, w: within(torch.inference_mode)(f)(x, w).clone() + x,
    "views": lambda f: lambda x, w: f(x.T.contiguous().T, w[:1].expand(4, 6)),
    "offsets": lambda f: lambda x, w: f(torch.stack([w, x])[1], torch.stack([x, w])[1]),
    "one tensor twice": lambda f: lambda x, w: f(x, x),
    "thread": in_a_thread,
}
NEUTRAL = {
    "compile": compiled("aot_eager"),
    "compile whole": compiled("aot_eager", fullgraph=True, dynamic=True),
    "export": exported,
    "strict export": functools.partial(exported, strict=True),
    "make_fx": lambda f: lambda x, w: make_fx(lambda x, w: f(x, w))(x, w)(x, w),
    "functionalize": torch.func.functionalize,
    "checkpoint": lambda f: lambda x, w: checkpoint(f, x, w, use_reentrant=False),
    "function mode": within(torch.overrides.BaseTorchFunctionMode),
    "dispatch mode": within(PassingMode),
    "default device": within(lambda: torch.device(device)),
    "saved on the CPU": within(torch.autograd.graph.save_on_cpu),
    "nothing": within(contextlib.nullcontext),
}
# Each takes seconds on the CPU.
if device == "cuda" or "CUDAOP_TEST_STEPS" in os.environ:
    NEUTRAL["inductor"] = compiled("inductor")
    NEUTRAL["inductor for any size"] = compiled("inductor", dynamic=True)


# What torch says where it cannot take an op whose backward is written in Python.
LIMITS_OF_TORCH = ["Functionalize rule for custom_function_call", "anomaly metadata of a custom"]


def draw_transforms(dice):
    drawn = [dice.choice(sorted({**CHANGING, **NEUTRAL})) for _ in range(dice.randint(1, 3))]
    # Inductor has had most of the faults, and above all with views.
    if "inductor" in NEUTRAL and dice.random() < 0.15:
        drawn[0] = dice.choice(["inductor", "inductor for any size"])
        drawn[1:2] = dice.choice([["offsets"], drawn[1:2]])
    # Within functionalize, Inductor's code gets null pointers, from torch's own operators too.
    if any("inductor" in name for name in drawn):
        drawn = [name for name in drawn if name != "functionalize"]
    if dice.random() < 0.4:
        drawn.append(dice.choice(["backward", "backward to x"]))
    return [(name, CHANGING.get(name) or NEUTRAL[name], name in CHANGING) for name in drawn]


def run(function, seed):
    torch.compiler.reset()
    torch.manual_seed(seed)
    x, w = (torch.randn(4, 6).to(device) for _ in range(2))
    return [one.detach().cpu().numpy() for one in (function(x, w), x, w)]
