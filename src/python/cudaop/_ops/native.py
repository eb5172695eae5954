"""Finding the native module, which is installed with the tool."""

from __future__ import annotations

import functools
import importlib.util
import os
import shutil
import sysconfig
from typing import Any

from .. import _tool
from .._open import module_spec

_VERSION = 1


@functools.lru_cache(maxsize=None)
def native_module() -> Any:
    """None if CudaOp was built without it, or if this interpreter has no limited API."""
    tool = shutil.which(_tool.executable())
    if not tool or sysconfig.get_config_var("Py_GIL_DISABLED"):
        return None
    prefix = os.path.dirname(os.path.dirname(os.path.realpath(tool)))
    path = os.path.join(prefix, "lib", "cudaop", "_native.abi3.so")
    if not os.path.exists(path):
        return None
    module = importlib.util.module_from_spec(module_spec("cudaop._native", path))
    return module if module.version == _VERSION else None
