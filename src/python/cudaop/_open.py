"""Loading a library that the tool has built or chosen."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import functools
import importlib.machinery
import importlib.util
import os
import threading
from typing import Any, Callable

from . import _portable, _tuning_context
from ._errors import Error, IncompatibleError, InputError, ReloadError

_lock = threading.RLock()
# What was returned for each library, by the hash of its contents.
_opened: dict[str, Any] = {}
# The names of the ops that have defined torch operators in each namespace.
_definers: set[tuple[str, str]] = set()
_importing_torch = 0
_lost_torch = False


def _forget_other_threads() -> None:
    """A forked child has none of them, so what they hold would never be released."""
    global _lock, _lost_torch
    _lock, _lost_torch = threading.RLock(), _importing_torch > 0


os.register_at_fork(after_in_child=_forget_other_threads)


def _mark_in_use(path: str) -> None:
    """The lock is never released: it tells `cudaop cache prune`, on any node, to spare the file."""
    with contextlib.suppress(OSError):
        fcntl.flock(os.open(path, os.O_RDONLY), fcntl.LOCK_SH | fcntl.LOCK_NB)


def is_loaded(path: str) -> bool:
    try:
        ctypes.CDLL(path, os.RTLD_NOLOAD)
    except OSError:
        return False
    return True


def _by_contents(answer: dict[str, Any]) -> dict[str, Any]:
    """The loader answers a path that it has seen with the file that was there then. So a library
    that may have been replaced gets a spelling of its path that only these contents have."""
    path = answer["library"]
    if answer["hash"] in _opened or not is_loaded(path):
        return answer
    bits = f"{int(answer['hash'][:12], 16):b}".replace("0", "/").replace("1", "./")
    spelled = os.path.join(os.path.dirname(path), "./" + bits + os.path.basename(path))
    if is_loaded(spelled):
        return answer
    if answer["framework"] == "torch":
        raise ReloadError(
            f"{path} has been replaced since this process loaded it, and torch cannot replace operators",
            "restart Python",
        )
    return {**answer, "library": spelled}


def _is_owned(namespace: str) -> bool:
    import torch

    from ._ops.torch_internals import destroy_library

    try:
        claim = torch.library.Library(namespace, "DEF")
    except RuntimeError:
        return True
    destroy_library(claim)
    return False


def _refuse_second_definition(name: str, namespaces: dict[str, list[str]]) -> None:
    """torch would throw while the library is being opened, which ends the process."""
    for namespace in namespaces["defined"]:
        if (name, namespace) in _definers or (
            namespace in namespaces["owned"] and _is_owned(namespace)
        ):
            raise ReloadError(
                f"torch.ops.{namespace} is already defined in this process, and torch cannot replace operators",
                "restart Python, which will find the new build in the cache, or give the op and its namespace another name",
            )


def private_spec(answer: dict[str, Any]) -> importlib.machinery.ModuleSpec:
    """pybind11 remembers modules by their full names, so this gives each build its own."""
    return module_spec(f"cudaop_{answer['hash']}.{answer['name']}", answer["library"])


def module_spec(name: str, path: str) -> importlib.machinery.ModuleSpec:
    loader = importlib.machinery.ExtensionFileLoader(name, path)
    spec = importlib.machinery.ModuleSpec(name, loader, origin=path)
    spec.has_location = True
    return spec


def _import_module(answer: dict[str, Any]) -> Any:
    spec = private_spec(answer)
    assert spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _open_library(answer: dict[str, Any]) -> Any:
    if answer["framework"] != "torch":
        return ctypes.CDLL(answer["library"])
    import torch

    torch.ops.load_library(answer["library"])
    defined = answer["torch_namespaces"]["defined"]
    return getattr(torch.ops, defined[0] if len(defined) == 1 else answer["name"])


def _import_torch() -> None:
    global _importing_torch
    if _lost_torch:
        raise Error(
            "this process was forked while another thread was importing torch",
            "import torch before starting threads",
        )
    _importing_torch += 1
    try:
        importlib.import_module("torch")
    finally:
        _importing_torch -= 1


def _open_portable(answer: dict[str, Any]) -> Any:
    """The library, or what stands for one with NVRTC."""
    if answer["hash"] not in _opened and "modules" in answer:
        from ._load import compile_kernels
        from ._ops.kernel_ops import KernelOps

        compile_again = functools.partial(compile_kernels, answer["origin"])
        _opened[answer["hash"]] = KernelOps(answer, compile_again)
    if answer["hash"] not in _opened:
        _mark_in_use(answer["library"])
        try:
            _opened[answer["hash"]] = _portable.open_library(answer["library"])
        except OSError as error:
            raise _cannot_load(answer, error) from error
    return _opened[answer["hash"]]


def files_of(answer: dict[str, Any]) -> list[str]:
    """Those that hold all GPU code of what has been opened."""
    return _opened[answer["hash"]].whole_images() if "modules" in answer else [answer["library"]]


def _cannot_load(answer: dict[str, Any], error: Exception) -> Error:
    return IncompatibleError(
        f"cannot load {answer['name']}: {error.__cause__ or error}",
        f"see what it needs with `cudaop inspect {answer['library']}`",
    )


def open_functions(answer: dict[str, Any]) -> Any:
    if not answer["torch_namespaces"]["portable"] or answer["python_module"]:
        raise InputError(
            f"{answer['library']} is no library of portable ops",
            "register its ops with CUDAOP_OP, or use cudaop.load()",
        )
    _tuning_context.note(answer)
    with _lock:
        return _portable.functions(answer, _open_portable(_by_contents(answer)))


def open_op(
    answer: dict[str, Any],
    with_torch: bool = True,
    import_module: Callable[[dict[str, Any]], Any] = _import_module,
) -> Any:
    """Without `with_torch`, or without torch, a portable op is a plain library."""
    _tuning_context.note(answer)
    with _lock:
        if answer.get("variant"):
            answer = _by_contents(answer)
        portable = answer["torch_namespaces"]["portable"] and not answer["python_module"]
        if portable and with_torch and importlib.util.find_spec("torch"):
            _import_torch()
            return _portable.torch_namespace(answer, _open_portable(answer))
        if "modules" in answer:
            return open_functions(answer)
        if answer["hash"] in _opened:
            return _opened[answer["hash"]]
        namespaces = answer["torch_namespaces"]
        if answer["framework"] == "torch":
            _import_torch()
            if not is_loaded(answer["library"]):
                _refuse_second_definition(answer["name"], namespaces)
        _mark_in_use(answer["library"])
        _portable.expect_registration(answer, is_wanted=with_torch)
        try:
            op = import_module(answer) if answer["python_module"] else _open_library(answer)
        except (ImportError, OSError) as error:
            # pybind11 turns every C++ exception into an ImportError that holds only its text.
            if "already registered" in str(error):
                raise ReloadError(
                    f"pybind11 cannot bind a C++ type twice in one process: {error}",
                    "restart Python, or give the class_ the option pybind11::module_local()",
                ) from None
            raise _cannot_load(answer, error) from error
        _definers.update((answer["name"], namespace) for namespace in namespaces["defined"])
        _opened[answer["hash"]] = op
        _portable.answers[id(op)] = answer
        return op
