"""Where an op came from, which is what a pickle of it holds."""

from __future__ import annotations

import importlib
import os
from typing import Any, NamedTuple

# What the calls returned in this process, by the key of their origin.
_results: dict[str, Any] = {}


def _mark_of(process: int) -> str:
    """No other process on any machine has had the same. Empty once it has ended."""
    try:
        with open("/proc/sys/kernel/random/boot_id") as boot, open(f"/proc/{process}/stat") as stat:
            return boot.read() + stat.read().rpartition(")")[2].split()[19]  # When it started.
    except OSError:
        return ""


class Origin(NamedTuple):
    """A call of `cudaop.ops`, `load` or `load_packaged`, and the folder in which it was made."""

    function: str
    arguments: tuple[Any, ...]
    options: dict[str, Any]
    folder: str | None
    # A name for what the call has returned, and the tool's answer to it.
    key: str = ""
    answer: Any = None

    def of(self, key: str, answer: dict[str, Any]) -> Origin:
        plain = {
            name: one for name, one in answer.items() if name != "origin" and not callable(one)
        }
        # A saved model must not give away the text of its sources.
        if "modules" in answer:
            plain["modules"] = [{**module, "text": None} for module in answer["modules"]]
        return self._replace(key=key, answer=plain)

    def remember(self, result: Any) -> None:
        _results[self.key] = result

    def reduce(self, *attributes: str) -> tuple[Any, ...]:
        """What `__reduce__` returns for the call's result, or for what is at these attributes."""
        return restore, (tuple(self), os.getpid(), _mark_of(os.getpid()), *attributes)


def restore(fields: tuple[Any, ...], process: int, mark: str, *attributes: str) -> Any:
    """Pickles name this function, so it must stay.

    While the process that has pickled the op runs, this one is taken for its worker, and gets the
    very same build. Later the call is made again, as a Python function would be imported again.
    """
    origin = Origin(*fields)
    result = _results.get(origin.key)
    if result is None:
        loading = importlib.import_module("cudaop._load")
        is_worker = bool(mark) and mark == _mark_of(process)
        result = (loading.open_same_build if is_worker else loading.call_again)(origin)
    for attribute in attributes:
        result = getattr(result, attribute)
    return result
