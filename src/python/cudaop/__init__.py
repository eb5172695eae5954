"""Builds CUDA ops when they are first needed, and loads them.

This package only describes an op to the `cudaop` tool and uses its answer. Importing it imports no
framework and opens no CUDA library.
"""

from __future__ import annotations

import importlib
import sys
from typing import TYPE_CHECKING, Any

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
from ._ops import torch_entry

if TYPE_CHECKING:
    from ._activate import activate
    from ._autotune import autotune
    from ._devices import Device, devices
    from ._inspect import inspect
    from ._kernel import Kernel, kernel
    from ._load import build, load, load_packaged, ops
    from ._tensor_map import tensor_map
    from ._timer import gpu_time

# Where a library that CudaOp 0.1 built looks for a newer release than its frozen copy.
sys.modules.setdefault("_cudaop_registry_2", torch_entry)

# The import is a good part of a cached load, so each module comes when it is first used.
_MODULE_OF = {
    "activate": "._activate",
    "autotune": "._autotune",
    "gpu_time": "._timer",
    "inspect": "._inspect",
    "tensor_map": "._tensor_map",
    "Device": "._devices",
    "devices": "._devices",
    "Kernel": "._kernel",
    "kernel": "._kernel",
    "build": "._load",
    "load": "._load",
    "load_packaged": "._load",
    "ops": "._load",
}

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
    "activate",
    "autotune",
    "build",
    "devices",
    "gpu_time",
    "inspect",
    "kernel",
    "load",
    "load_packaged",
    "ops",
    "tensor_map",
]


def __getattr__(name: str) -> Any:
    if name in ("jax", "torch"):
        return importlib.import_module(f".{name}", __name__)
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = importlib.import_module(_MODULE_OF[name], __name__)
    return globals().setdefault(name, getattr(module, name))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
