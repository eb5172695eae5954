"""Telling whether a folder still holds what a wheel was built from."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import Callable, Iterable, Iterator

from .._commands.programs import run
from .._install.sources import LEVELS_ABOVE, is_no_source

LeavesOut = Callable[[Path, str], bool]
"""Gets a path, and the way from the top to its folder."""


def digest_of_file(file: Path) -> str:
    """Empty if it cannot be read."""
    digest = hashlib.sha256()
    try:
        with file.open("rb") as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
    except OSError:
        return ""
    return digest.hexdigest()


def _digest_of_texts(texts: Iterable[str]) -> str:
    return hashlib.sha256(os.fsencode("\0".join(texts))).hexdigest()


def _files_below(
    folder: Path, within: str, leaves_out: LeavesOut, above: set[str]
) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in above or not os.access(folder, os.R_OK):
        return
    for path in sorted(folder.iterdir()):
        if path.name in (".git", "__pycache__") or leaves_out(path, within):
            continue
        if os.path.isdir(path):
            yield from _files_below(path, f"{within}{path.name}/", leaves_out, {*above, real})
        elif os.path.isfile(path):
            yield within + path.name


def files_below(folder: Path, leaves_out: LeavesOut) -> Iterator[str]:
    """Their ways from the folder. Links are followed."""
    return _files_below(folder, "", leaves_out, set())


def digest_of_tree(folder: Path, leaves_out: LeavesOut = lambda *_: False) -> str:
    """Of the names and contents of its files."""
    names = files_below(folder, leaves_out)
    return _digest_of_texts(f"{name}\0{digest_of_file(folder / name)}" for name in names)


def digest_of_sources(top: Path, package: Path, left_out: set[Path]) -> str:
    """Of all that a clean copy has. The `package` is `top`, or a subdirectory of that download."""
    tree = digest_of_tree(top, lambda path, within: is_no_source(path, within, left_out))
    return _digest_of_texts([tree, str(package.relative_to(top))])


def digest_around(top: Path, way: str) -> str:
    """Of something that `Watch.used` names."""
    path = Path(os.path.normpath(top / way))
    if path.name == ".git":
        status, output = run(["git", "describe", "--tags", "--always"], folder=path.parent)
        return output.strip() if status == 0 else ""
    if way.endswith(".."):
        others = [
            it for it in path.iterdir() if it not in (top, *top.parents) and it.name[0] != "."
        ]
        return _digest_of_texts(sorted(it.name for it in others if not is_no_source(it, "", set())))
    if os.path.isdir(path):
        return digest_of_tree(path)
    return digest_of_file(path) if os.path.isfile(path) else ""


def _forget_use(path: Path) -> None:
    os.utime(path, ns=(0, path.lstat().st_mtime_ns), follow_symlinks=False)


def _was_used(path: Path) -> bool:
    return not os.path.lexists(path) or path.lstat().st_atime_ns != 0


class Watch:
    """Finds out what a build uses besides its sources: git's history, and what lies around a clean
    copy. That is there as links, and any program that follows one sets its time of access."""

    def __init__(self, top: Path, work: Path) -> None:
        self.top = top
        self.folders = [it for it in list(top.parents)[:LEVELS_ABOVE] if work in it.parents]
        self.links = [it for folder in self.folders for it in folder.iterdir() if it.is_symlink()]
        self.history = [it for it in (top / ".git/HEAD", top / ".git") if os.path.isfile(it)]
        probe = work / "probe"
        probe.symlink_to(work)
        for path in [probe, work, *self.folders, *self.links, *self.history]:
            _forget_use(path)
        os.listdir(probe)
        self.can_tell = _was_used(probe) and _was_used(work)
        """False on a file system that is mounted with noatime."""

    def used(self) -> list[str]:
        """Their ways from the top. A folder above it stands for the names in it."""
        links = [*filter(_was_used, self.links)]
        folders = {*filter(_was_used, self.folders), *(link.parent for link in links)}
        history = [self.top / ".git"] * any(map(_was_used, self.history))
        return sorted(os.path.relpath(path, self.top) for path in [*links, *folders, *history])
