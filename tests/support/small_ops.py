"""Scripts that load small portable ops for the CPU, with torch."""

import textwrap

from support import resources

PRELUDE = """
import torch

HEAD = '''#include <cudaop/op.hpp>
template <int K> void mul(cudaop::In<float> x, cudaop::Out<float> y) { y[0] = K * x[0]; }
'''
one = torch.ones(1)

def load(body, name="op", how=cudaop.load, **options):
    return how(name, code={"op.cpp": HEAD + body}, **options)

def op(signature, factor=2):
    return f'CUDAOP_OP("{signature}", mul<{factor}>);'

def with_backward(name, factor=2):
    return op(f"{name}(x[1]) -> y[1]", factor) + op(f"{name}_back(grad_y[1]) -> grad_x[1]", factor) + f'CUDAOP_BACKWARD("{name}", "{name}_back");'

def slope(function):
    x = torch.ones(1, requires_grad=True)
    return torch.autograd.grad(function(x), x)[0].item()
"""


def with_torch(box, script, version=None, before="", **options):
    """`before` runs before the script has loaded torch or anything else."""
    text = textwrap.dedent(before) + PRELUDE + textwrap.dedent(script)
    return box.python(text, resources.torch_python(version), **options)
