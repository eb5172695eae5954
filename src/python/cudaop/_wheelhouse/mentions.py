"""What a package's text says of the files around it, where times of access cannot tell.

They do not show a file that a build has looked for in vain. Nor do they show one that it has reached
through a neighbour, since `../include/../common` leaves the clean copy for the real folders.
"""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Iterable, Iterator

from .._install.sources import is_no_source
from .contents import files_below

_TEXT = re.compile(
    r".*\.(c|cc|cpp|cxx|cu|h|hh|hpp|hxx|cuh|inc|inl|in|py|txt|cmake|toml|cfg|build|mk)"
)
_STEPS_UP = re.compile(rb"((?:\.\./)+)(\w[\w.+-]*)")


def _mentions_in(path: Path) -> Iterator[tuple[Path, str]]:
    """For each "../name" in a file or a tree: where it leads from its own file, and the name."""
    below = (
        files_below(path, lambda it, within: is_no_source(it, within, set()))
        if path.is_dir()
        else [""]
    )
    for file in (path / name for name in below):
        if _TEXT.fullmatch(file.name) and os.access(file, os.R_OK):
            for steps, name in _STEPS_UP.findall(file.read_bytes()):
                text = os.fsdecode(name)
                yield Path(os.path.normpath(file.parent / os.fsdecode(steps) / text)), text


def _way_to(path: Path, top: Path) -> str:
    """From `top` to the neighbour that holds the path. Empty for what lies within or above it."""
    match = re.match(r"(\.\./)+(?!\.\.(/|$))[^/]+", os.path.relpath(path, top))
    return match[0] if match else ""


def with_mentioned(top: Path, used: Iterable[str]) -> list[str]:
    """Adds to the ways that `Watch.used` gives those that may count as well."""
    own = [*_mentions_in(top)]
    ways = {*used, *(_way_to(path, top) for path, _ in own if not os.path.lexists(path))}
    waiting = [way for way in used if _way_to(top / way, top)]
    while waiting:
        neighbour = Path(os.path.normpath(top / waiting.pop()))
        if neighbour.is_dir():
            # A name may count from any include folder, and not only from its own file.
            for path, name in [*own, *_mentions_in(neighbour)]:
                found = {_way_to(path, top), _way_to(neighbour.parent / name, top)} - ways - {""}
                ways |= found
                waiting += found
    return sorted(ways - {""})
