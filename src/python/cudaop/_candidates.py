"""Building all of a tuner's candidates from one version of their source, and naming that version."""

from __future__ import annotations

import hashlib
import types
from typing import Any, Callable, NamedTuple

from . import _portable, _tuning_context
from ._closures import reachable
from ._errors import Error
from ._kernel import Kernel
from ._ops.functions import Function

_ATTEMPTS = 3


class Candidates(NamedTuple):
    # Both by the candidate's place.
    functions: dict[int, Any]
    failures: dict[int, str]
    # Differs after an edit, and between tuners.
    version: str


def _described(value: Any) -> Any:
    """None for what does not belong to a version, such as an array."""
    if isinstance(value, (int, float, str)):
        return value
    if isinstance(value, types.CodeType):
        return value.co_code, value.co_names, [*map(_described, value.co_consts)]
    if isinstance(value, Kernel):
        return value._identity()
    if isinstance(value, Function):
        return value.library.hash, value.op_name
    return _portable.answers.get(id(value), {}).get("hash")


def _is_current(answer: dict[str, Any]) -> bool:
    try:
        return "ask_again" not in answer or answer["ask_again"]()["hash"] == answer["hash"]
    except Error:
        return False


def build_all(build: Callable[..., Any], choices: list[dict[str, Any]], *more: Any) -> Candidates:
    """All at once, since a candidate that was built later might see an edit. `more` is what else
    belongs to the version."""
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
            for function in (build, *functions.values(), *more):
                parts += filter(None, map(_described, reachable(function, seen)))
            version = hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
            return Candidates(functions, failures, version)
    raise Error("the sources keep changing while the choices are built", "call it again")
