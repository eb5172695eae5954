"""What to build for: [tool.cudaop.matrix] of a pyproject.toml, and the command line."""

from __future__ import annotations

import importlib
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._errors import InputError, ToolchainError

_KEYS = (
    "torch",
    "cuda",
    "python",
    "architectures",
    "glibc",
    "torch-index",
    "exclude",
    "cuda-libraries",
)
_EXAMPLE = (
    "name the versions, as in --torch 2.9,2.11 or --cuda 13.0, or write in pyproject.toml:\n"
    '[tool.cudaop.matrix]\ncuda = ["12.8", "13.0"]'
)


@dataclass(frozen=True)
class Table:
    torch: list[str]
    """The newest first."""
    cuda: list[str]
    """Empty for that of each torch."""
    python: list[str]
    """Empty for this interpreter."""
    architectures: str
    glibc: str
    torch_index: str
    excluded: list[tuple[str, str]]
    cuda_libraries: bool
    requires_cudaop: bool
    requires_torch: bool
    """These two are about the build's requirements."""


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def _read(file: Path) -> dict[str, Any]:
    try:
        toml = importlib.import_module("tomllib" if sys.version_info >= (3, 11) else "tomli")
    except ImportError:
        raise ToolchainError(
            "this Python cannot read TOML", f"{sys.executable} -m pip install tomli"
        ) from None
    try:
        return dict(toml.loads(file.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(
            f"cannot read {file}: {error}", "name the folder of a project with a valid one"
        ) from None


def _typed(table: dict[str, Any], key: str, default: Any, *kinds: type) -> Any:
    value = table.get(key, default)
    if not isinstance(value, kinds):
        raise InputError(
            f"{key} in the matrix cannot be {value!r}", "see docs/reference/packages.md"
        )
    return value


def _versions(table: dict[str, Any], key: str, pattern: str, example: str) -> list[str]:
    given = table.get(key, [])
    versions = given if isinstance(given, list) else [given]
    for version in versions:
        if not isinstance(version, str) or not re.fullmatch(pattern, version):
            raise InputError(
                f"{key} in the matrix cannot be {version!r}",
                f'write each version in quotes, as in "{example}"',
            )
    return list(dict.fromkeys(versions))


def _excluded(table: dict[str, Any], torch: list[str], cuda: list[str]) -> list[tuple[str, str]]:
    pairs = [{"torch": one, "cuda": other} for one in torch for other in cuda]
    excluded = _typed(table, "exclude", [], list)
    for pair in excluded:
        if pair not in pairs:
            raise InputError(
                f"{pair!r} in exclude is no part of the matrix",
                'write listed versions, as in {torch = "2.8", cuda = "13.0"}',
            )
    return [(pair["torch"], pair["cuda"]) for pair in excluded]


def _package_name(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement.strip())[0].lower()


def _table_in(document: dict[str, Any]) -> dict[str, Any]:
    table: Any = document
    for key in ("tool", "cudaop", "matrix"):
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}


def read_table(project: Path | None, given: dict[str, Any]) -> Table:
    """What is `given` overrules the table. That of the working folder serves a package with none."""
    files = [folder / "pyproject.toml" for folder in (project, Path()) if folder]
    own = _read(files[0]) if project and files[0].exists() else {}
    table = _table_in(own) or _table_in(_read(files[-1]) if files[-1].exists() else {})
    table = {**table, **{key: value for key, value in given.items() if value}}
    for key in table:
        if key not in _KEYS:
            raise InputError(f"the matrix has no key {key!r}", "use: " + ", ".join(_KEYS))
    torch = _versions(table, "torch", r"[0-9]+\.[0-9]+(\.[0-9]+)?", "2.10")
    cuda = _versions(table, "cuda", r"[0-9]+\.[0-9]+", "12.8")
    python = _versions(table, "python", r"3\.[0-9]+", "3.12")
    if not cuda and not torch:
        raise InputError("the matrix names no release of torch or CUDA", _EXAMPLE)
    if len({numbers(version)[:2] for version in torch}) < len(torch):
        raise InputError("the matrix names one torch release twice", "keep one patch of each")
    architectures = _typed(table, "architectures", "", str, list)
    if isinstance(architectures, list):
        architectures = " ".join(map(str, architectures))
    glibc = table.get("glibc", "2.28")
    if glibc not in ("2.28", "host"):
        raise InputError(f"glibc in the matrix cannot be {glibc!r}", 'use "2.28" or "host"')
    requirements = _typed(_typed(own, "build-system", {}, dict), "requires", [], list)
    names = [_package_name(str(requirement)) for requirement in requirements]
    if "torch" in names and not torch:
        raise InputError(
            "the project is built with torch, but the matrix names none", 'add torch = ["2.11"]'
        )
    return Table(
        torch=sorted(torch, key=numbers, reverse=True),
        cuda=cuda,
        python=python,
        architectures=architectures,
        glibc="" if glibc == "host" else glibc,
        torch_index=_typed(table, "torch-index", "", str),
        excluded=_excluded(table, torch, cuda),
        cuda_libraries=_typed(table, "cuda-libraries", False, bool),
        requires_cudaop="cudaop" in names,
        requires_torch="torch" in names,
    )
