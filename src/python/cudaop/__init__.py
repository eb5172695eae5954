"""Builds CUDA ops when they are first needed, and loads them.

This package only describes an op to the `cudaop` tool and uses its answer. Importing it imports no
framework and opens no CUDA library.
"""

from __future__ import annotations

import importlib
from types import ModuleType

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
from ._load import build, load

__all__ = [
    "CacheError",
    "CompileError",
    "CompileForbiddenError",
    "Error",
    "IncompatibleError",
    "InputError",
    "ReloadError",
    "ToolchainError",
    "build",
    "load",
]


def __getattr__(name: str) -> ModuleType:
    if name in ("jax", "torch"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
