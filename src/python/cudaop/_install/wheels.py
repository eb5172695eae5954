"""Changing a wheel before it is installed."""

from __future__ import annotations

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


def _run(doing: str, *command: object) -> None:
    status, output = run(command, {"PYTHONPATH": os.pathsep.join(sys.path)})
    if status != 0:
        raise InputError(f"cannot {doing}: {output.strip().splitlines()[-1]}")


def _wheel_tool(action: str, given: Path, parent: Path) -> Path:
    make_importable("wheel")
    folder = Path(tempfile.mkdtemp(dir=parent))
    _run(f"{action} {given.name}", sys.executable, "-m", "wheel", action, "-d", folder, given)
    return next(folder.iterdir())


def unpack(wheel: Path, parent: Path) -> Path:
    return _wheel_tool("unpack", wheel, parent)


def pack(tree: Path, parent: Path) -> Path:
    return _wheel_tool("pack", tree, parent)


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
        patchelf = own_package("patchelf", "patchelf", "under 1 MB") / "bin" / "patchelf"
        _run(f"change {library}", patchelf, "--set-rpath", ":".join(run_path), library)
