"""The ops in torch.ops, or with OPS=functions those of cudaop.ops()."""

import os

import torch
from common import device, library

if os.environ.get("OPS") == "functions":
    import cudaop

    demo = test = cudaop.ops(library)
else:
    torch.ops.load_library(library)
    demo, test = torch.ops.demo, torch.ops.test

BACKEND = "inductor" if device == "cuda" else "aot_eager"
close = torch.testing.assert_close


def random(*shape, **options):
    return torch.randn(*shape, device=device, **options)


def leaf(*shape, **options):
    return random(*shape, requires_grad=True, **options)


def rms_norm_reference(x, weight):
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6) * weight


def compiled_once(function):
    """The function under torch.compile. A second compile is an error."""
    fast = torch.compile(function, fullgraph=True, dynamic=True, backend=BACKEND)

    def call(*arguments):
        with torch._dynamo.config.patch(error_on_recompile=True):
            return fast(*arguments)

    return call
