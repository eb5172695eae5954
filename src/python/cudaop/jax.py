"""Registering XLA FFI handlers with JAX."""

from __future__ import annotations

import ctypes
import importlib
import os

from . import _tool
from ._errors import InputError

__all__ = ["register"]

# The address of the handler behind each name and platform.
_registered: dict[tuple[str, str], int | None] = {}


def register(
    library: ctypes.CDLL | _tool.Word,
    handler: str,
    *,
    name: str | None = None,
    platform: str = "CUDA",
) -> str:
    """Registers a handler, and returns the target name to give to `jax.ffi.ffi_call`.

    `library` is what `cudaop.load(..., framework="jax")` returned, or the path of an op that was
    built ahead of time. The target is called `name`, else `handler`. XLA cannot replace a target, so
    an op that was edited and loaded again gets a numbered name.
    """
    ffi = importlib.import_module("jax.ffi")
    path = library._name if isinstance(library, ctypes.CDLL) else os.path.abspath(library)
    _tool.ask("check", ["--framework=jax", *_tool.about_this_process(), "--", path])
    try:
        function = getattr(ctypes.CDLL(path), handler)
    except AttributeError:
        raise InputError(
            f"{path} has no handler '{handler}'", "define it with XLA_FFI_DEFINE_HANDLER_SYMBOL"
        ) from None
    address = ctypes.cast(function, ctypes.c_void_p).value
    target, number = name or handler, 1
    while _registered.get((target, platform), address) != address:
        number += 1
        target = f"{name or handler}_{number}"
    if (target, platform) not in _registered:
        ffi.register_ffi_target(target, ffi.pycapsule(function), platform=platform)
        _registered[target, platform] = address
    return target
