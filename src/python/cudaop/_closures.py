"""What a function refers to without being given it."""

from __future__ import annotations

import contextlib
import functools
import types
from typing import Any, Iterator


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _codes(inner)


def _referred_to(function: types.FunctionType) -> list[Any]:
    parts = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # It has no value yet.
            parts.append(cell.cell_contents)
    for code in _codes(function.__code__):
        parts.append(code)
        for one in map(function.__globals__.get, code.co_names):
            # Global numbers change while a program runs, and other modules are not the user's.
            is_foreign = (
                isinstance(one, types.FunctionType) and one.__module__ != function.__module__
            )
            if not is_foreign and not isinstance(one, (int, float, str)):
                parts.append(one)
    return parts


def reachable(value: Any, seen: set[int]) -> Iterator[Any]:
    """The value. For a function, its code objects and all that it refers to, and so on."""
    if isinstance(value, types.FunctionType):
        parts = [] if id(value) in seen else _referred_to(value)
        seen.add(id(value))
    elif isinstance(value, types.MethodType):
        parts = [value.__func__, value.__self__]
    elif type(value) is functools.partial:
        parts = [value.func, *value.args, *value.keywords.values()]
    else:
        parts = []
        yield value
    for part in parts:
        yield from reachable(part, seen)
