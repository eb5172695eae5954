"""Making an unpacked wheel say what it is for, in the terms that pip checks."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from packaging.version import Version

from .._install.wheels import metadata_of


def require(tree: Path, needs: list[str]) -> None:
    [file] = tree.glob("*.dist-info/METADATA")
    lines = "".join(f"Requires-Dist: {need}\n" for need in needs).encode()
    file.write_bytes(
        re.sub(rb"(?m)^Name:.*\n", lambda it: it[0] + lines, file.read_bytes(), count=1)
    )


def _add_to_version(tree: Path, words: list[str]) -> None:
    old = Version(metadata_of(tree).version)
    new = Version(f"{old}{'.' if old.local else '+'}{'.'.join(words)}")
    [file] = tree.glob("*.dist-info/METADATA")
    line = f"Version: {new}".encode()
    file.write_bytes(re.sub(rb"(?m)^Version:[^\r\n]*", line, file.read_bytes(), count=1))
    stem = file.parent.stem
    for ending in ("dist-info", "data"):
        if (tree / f"{stem}.{ending}").is_dir():
            (tree / f"{stem}.{ending}").rename(tree / f"{stem.rsplit('-', 1)[0]}-{new}.{ending}")


def _tag_for_system(tree: Path, glibc: str, cpu: str) -> None:
    [file] = tree.glob("*.dist-info/WHEEL")
    platform = f"manylinux_{glibc.replace('.', '_')}_{cpu}"
    text = file.read_text(encoding="utf-8")
    file.write_text(re.sub(r"(?m)^(Tag: .*-).*", rf"\g<1>{platform}", text), encoding="utf-8")


def label(tree: Path, facts: dict[str, Any], was_built_here: bool) -> None:
    if not facts["variant"]:
        return
    _add_to_version(tree, facts["variant"])
    if facts["torch"]:
        torch = Version(facts["torch"]["version"])
        require(tree, [f"torch=={torch.major}.{torch.minor}.*"])
    if was_built_here:
        _tag_for_system(tree, facts["glibc"], facts["cpu"])
