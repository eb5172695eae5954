"""Where packages are installed, and what else they need there."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from packaging.utils import parse_wheel_filename

from .._commands.pip import ELSEWHERE, PipError, pip
from .._commands.programs import run
from .._errors import Error, InputError


def _uv() -> str | None:
    """The program, if it has made this environment."""
    settings = Path(sys.prefix, "pyvenv.cfg")
    is_its_own = settings.exists() and re.search(rb"^uv =", settings.read_bytes(), re.M)
    return shutil.which("uv") if is_its_own else None


def refuse_managed_environment(scratch: Path) -> None:
    """pip would refuse it only after the build."""
    (scratch / "nothing.txt").touch()
    try:
        pip("install here", "install", "--no-index", "-r", scratch / "nothing.txt")
    except PipError as error:
        raise InputError(
            error.cause, "activate a virtual environment that has torch, or use --target DIR"
        ) from None


def resolve(requirements: list[str], options: list[str], scratch: Path) -> list[dict[str, Any]]:
    """What pip would install for these, as its report has it. It takes wheels alone."""
    report = scratch / "report.json"
    pip(
        "find the dependencies",
        *("install", "--dry-run", "--only-binary=:all:", f"--report={report}", *options),
        *("--", *requirements),
        variables={**ELSEWHERE, "PIP_BREAK_SYSTEM_PACKAGES": "1"},
    )
    return list(json.loads(report.read_bytes())["install"])


def download_wheels(requirements: list[str], scratch: Path) -> list[Path]:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    options = ["--no-deps", "--only-binary=:all:", "--dest", folder]
    pip("download the dependencies", "download", *options, "--", *requirements)
    return sorted(folder.iterdir())


def install_wheels(wheels: list[Path], target: str, scratch: Path) -> None:
    """They go by their names, since a wheel's temporary path would be noted as its origin."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for wheel in wheels:
        wheel.rename(folder / wheel.name)
    names = ["{}==={}".format(*parse_wheel_filename(wheel.name)) for wheel in wheels]
    options = ["--no-index", "--no-deps", "--force-reinstall", "--no-cache-dir"]
    options += ["--upgrade", f"--target={target}"] if target else []
    only_these = {"PIP_FIND_LINKS": folder.as_uri(), "UV_FIND_LINKS": folder.as_uri()}
    if uv := _uv():
        command = [uv, "pip", "install", "--no-config", "--link-mode=copy", "-p", sys.executable]
        status, output = run([*command, *options, *names], only_these)
        if status != 0:
            raise Error(f"uv cannot install {' '.join(names)}:\n{output.strip()}")
    else:
        without_limits = {"PIP_CONSTRAINT": os.devnull, "PIP_NO_BINARY": ":none:"}
        variables = {**only_these, **without_limits, **(ELSEWHERE if target else {})}
        try:
            pip("install the wheels", "install", *options, *names, variables=variables)
        except PipError as error:
            raise Error(error.cause, "make the folder writable, or use --target DIR") from None
