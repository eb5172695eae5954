"""Opening a library of portable ops, for torch.ops or for cudaop.ops()."""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys
import warnings
from typing import Any, Iterator

from ._errors import Error, IncompatibleError, InputError, ReloadError

# By the hash of the contents.
_functions: dict[str, Any] = {}
# For cudaop.inspect(): the files behind what was returned, by its identity.
files: dict[int, list[str]] = {}


def _unmarked_kind(error: Exception) -> type[Error]:
    """Older libraries raise a bare RuntimeError, but each function of their script has its own."""
    import traceback

    import torch

    place = traceback.extract_tb(error.__traceback__)[-1]
    function = place.name if place.filename == "<string>" else None
    if function == "check_op":  # Its other error follows torch's refusal of the schema.
        return InputError if error.__suppress_context__ else ReloadError
    if function == "<module>":
        return IncompatibleError if torch.__version__ < "2.9" else InputError
    return InputError if function in ("add_op", "plan_backward") else IncompatibleError


@contextlib.contextmanager
def _typed_errors() -> Iterator[None]:
    """A library registers itself without this package, so it marks its errors instead."""
    try:
        yield
    except Error:
        raise
    except RuntimeError as error:
        if hasattr(error, "cudaop_refusal"):
            kind, cause, fix = error.cudaop_refusal
            kinds = {"input": InputError, "reload": ReloadError, "taken": ReloadError}
            raise kinds.get(kind, IncompatibleError)(cause, fix) from None
        raise _unmarked_kind(error)(*str(error).rsplit("\nfix: ", 1)) from None


def _has_torch() -> bool:
    return "torch" in sys.modules and bool(sys.modules["torch"].__version__ >= "2.9")


def open_library(path: str) -> ctypes.CDLL:
    """Where torch is loaded, it registers itself. Those errors come again if they count."""
    if _has_torch():
        from ._ops import torch_registry

        sys.modules.setdefault("_cudaop_registry_2", torch_registry)
    with contextlib.suppress(RuntimeError):
        ctypes.CDLL(path)
    return ctypes.CDLL(path)


def _noted(result: Any, answer: dict[str, Any]) -> Any:
    images = [module["image"] for module in answer.get("modules", [])]
    files[id(result)] = images or [answer["library"]]
    return result


def _table(library: Any) -> int | None:
    if not isinstance(library, ctypes.CDLL):
        return int(library.table)
    function = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_uint32)(("cudaop_op_table", library))
    return function(2)  # type: ignore[no-any-return]


def _register(library: Any, owner: str, suffix: str = "") -> None:
    if not _has_torch():
        raise IncompatibleError("this op needs torch 2.9 or later")
    from ._ops.torch_registry import register

    register(_table(library) or 0, owner, suffix)


def torch_namespace(answer: dict[str, Any], library: Any) -> Any:
    """Registers again each time, since another build may have taken over the ops meanwhile."""
    import torch

    namespaces = answer["torch_namespaces"]["portable"]
    namespace = answer["name"] if answer["name"] in namespaces else namespaces[0]
    with _typed_errors():
        is_file = isinstance(library, ctypes.CDLL)
        owner = os.path.basename(library._name) if is_file else f"lib{answer['name']}.so"
        try:
            if is_file:
                ctypes.PyDLL(library._name).cudaop_register_with_torch()
            else:
                _register(library, owner)
        except RuntimeError as error:
            if getattr(error, "cudaop_refusal", [""])[0] != "taken":
                raise
            suffix = "_" + "".join(c if c.isalnum() else "_" for c in answer["name"])
            _register(library, owner, suffix)
            warnings.warn(
                f"torch.ops.{namespace} holds the ops of another library, so those of "
                f"{answer['name']} are in torch.ops.{namespace}{suffix}",
                stacklevel=4,
            )
            namespace += suffix
    return _noted(getattr(torch.ops, namespace), answer)


def functions(answer: dict[str, Any], library: Any) -> Any:
    from ._ops.functions import Library

    with _typed_errors():
        if answer["hash"] not in _functions:
            if not (table := _table(library)):
                raise IncompatibleError(
                    f"{answer['library']} has only version 1 of the op table",
                    "build it again, or open it with torch.ops.load_library()",
                )
            _functions[answer["hash"]] = Library(table, answer["hash"])
        ops = _functions[answer["hash"]]
        if _has_torch():
            ops.use_torch()
    return _noted(ops.functions, answer)
