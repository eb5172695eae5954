"""Changing a wheel before it is installed."""

from __future__ import annotations

import importlib.metadata
import json
import os
import re
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from .._commands.pip import make_importable, own_package
from .._commands.programs import run
from .._errors import InputError

MANIFEST = ".cudaop.json"
"""What follows the name of a packaged op's library in that of its manifest."""


def _run(doing: str, *command: object) -> None:
    status, output = run(command, {"PYTHONPATH": os.pathsep.join(sys.path)})
    if status != 0:
        raise InputError(f"cannot {doing}: {output.strip().splitlines()[-1]}")


def _wheel_tool(action: str, given: Path, parent: Path, *options: str) -> Path:
    make_importable("wheel")
    folder = Path(tempfile.mkdtemp(dir=parent))
    command = [sys.executable, "-m", "wheel", action, *options, "-d", folder, given]
    _run(f"{action} {given.name}", *command)
    return next(folder.iterdir())


def unpack(wheel: Path, parent: Path) -> Path:
    return _wheel_tool("unpack", wheel, parent)


def pack(tree: Path, parent: Path, build_number: int = 0) -> Path:
    options = [f"--build-number={build_number}"] if build_number else []
    return _wheel_tool("pack", tree, parent, *options)


def metadata_of(tree: Path) -> importlib.metadata.Distribution:
    [folder] = tree.glob("*.dist-info")
    return importlib.metadata.PathDistribution(folder)


def holds_packaged_ops(tree: Path) -> bool:
    return any(tree.rglob(f"*{MANIFEST}"))


def patchelf() -> Path:
    return own_package("patchelf", "patchelf", "under 1 MB") / "bin" / "patchelf"


def note_origin(wheel: Path, origin: dict[str, Any] | None) -> Path:
    """The installer copies the note along with the rest of the metadata."""
    with zipfile.ZipFile(wheel, "a") as archive:
        names = archive.namelist()
        metadata = next(it for it in names if re.fullmatch(r"[^/]+\.dist-info/METADATA", it))
        if origin:
            archive.writestr(metadata.replace("/METADATA", "/direct_url.json"), json.dumps(origin))
    return wheel


def vendor(plan: dict[str, Any]) -> None:
    """Copies libraries and sets run paths, as the tool has planned."""
    for copy, original in plan["copies"].items():
        Path(copy).parent.mkdir(exist_ok=True)
        shutil.copyfile(original, copy)
    for library, run_path in plan["run_paths"].items():
        change = ["--set-rpath", ":".join(run_path)] if run_path else ["--remove-rpath"]
        _run(f"change {library}", patchelf(), *change, library)
