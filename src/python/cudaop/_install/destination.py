"""Where packages are installed, and what else they need there."""

from __future__ import annotations

import contextlib
import importlib.metadata
import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from .._commands.pip import ELSEWHERE, PipError, pip
from .._commands.programs import run
from .._errors import Error, InputError
from .installed import summaries, summary_of


def _uv() -> str | None:
    """The program, if it has made this environment."""
    settings = Path(sys.prefix, "pyvenv.cfg")
    is_its_own = settings.exists() and re.search(rb"^uv =", settings.read_bytes(), re.M)
    return shutil.which("uv") if is_its_own else None


def refuse_managed_environment(scratch: Path) -> None:
    """pip would refuse it only after the build."""
    if sys.prefix != sys.base_prefix:
        return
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


def has_all_for(wheel: Path) -> bool:
    """Whether each of its dependencies, and each of theirs, is installed in a version that fits."""
    [package] = map(summary_of, importlib.metadata.distributions(path=[str(wheel)]))
    # Of two with one name, the first is imported.
    present = {canonicalize_name(one.name): one for one in [*reversed(summaries()), package]}
    pending, seen = [(package, "")], {(package, "")}
    try:
        while pending:
            package, extra = pending.pop()
            for need in map(Requirement, package.requires):
                if need.marker and not need.marker.evaluate({"extra": extra}):
                    continue
                found = present.get(canonicalize_name(need.name))
                if not found or need.url or not need.specifier.contains(found.version, True):
                    return False
                new = {(found, one) for one in ("", *need.extras)} - seen
                seen |= new
                pending += new
    except ValueError:  # Metadata from before today's standards.
        return False
    return True


def download_wheels(requirements: list[str], scratch: Path) -> list[Path]:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    options = ["--no-deps", "--only-binary=:all:", "--dest", folder]
    pip("download the dependencies", "download", *options, "--", *requirements)
    return sorted(folder.iterdir())


def broken_by(wheels: list[Path]) -> list[str]:
    """The needs of other installed packages that these versions do not meet."""
    new = dict(parse_wheel_filename(wheel.name)[:2] for wheel in wheels)
    lines = []
    for package in summaries():
        for text in package.requires:
            with contextlib.suppress(ValueError):  # Metadata from before today's standards.
                need, name = Requirement(text), package.name
                version = new.get(canonicalize_name(need.name))
                applies = not need.marker or need.marker.evaluate({"extra": ""})
                if (
                    version
                    and applies
                    and canonicalize_name(name) not in new
                    and not need.specifier.contains(version, prereleases=True)
                ):
                    lines.append(f"{name} needs {need.name}{need.specifier}, and now has {version}")
    return lines


def _move_into_target(staged: Path, target: Path) -> None:
    """pip would keep an earlier version's files, or delete a folder that other packages share."""
    for new in importlib.metadata.distributions(path=[str(staged)]):
        for old in list(
            importlib.metadata.distributions(name=new.metadata["Name"], path=[str(target)])
        ):
            for file in old.files or []:
                if ".." not in file.parts and not file.is_absolute():
                    (target / file).unlink(missing_ok=True)
                if file.parts[0].endswith(".dist-info"):
                    shutil.rmtree(target / file.parts[0], ignore_errors=True)

    def replace(source: str, place: str) -> None:
        Path(place).unlink(missing_ok=True)  # Some process may have it loaded.
        shutil.copy2(source, place)

    shutil.copytree(staged, target, copy_function=replace, dirs_exist_ok=True)


def install_wheels(wheels: list[Path], target: str, scratch: Path) -> None:
    """They go by their names, since a wheel's temporary path would be noted as its origin."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for wheel in wheels:
        wheel.rename(folder / wheel.name)
    names = ["{}==={}".format(*parse_wheel_filename(wheel.name)) for wheel in wheels]
    options = ["--no-index", "--no-deps", "--force-reinstall", "--no-cache-dir"]
    options += [f"--target={scratch / 'staged'}"] if target else []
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
    if target:
        _move_into_target(scratch / "staged", Path(target))
