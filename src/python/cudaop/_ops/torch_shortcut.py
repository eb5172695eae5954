"""Calls on ordinary tensors that go past torch's dispatcher.

To know that the dispatcher would only run the kernel, the native module reads the dispatch keys of
the tensors and of the thread. torch promises nothing of where they lie, so the places are found and
tried here. If anything about that fails, every call takes the dispatcher.
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import threading
from typing import Any, Callable

import torch

from .._native import native_module
from . import torch_internals as internals


def _try_to_attach(native: Any) -> bool:
    plain = torch.zeros(1, dtype=torch.float32, device="cpu")
    negated = torch.zeros(1, dtype=torch.complex64, device="cpu").conj().imag
    if not native.attach_torch(
        (torch.Tensor, torch.nn.Parameter),
        torch.overrides.has_torch_function_unary,
        plain,
        internals.shortcut_layout(plain),
        internals.SHORTCUT_SYMBOLS,
    ):
        return False
    # The shortcut must take the first of these calls, and none of the others.
    taken = [*map(native.is_ordinary, (plain, negated, plain.clone().requires_grad_()))]
    for context in (internals.functionalizing_thread, torch.overrides.BaseTorchFunctionMode):
        with context():
            taken.append(native.is_ordinary(plain))
    return taken[0] and not any(taken[1:])


@functools.lru_cache(maxsize=None)
def attach() -> bool:
    """Whether the shortcut is in use. The first call sets it up."""
    setting = os.environ.get("CUDAOP_NO_SHORTCUT", "").strip().lower()
    if setting not in ("", "0", "off", "no", "n", "false") or not (native := native_module()):
        return False

    def attempt() -> None:
        with contextlib.suppress(Exception):
            works.append(_try_to_attach(native))

    # A new thread is under none of the caller's modes and transforms.
    works: list[bool] = []
    with contextlib.suppress(RuntimeError):
        thread = threading.Thread(target=attempt, name="cudaop")
        thread.start()
        thread.join()
    native.use_torch(any(works))
    return any(works)


def with_shortcut(
    table: int, op: int, defaults: tuple[Any, ...], kernel: Callable[..., Any]
) -> Callable[..., Any]:
    """Puts the shortcut before a kernel that takes the dispatch keys first."""
    return native_module().bind_kernel(table, op, kernel, defaults) if attach() else kernel


def before_kernel(_table: int, _op: int, _defaults: Any, kernel: Any) -> Any:
    """A library that CudaOp 0.1 built calls this while its frozen copy registers its ops, and gives
    this package no earlier turn. So the last step of that copy is made to hand the ops over."""
    from .torch_registry import adopt_ops

    frozen = sys.modules[kernel.__module__.rpartition(".")[0] + ".torch_registry"]
    vars(frozen)["_tag_compiled_code"] = adopt_ops
    return kernel
