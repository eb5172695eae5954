"""Loading a library that the tool has built or chosen."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import importlib.machinery
import importlib.util
import os
import threading
from typing import Any

from ._errors import IncompatibleError, InputError, ReloadError

_lock = threading.RLock()
# What was returned for each library, by the hash of its contents.
_opened: dict[str, Any] = {}
# The names of the ops that have defined torch operators in each namespace.
_definers: set[tuple[str, str]] = set()


def _mark_in_use(path: str) -> None:
    """The lock is never released: it tells `cudaop cache prune`, on any node, to spare the file."""
    with contextlib.suppress(OSError):
        fcntl.flock(os.open(path, os.O_RDONLY), fcntl.LOCK_SH | fcntl.LOCK_NB)


def _is_owned(namespace: str) -> bool:
    import torch

    try:
        claim = torch.library.Library(namespace, "DEF")
    except RuntimeError:
        return True
    claim._destroy()
    return False


def _refuse_second_definition(name: str, namespaces: dict[str, list[str]]) -> None:
    """torch would throw while the library is being opened, which ends the process."""
    for namespace in namespaces["defined"]:
        if (name, namespace) in _definers or (
            namespace in namespaces["owned"] and _is_owned(namespace)
        ):
            raise ReloadError(
                f"torch.ops.{namespace} is already defined in this process, and torch cannot replace operators\n"
                "fix: restart Python, which will find the new build in the cache, or give the op and its namespace another name"
            )


def _import_module(answer: dict[str, Any]) -> Any:
    # pybind11 remembers modules by their full names, so each build gets its own.
    loader = importlib.machinery.ExtensionFileLoader(
        f"cudaop_{answer['hash']}.{answer['name']}", answer["library"]
    )
    spec = importlib.machinery.ModuleSpec(loader.name, loader, origin=loader.path)
    module = importlib.util.module_from_spec(spec)
    module.__file__ = loader.path
    loader.exec_module(module)
    return module


def _open_new(answer: dict[str, Any]) -> Any:
    if answer["python_module"]:
        return _import_module(answer)
    if answer["framework"] != "torch":
        return ctypes.CDLL(answer["library"])
    import torch

    torch.ops.load_library(answer["library"])
    defined = answer["torch_namespaces"]["defined"]
    return getattr(torch.ops, defined[0] if len(defined) == 1 else answer["name"])


def _open_portable(answer: dict[str, Any]) -> Any:
    """Registers again each time, since another build may have taken over the ops meanwhile."""
    import torch

    try:
        if answer["hash"] not in _opened:
            _mark_in_use(answer["library"])
            _opened[answer["hash"]] = ctypes.CDLL(answer["library"])
        ctypes.PyDLL(_opened[answer["hash"]]._name).cudaop_register_with_torch()
    except (OSError, RuntimeError) as error:
        kinds = {"cannot replace": ReloadError, "cannot register": InputError}
        raise next((kinds[sign] for sign in kinds if sign in str(error)), IncompatibleError)(
            str(error)
        ) from None
    namespaces = answer["torch_namespaces"]["portable"]
    return getattr(torch.ops, answer["name"] if answer["name"] in namespaces else namespaces[0])


def open_op(answer: dict[str, Any], with_torch: bool = True) -> Any:
    """Without `with_torch`, or without torch, a portable op is a plain library."""
    with _lock:
        portable = answer["torch_namespaces"]["portable"] and not answer["python_module"]
        if portable and with_torch and importlib.util.find_spec("torch"):
            return _open_portable(answer)
        if answer["hash"] in _opened:
            return _opened[answer["hash"]]
        namespaces = answer["torch_namespaces"]
        if answer["framework"] == "torch":
            importlib.import_module("torch")
            _refuse_second_definition(answer["name"], namespaces)
        _mark_in_use(answer["library"])
        try:
            op = _open_new(answer)
        except (ImportError, OSError) as error:
            if "already registered" in str(error):
                raise ReloadError(
                    f"pybind11 cannot bind a C++ type twice in one process: {error}\n"
                    "fix: restart Python, or give the class_ the option pybind11::module_local()"
                ) from None
            raise IncompatibleError(
                f"cannot load {answer['name']}: {error.__cause__ or error}\nfix: see what it needs with `cudaop inspect {answer['library']}`"
            ) from error
        _definers.update((answer["name"], namespace) for namespace in namespaces["defined"])
        _opened[answer["hash"]] = op
        return op
