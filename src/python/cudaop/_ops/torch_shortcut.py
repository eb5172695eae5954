"""Calls on ordinary tensors that go past torch's dispatcher.

To know that the dispatcher would only run the kernel, the native module reads the dispatch keys of
the tensors and of the thread. torch promises nothing of where they lie, so the places are found and
tried here. If that fails, every call takes the dispatcher.
"""

from __future__ import annotations

import ctypes
from typing import Any, Callable

import torch

from .._native import native_module

_is_attached = False


def _offset(address: int, size: int, value: int) -> int:
    return list((ctypes.c_uint64 * (size // 8)).from_address(address)).index(value) * 8


def _keys(*names: str) -> int:
    keys = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
    for name in names:
        keys = keys.add(getattr(torch._C.DispatchKey, name))
    return int(keys.raw_repr())


def _try_to_attach(native: Any) -> bool:
    plain = torch.zeros(1, device="cpu")
    try:
        pointer = _offset(id(plain), torch._C.TensorBase.__basicsize__, plain._cdata)
        keys = _offset(plain._cdata, 192, torch._C._dispatch_keys(plain).raw_repr())
    except ValueError:
        return False
    ordinary = _keys("CUDA", "AutogradCPU", "AutocastCPU", "AutocastCUDA", "ADInplaceOrView")
    versioned = _keys("ADInplaceOrView") ^ _keys()
    types = torch.Tensor, torch.nn.Parameter
    if not native.attach_torch(*types, plain, pointer, keys, ordinary, versioned):
        return False
    others = plain._neg_view(), plain.clone().requires_grad_()
    with torch._C._IncludeDispatchKeyGuard(torch._C.DispatchKey.Functionalize):
        is_blind = native.is_ordinary(plain)
    return native.is_ordinary(plain) and not is_blind and not any(map(native.is_ordinary, others))


def attach() -> bool:
    global _is_attached
    native = native_module()
    if native and not _is_attached:
        with torch._C.DisableTorchFunction(), torch.inference_mode(False), torch.enable_grad():
            _is_attached = not torch._C._len_torch_dispatch_stack() and _try_to_attach(native)
        native.use_torch(_is_attached)
    return _is_attached


def before_kernel(
    table: int, op: int, defaults: tuple[Any, ...], kernel: Callable[..., Any]
) -> Callable[..., Any]:
    """Puts the shortcut before a kernel that takes the dispatch keys first.

    Every library of table version 2 looks for this function, so it must stay.
    """
    return native_module().bind_kernel(table, op, kernel, defaults) if attach() else kernel
