"""A tuned op as one operator of torch's, which chooses each time that it runs."""

from __future__ import annotations

import collections
import hashlib
from typing import Any, Callable, Iterable

import torch

from .torch_install import entries, op_of
from .torch_internals import untraced
from .torch_registry import with_stand_in

# How many tuners of each version have got an operator.
_counts: collections.Counter[str] = collections.Counter()


def _name_in_torch(function: Any) -> str:
    """Empty unless it is a portable op."""
    name = getattr(getattr(function, "default", function), "name", None)
    return name() if callable(name) and name() in entries else ""


def operator_for(functions: Iterable[Any], version: str, call: Callable[..., Any]) -> str:
    """The name of an operator that runs `call`, and has the shapes, the backward and the batching of
    the first function. Empty unless all are portable ops with one signature."""
    names = [*map(_name_in_torch, functions)]
    if not all(names):
        return ""
    first, *others = map(op_of, names)
    if first.lacks_device or any(op.parameters != first.parameters for op in others):
        return ""

    @untraced
    def kernel(*arguments: Any) -> Any:
        with torch.no_grad():  # Autograd has seen the call already.
            return call(*arguments)

    _counts[version] += 1
    mark = hashlib.sha256(f"{version} {_counts[version]}".encode()).hexdigest()
    return with_stand_in(names[0], mark, kernel)
