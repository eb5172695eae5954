"""Gradients that cannot be right, refused at the point where they would be used."""

from __future__ import annotations

from typing import Any, Sequence

import torch

from .abi import IN_OUT
from .table import Op
from .torch_kernels import Kernel, untraced

_C = torch._C


def define_own_ops() -> Any:
    """`refuse` raises only when it runs, since torch.compile also traces a backward that is never
    used. `keep` is a clone that Inductor does not put off until the original has changed."""

    def refuse(_gradients: Any, text: str) -> None:
        raise RuntimeError(text)

    library = torch.library.Library("cudaop", "FRAGMENT")
    library.define("refuse(Tensor[] gradients, str text) -> Tensor")
    library.impl("refuse", untraced(refuse), "CompositeExplicitAutograd")
    torch.library.register_fake(
        "cudaop::refuse", lambda given, _: given[0].new_empty(()), lib=library
    )
    library.define("keep(Tensor x) -> Tensor")
    library.impl("keep", torch.clone, "CompositeExplicitAutograd")
    library.impl("keep", torch.library.fallthrough_kernel, "Autograd")
    torch.library.register_fake("cudaop::keep", lambda x: torch.empty_like(x), lib=library)
    return library


def kept_copy(tensor: Any) -> Any:
    is_compiling = _C._get_dispatch_mode(_C._TorchDispatchModeKey.PROXY)
    is_plain = not is_compiling or _C._are_functorch_transforms_active()
    return tensor.clone() if is_plain else torch.ops.cudaop.keep(tensor)


def refused_gradients(text: str, gradients: Sequence[Any], forms: Sequence[Any]) -> tuple[Any, ...]:
    if not _C._get_dispatch_mode(_C._TorchDispatchModeKey.PROXY):
        raise RuntimeError(text)
    # All of them, since one that is known to be zero would let the op move into the forward.
    never = torch.ops.cudaop.refuse([one for one in gradients if one is not None], text)
    return (None, *(form and never.to(form[1]).expand(form[0]) for form in forms))


class Final(torch.autograd.Function):  # type: ignore[misc]
    """A gradient that depends on the anchor in a way that cannot be differentiated."""

    generate_vmap_rule = True

    @staticmethod
    def forward(_text: str, gradient: Any, _anchor: Any) -> Any:
        return gradient.clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], _output: Any) -> None:
        ctx.text, ctx.forms = inputs[0], [(one.shape, one.dtype) for one in inputs[1:]]

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> tuple[Any, ...]:
        return refused_gradients(ctx.text, [gradient], ctx.forms)


def transform_guard(op: Op, target: Any) -> Kernel:
    """torch.func.grad would lose the gradient of a change to a tensor from outside its function."""
    stock = torch.library.get_kernel(target, "FuncTorchDynamicLayerFrontMode")
    functorch = _C._functorch

    @untraced
    def kernel(keys: Any, *arguments: Any) -> Any:
        transform = functorch.peek_interpreter_stack()
        if transform and transform.key() == functorch.TransformType.Grad:
            for one, value in zip(op.arguments, arguments):
                levels = map(functorch.maybe_get_level, one.items(value))
                if one.kind == IN_OUT and any(level != transform.level() for level in levels):
                    raise RuntimeError(
                        f"{op.name}: {one.name} comes from outside the transformed function, and "
                        "cannot be changed in place\nfix: pass it to that function, or clone it there"
                    )
        return stock.call_boxed(keys, *arguments)

    return kernel
