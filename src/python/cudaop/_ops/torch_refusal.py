"""Gradients that cannot be right, refused at the point where they would be used."""

from __future__ import annotations

from typing import Any, Sequence

import torch

from . import torch_internals as internals
from .abi import IN_OUT
from .table import Op
from .torch_kernels import Kernel
from .torch_own_ops import own_ops


def form_of(tensor: Any) -> tuple[Any, Any, Any]:
    return tensor.shape, tensor.dtype, tensor.device


def zeros_in(form: tuple[Any, Any, Any]) -> Any:
    return torch.zeros(form[0], dtype=form[1], device=form[2])


def zero_or_refuse(text: str, gradients: Sequence[Any]) -> Any:
    """Raises unless these gradients are zero. Returns a zero that the op's own gradients must
    depend on, or torch.compile would drop the check."""
    # While a graph is built, even a zero may have a derivative of its own.
    if torch.is_grad_enabled() or internals.is_transformed():
        raise RuntimeError(text)
    try:
        # Inductor quotes arguments in comments of its code, where a line break would end the comment.
        return own_ops().zero_or_refuse(gradients, text.replace("\n", "\t"))
    except RuntimeError:  # Also for gradients that it cannot look at, such as batched ones.
        raise RuntimeError(text) from None


def refused_gradients(text: str, gradients: Sequence[Any], forms: Sequence[Any]) -> tuple[Any, ...]:
    """What a backward returns in place of gradients that it does not know. `forms` has the form of
    each that is asked for."""
    # All of them, since one that is known to be zero would let the op move into the forward.
    given = [one for one in gradients if one is not None]
    if not given:
        return (None, *(form and zeros_in(form) for form in forms))
    zero = zero_or_refuse(text, given)
    return (None, *(form and zero.to(form[1]).expand(form[0]) for form in forms))


class Final(torch.autograd.Function):  # type: ignore[misc]
    """A gradient that depends on the anchor in a way that cannot be differentiated."""

    generate_vmap_rule = True

    @staticmethod
    def forward(_text: str, gradient: Any, _anchor: Any) -> Any:
        return gradient.clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], _output: Any) -> None:
        ctx.text, ctx.forms = inputs[0], [*map(form_of, inputs[1:])]

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> tuple[Any, ...]:
        return refused_gradients(ctx.text, [gradient], ctx.forms)


def transform_guard(op: Op, target: Any) -> Kernel:
    """torch.func.grad would lose the gradient of a change to a tensor from outside its function."""
    stock = torch.library.get_kernel(target, "FuncTorchDynamicLayerFrontMode")

    def kernel(keys: Any, *arguments: Any) -> Any:
        for one, value in zip(op.arguments, arguments):
            if one.kind == IN_OUT and any(map(internals.is_outside_grad, one.items(value))):
                raise RuntimeError(
                    f"{op.name}: {one.name} comes from outside the transformed function, and "
                    "cannot be changed in place\nfix: pass it to that function, or clone it there"
                )
        return stock.call_boxed(keys, *arguments)

    return internals.untraced(kernel)
