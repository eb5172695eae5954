"""What a package's setup.py sees. Every Python of the build's layer imports this as it starts."""

from __future__ import annotations

import os
import sys
import sysconfig
from types import SimpleNamespace
from typing import Any

from .._ops.after_import import after_import


def _show_gpus() -> None:
    cuda = sys.modules["torch.cuda"]
    gpus = [tuple(map(int, it.split("."))) for it in os.environ["_CUDAOP_SHOWN_GPUS"].split()]

    def capability(device: Any = None) -> tuple[int, ...]:
        return gpus[device if isinstance(device, int) else getattr(device, "index", None) or 0]

    def properties(device: Any = None) -> SimpleNamespace:
        major, minor = capability(device)
        return SimpleNamespace(name=f"GPU {major}.{minor}", major=major, minor=minor)

    vars(cuda).update(
        is_available=lambda: True,
        device_count=lambda: len(gpus),
        current_device=lambda: 0,
        get_device_capability=capability,
        get_device_properties=properties,
        get_device_name=lambda device=None: properties(device).name,
    )


def _show_headers(folder: str) -> None:
    own = sysconfig.get_paths

    def get_paths(*arguments: Any, **keywords: Any) -> dict[str, str]:
        return {**own(*arguments, **keywords), "include": folder, "platinclude": folder}

    sysconfig.get_paths = get_paths
    sysconfig.get_config_vars().update(INCLUDEPY=folder, CONFINCLUDEPY=folder)


if "_CUDAOP_SHOWN_GPUS" in os.environ:
    after_import("torch", _show_gpus)
if "_CUDAOP_PYTHON_HEADERS" in os.environ:
    _show_headers(os.environ["_CUDAOP_PYTHON_HEADERS"])
