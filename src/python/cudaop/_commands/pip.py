"""Running pip, and getting the packages that CudaOp's own commands need."""

from __future__ import annotations

import functools
import importlib.metadata
import importlib.util
import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Mapping

from .._errors import ToolchainError
from .programs import made_once, run, say

# What a user of uv has set holds for pip too.
_FROM_UV = {
    "UV_DEFAULT_INDEX": "PIP_INDEX_URL",
    "UV_INDEX_URL": "PIP_INDEX_URL",
    "UV_EXTRA_INDEX_URL": "PIP_EXTRA_INDEX_URL",
    "UV_FIND_LINKS": "PIP_FIND_LINKS",
}
_QUIET = {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_INPUT": "1", "PIP_PROGRESS_BAR": "off"}
# For an install into a folder of CudaOp's, whatever the user's settings say of installs.
ELSEWHERE = {"PIP_USER": "0", "PIP_REQUIRE_VIRTUALENV": "0", "PIP_REQUIRE_HASHES": "0"}


class PipError(ToolchainError):
    def __init__(self, doing: str, output: str) -> None:
        lines = [line for line in output.splitlines() if line.strip()]
        start = next((i for i, line in enumerate(lines) if line.lower().startswith("error")), -4)
        shown = "".join(f"\n    {line[:300]}" for line in lines[start:][:12])
        self.is_wrong_hash = "DO NOT MATCH THE HASHES" in output
        super().__init__(
            f"cannot {doing}:{shown}",
            "check where the file comes from, and then the hash"
            if self.is_wrong_hash
            else "check the name and the version, and pip's index and proxy (pip config list)",
        )
        self.output = output


def _pip_version() -> int:
    """0 if the interpreter has no pip."""
    if not importlib.util.find_spec("pip"):
        return 0
    return int(importlib.metadata.version("pip").split(".")[0])


def _any_installer() -> list[object]:
    if _pip_version():
        return [sys.executable, "-m", "pip", "install"]
    if uv := shutil.which("uv"):
        return [uv, "pip", "install", "--python", sys.executable]
    raise ToolchainError(
        f"{sys.executable} has no pip, and there is no uv", f"{sys.executable} -m ensurepip"
    )


def _install_into(folder: Path, what: str, requirements: list[str]) -> None:
    command = [*_any_installer(), "--target", folder, "--only-binary=:all:", *requirements]
    status, output = run(command, {**_QUIET, **ELSEWHERE})
    if status != 0:
        raise PipError(f"download {what}", output)


def own_package(name: str, requirement: str, size: str) -> Path:
    """The folder among the downloads into which that package is installed."""
    folder = Path(os.environ["_CUDAOP_DOWNLOADS"]) / f"{name}-{sysconfig.get_config_var('SOABI')}"
    return made_once(folder, f"{name} ({size})", lambda: _install_into(folder, name, [requirement]))


def make_importable(module: str) -> None:
    """For the dependencies of CudaOp's wheel, which its other forms come without."""
    # A user's folder named `build` would pass for a namespace package.
    spec = importlib.util.find_spec(module)
    if not spec or not spec.origin:
        sys.path.append(str(own_package(module, module, "under 1 MB")))
        importlib.invalidate_caches()


@functools.lru_cache(maxsize=None)
def _command() -> list[object]:
    """A pip that has --python and --report."""
    if _pip_version() >= 23:
        return [sys.executable, "-m", "pip"]
    return [sys.executable, own_package("pip", "pip>=23", "2 MB") / "pip"]


def pip(doing: str, *arguments: object, variables: Mapping[str, str] | None = None) -> None:
    """`doing` is for the error."""
    from_uv = {ours: os.environ[its] for its, ours in _FROM_UV.items() if its in os.environ}
    settings = {name: value for name, value in from_uv.items() if name not in os.environ}
    status, output = run([*_command(), *arguments], {**settings, **_QUIET, **(variables or {})})
    if "CUDAOP_VERBOSE" in os.environ:
        for line in output.splitlines():
            say(f"pip: {line}")
    if status != 0:
        raise PipError(doing, output)


def unavailable_in(error: PipError) -> str | None:
    """The requirement for which pip found nothing, if that is why it failed."""
    found = re.search(r"No matching distribution found for (.+)", error.output)
    return found[1].strip() if found else None
