"""Building all of a tuner's candidates from one version of their source, and naming that version."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import types
from typing import Any, Callable, Iterator, NamedTuple

from . import _portable, _tuning_context
from ._errors import Error
from ._kernel import Kernel

_ATTEMPTS = 3


class Candidates(NamedTuple):
    # Both by the candidate's place.
    functions: dict[int, Any]
    failures: dict[int, str]
    # Differs after an edit, and between tuners.
    version: str


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _codes(inner)


def _describe(value: Any, seen: set[int]) -> Iterator[str]:
    """The Python code of a function, and the numbers, kernels and ops that it refers to."""
    if isinstance(value, (int, float, str)):
        yield repr(value)
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, Kernel):
        yield value.identity()
    elif id(value) in _portable.answers:
        yield _portable.answers[id(value)]["hash"]
    elif isinstance(value, functools.partial):
        yield getattr(getattr(value, "library", None), "hash", "") + getattr(value, "op_name", "")
        if type(value) is functools.partial:
            for part in (value.func, *value.args, *value.keywords.values()):
                yield from _describe(part, seen)
    elif isinstance(value, types.MethodType):
        yield from _describe(value.__func__, seen)
    elif isinstance(value, types.FunctionType):
        parts = [*(value.__defaults__ or ())]
        for cell in value.__closure__ or ():
            with contextlib.suppress(ValueError):  # It has no value yet.
                parts.append(cell.cell_contents)
        for code in _codes(value.__code__):
            numbers = [one for one in code.co_consts if isinstance(one, (int, float, str))]
            yield repr((code.co_code, code.co_names, numbers))
            # Global numbers change while a program runs, and other modules are not the user's.
            parts += [
                one
                for one in map(value.__globals__.get, code.co_names)
                if not isinstance(one, (int, float, str))
                and not (isinstance(one, types.FunctionType) and one.__module__ != value.__module__)
            ]
        for part in parts:
            yield from _describe(part, seen)


def _is_current(answer: dict[str, Any]) -> bool:
    try:
        return "ask_again" not in answer or answer["ask_again"]()["hash"] == answer["hash"]
    except Error:
        return False


def build_all(build: Callable[..., Any], choices: list[dict[str, Any]]) -> Candidates:
    """All at once, since a candidate that was built later might see an edit."""
    for _ in range(_ATTEMPTS):
        functions, failures = {}, {}
        answers: list[dict[str, Any]] = []
        token = _tuning_context.answers.set(answers)
        try:
            for place, choice in enumerate(choices):
                try:
                    functions[place] = build(**choice)
                except RuntimeError as error:
                    failures[place] = str(error)
        finally:
            _tuning_context.answers.reset(token)
        # An edit among the builds would have outdated the first.
        if len(answers) < 2 or _is_current(answers[0]):
            seen: set[int] = set()
            parts = [repr(choices), *(answer["hash"] for answer in answers)]
            for function in (build, *functions.values()):
                parts += _describe(function, seen)
            version = hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
            return Candidates(functions, failures, version)
    raise Error("the sources keep changing while the choices are built", "call it again")
