"""What a library calls when it is opened beside torch.

Each library carries a copy of these modules, frozen when it was built. That copy has never met a
later torch, so it gives way to an installed CudaOp of the same or a later release. Libraries of all
releases look for the names in this module, which must therefore stay.
"""

from __future__ import annotations

import importlib
import sys
import types
from typing import Any

RELEASE = (0, 2, 0)

# The state that all copies in a process have in common.
shared = vars(sys.modules.setdefault("_cudaop_ops_2", types.ModuleType("_cudaop_ops_2")))
# By its path, the claim with which a library that CudaOp's package opens is to register its ops. For
# None it does nothing, and the package registers them afterwards.
claims: dict[str, Any] = shared.setdefault("claims", {})


def _is_superseded() -> bool:
    try:
        return bool(importlib.import_module("cudaop._ops.torch_entry").RELEASE >= RELEASE)
    except ImportError:
        return False


def _thaw(scripts: int) -> None:
    """Runs the modules in a library's array of names and sources."""
    import ctypes

    package = __name__.rpartition(".")[0]
    sys.modules.setdefault(package, types.ModuleType(package))
    texts = ctypes.cast(scripts, ctypes.POINTER(ctypes.c_char_p * 2))
    index = 0
    while texts[index][0]:
        name, source = (text.decode() for text in texts[index])
        if name not in sys.modules:
            module = types.ModuleType(name)
            module.__package__ = package
            exec(compile(source, name, "exec"), vars(module))
            sys.modules[name] = module
        index += 1


def register_opened(table: int, path: bytes, unfinished: int, scripts: int = 0) -> None:
    """While the library is `unfinished`, a note may name an op that is yet to come."""
    package = "cudaop._ops" if _is_superseded() else __name__.rpartition(".")[0]
    if package != "cudaop._ops":
        _thaw(scripts)
    registry = importlib.import_module(f"{package}.torch_registry")
    registry.register_opened(table, path, bool(unfinished))
