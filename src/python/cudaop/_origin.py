"""Where an op came from, which is what a pickle of it holds."""

from __future__ import annotations

import importlib
import os
from typing import Any, NamedTuple

# What the calls returned in this process, by the key of their origin.
_results: dict[str, Any] = {}


class Origin(NamedTuple):
    """A call of `cudaop.ops`, `load` or `load_packaged`, and the folder in which it was made."""

    function: str
    arguments: tuple[Any, ...]
    options: dict[str, Any]
    folder: str | None
    # Names what the call has returned.
    key: str = ""

    def remember(self, result: Any) -> None:
        _results[self.key] = result

    def reduce(self, *attributes: str) -> tuple[Any, ...]:
        """What `__reduce__` returns for the call's result, or for what is at these attributes."""
        return restore, (*self, *attributes)


def restore(
    function: str,
    arguments: tuple[Any, ...],
    options: dict[str, Any],
    folder: str | None,
    key: str,
    *attributes: str,
) -> Any:
    """Pickles name this function, so it must stay. A process that lacks the op makes the call again,
    as it would import a Python function again."""
    result = _results.get(key)
    if result is None:
        place = {"_folder": folder} if folder and os.path.isdir(folder) else {}
        result = getattr(importlib.import_module("cudaop"), function)(
            *arguments, **options, **place
        )
    for attribute in attributes:
        result = getattr(result, attribute)
    return result
