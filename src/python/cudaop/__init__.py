"""Builds CUDA ops when they are first needed, and loads them.

This package only describes an op to the `cudaop` tool and uses its answer. Importing it imports no
framework and opens no CUDA library.
"""

from __future__ import annotations

import importlib
from types import ModuleType

from ._devices import Device, devices
from ._errors import (
    CacheError,
    CompileError,
    CompileForbiddenError,
    Error,
    IncompatibleError,
    InputError,
    ReloadError,
    ToolchainError,
)
from ._kernel import Kernel, kernel
from ._load import build, load, load_packaged

__all__ = [
    "CacheError",
    "CompileError",
    "CompileForbiddenError",
    "Device",
    "Error",
    "IncompatibleError",
    "InputError",
    "Kernel",
    "ReloadError",
    "ToolchainError",
    "build",
    "devices",
    "kernel",
    "load",
    "load_packaged",
]


def __getattr__(name: str) -> ModuleType:
    if name in ("jax", "torch"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
