"""Finding the native module, which is installed with the tool."""

from __future__ import annotations

import functools
import importlib.machinery
import importlib.util
import os
import sys
from typing import Any

from . import _tool

_VERSION = 2


@functools.lru_cache(maxsize=None)
def native_module() -> Any:
    """None if CudaOp was built without it, or if this interpreter has no limited API."""
    path = _tool.installed_library("_native.abi3.so")
    if (
        not os.path.exists(path)
        or ".abi3.so" not in importlib.machinery.EXTENSION_SUFFIXES
        or "t" in sys.abiflags
    ):
        return None
    spec = importlib.util.spec_from_file_location("cudaop._native_module._native", path)
    assert spec
    module = importlib.util.module_from_spec(spec)
    return module if module.version == _VERSION else None
