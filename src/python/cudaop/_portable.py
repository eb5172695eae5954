"""Opening a library of portable ops, for torch.ops or for cudaop.ops()."""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import os
import sys
import warnings
from typing import Any

from ._errors import Error, IncompatibleError, typed_errors
from ._ops.torch_entry import claims
from ._tuning_context import is_tuning

# What cudaop.ops() has made of each library, by the hash of the contents.
_libraries: dict[str, Any] = {}
# The table of each variant's latest build, by the hash of its options.
_latest_tables: dict[str, int] = {}
_is_watching_torch = False
# The tool's answer for what was returned, by its identity.
answers: dict[int, dict[str, Any]] = {}


def _has_torch() -> bool:
    """Importing it waits for a thread that is still doing so."""
    return "torch" in sys.modules and bool(importlib.import_module("torch").__version__ >= "2.9")


def _claim(answer: dict[str, Any], hold: str) -> Any:
    """The owner is the same after an edit, and differs for other options. What was built ahead of
    time is known by its place."""
    from ._ops.torch_registry import Claim, Hold

    path = answer["library"]
    variant = answer.get("options_hash", "")[:8] or answer.get("folder") or os.path.normpath(path)
    return Claim(f"{answer['name']} ({variant})", Hold[hold], answer["hash"], path)


def expect_registration(answer: dict[str, Any], is_wanted: bool) -> None:
    """For a library that is about to be opened as a module or a plain library, and that registers
    its portable ops by itself."""
    if answer["torch_namespaces"]["portable"] and _has_torch():
        claims[answer["library"]] = _claim(answer, "LOADED" if is_wanted else "LOOSE")


def open_library(path: str) -> ctypes.CDLL:
    """It leaves its registration to this package. One with only version 1 of the op table registers
    itself, and its errors come again if they count."""
    claims[path] = None
    with contextlib.suppress(RuntimeError):
        ctypes.CDLL(path)
    return ctypes.CDLL(path)


def _table(library: Any) -> int | None:
    if not isinstance(library, ctypes.CDLL):
        return int(library.table)
    function = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_uint32)(("cudaop_op_table", library))
    return function(2)  # type: ignore[no-any-return]


def _introduce_to_torch(library: Any) -> None:
    """Has the library look for torch, which may have been imported after it was opened."""
    if not _has_torch():
        raise IncompatibleError("this op needs torch 2.9 or later")
    if isinstance(library, ctypes.CDLL):
        if _table(library):
            claims[library._name] = None
        ctypes.PyDLL(library._name).cudaop_register_with_torch()


def _register(answer: dict[str, Any], table: int, may_move: bool) -> str:
    """Returns the suffix of the namespaces in which the ops now are."""
    from ._ops.torch_registry import register, register_one_build

    if is_tuning():
        return register_one_build(table, answer["hash"])
    claim = _claim(answer, "LOADED")
    own = "_" + "".join(c if c.isalnum() else "_" for c in answer["name"])
    suffixes = ["", own, f"{own}_{answer.get('options_hash', answer['hash'])[:8]}"]
    *earlier, last = suffixes if may_move else suffixes[:1]
    for suffix in earlier:
        try:
            register(table, claim, suffix)
            return suffix
        except RuntimeError as error:
            if getattr(error, "cudaop_refusal", [""])[0] != "taken":
                raise
    register(table, claim, last)
    return last


def _make_picklable(namespace: Any, names: list[str], origin: Any) -> None:
    """torch's namespaces and operators are not, but pickle asks an object itself first."""
    origin.remember(namespace)
    objects: list[tuple[Any, tuple[str, ...]]] = [(namespace, ())]
    for name in names:
        packet = getattr(namespace, name)
        objects += [(packet, (name,)), (packet.default, (name, "default"))]
    for one, path in objects:
        one.__reduce_ex__ = lambda _protocol, path=path: origin.reduce(*path)


def torch_namespace(answer: dict[str, Any], library: Any) -> Any:
    """Registers again each time, since another build may have taken over the ops meanwhile."""
    import torch

    from ._ops.table import ops_in

    namespaces = answer["torch_namespaces"]["portable"]
    plain = answer["name"] if answer["name"] in namespaces else namespaces[0]
    origin = answer.get("origin")
    with typed_errors():
        _introduce_to_torch(library)
        table = _table(library)
        # Without an origin, the caller returns a path, and could not name another namespace.
        suffix = _register(answer, table, may_move=origin is not None) if table else ""
    if suffix and not is_tuning():
        warnings.warn(
            f"torch.ops.{plain} holds the ops of another library or variant, so those of "
            f"{answer['name']} are in torch.ops.{plain}{suffix}",
            stacklevel=4,
        )
    namespace = getattr(torch.ops, plain + suffix)
    if table and origin:
        names = [op.name.split("::")[1] for op in ops_in(table) if op.name.startswith(f"{plain}::")]
        key = f"{plain}{suffix} of {_claim(answer, 'LOADED').owner}"
        _make_picklable(namespace, names, origin.of(key, answer))
    answers[id(namespace)] = answer
    return namespace


def _meet_torch() -> None:
    """A first call may come where nothing can be registered, as under torch.compile. So this follows
    the import of torch. An error comes again with the first call."""
    for ops in list(_libraries.values()):
        with contextlib.suppress(Error):
            ops.use_torch()


def _watch_for_torch() -> None:
    global _is_watching_torch
    if not _is_watching_torch:
        from ._ops.after_import import after_import

        after_import("torch", _meet_torch)
        _is_watching_torch = True


def functions(answer: dict[str, Any], library: Any) -> Any:
    from ._ops.functions import Library

    with typed_errors():
        if is_new := answer["hash"] not in _libraries:
            if not (table := _table(library)):
                raise IncompatibleError(
                    f"{answer['library']} has only version 1 of the op table",
                    "build it again, or open it with torch.ops.load_library()",
                )
            origin = answer["origin"].of(answer["hash"], answer)
            ops = Library(table, answer["hash"], origin, lambda: _introduce_to_torch(library))
            origin.remember(ops.functions)
            _libraries[answer["hash"]] = ops
            answers[id(ops.functions)] = answer
        ops = _libraries[answer["hash"]]
        if "torch" not in sys.modules:
            _watch_for_torch()
        elif _has_torch():
            from ._ops.torch_registry import forget_compiled_code_of, register_if_free

            ops.use_torch()
            if variant := answer.get("options_hash"):
                if (earlier := _latest_tables.get(variant, ops.table)) != ops.table:
                    forget_compiled_code_of(earlier)
                _latest_tables[variant] = ops.table
            # It is open now, so torch.ops.load_library() would do nothing for it.
            if is_new and isinstance(library, ctypes.CDLL) and not is_tuning():
                register_if_free(ops.table, _claim(answer, "LOOSE"))
    return ops.functions
