"""Three small ops of CudaOp's own, which carry a decision into code that torch.compile makes."""

from __future__ import annotations

from typing import Any, Sequence

import torch

from .torch_entry import shared
from .torch_internals import register_fake, untraced


@untraced
def _zero_or_refuse(gradients: Sequence[Any], text: str) -> Any:
    if any((one != 0).any() for one in gradients):
        raise RuntimeError(text.replace("\t", "\n"))
    return gradients[0].new_zeros((), dtype=torch.float32)


def _define() -> Any:
    library = torch.library.Library("cudaop", "FRAGMENT")

    def define(schema: str, kernel: Any, fake: Any, tags: Sequence[Any] = ()) -> None:
        name = schema.split("(")[0]
        library.define(schema, tags=[torch.Tag.pt2_compliant_tag, *tags])
        library.impl(name, kernel, "CompositeExplicitAutograd")
        library.impl(name, torch.library.fallthrough_kernel, "Autograd")
        register_fake(f"cudaop::{name}", fake, library)

    # It raises only when it runs, since torch.compile also traces a backward that is never used.
    # And it lets zeros pass, which torch hands over for a result that the loss does not depend on.
    define(
        "zero_or_refuse(Tensor[] gradients, str text) -> Tensor",
        _zero_or_refuse,
        lambda given, _: given[0].new_empty((), dtype=torch.float32),
        [torch.Tag.cudagraph_unsafe],
    )
    # A clone that Inductor does not put off until the original has changed.
    define("copy(Tensor x) -> Tensor", torch.clone, lambda x: torch.empty_like(x))
    # It changes nothing, but Inductor has to assume that it does; see torch_in_place.py.
    define("touch(Tensor(a!)[] tensors) -> ()", untraced(lambda _: None), lambda _: None)
    return library


def own_ops() -> Any:
    """Their namespace. The first call must come before anything is traced."""
    if "own_ops_2" not in shared:
        shared["own_ops_2"] = _define()
    return torch.ops.cudaop
