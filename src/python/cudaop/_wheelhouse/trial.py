"""Installing a wheel into a clean environment, and importing it."""

from __future__ import annotations

import tempfile
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from .._commands.pip import ELSEWHERE, pip
from .._commands.programs import run, say
from .._errors import IncompatibleError
from .._install import wheels
from .._install.installed import version_of
from .._install.layer import Layer

_IMPORT = "import importlib, sys; [importlib.import_module(name) for name in sys.argv[1:]]"
_LOAD = """import ctypes, sys, sysconfig
for name in sys.argv[1:]:
    ctypes.CDLL(sysconfig.get_path("platlib") + "/" + name)
"""


def _modules_of(tree: Path) -> list[str]:
    """Those at its top that hold a library or have its name. Others may be stray tests."""
    package = canonicalize_name(wheels.metadata_of(tree).metadata["Name"])
    every, own = [], []
    for entry in sorted(tree.iterdir()):
        name = entry.name.split(".")[0]
        is_extension = entry.suffix == ".so" and f"PyInit_{name}".encode() in entry.read_bytes()
        is_package = entry.is_dir() and entry.name.isidentifier()
        if is_extension or is_package or entry.suffix == ".py":
            every.append(name)
            if is_extension or canonicalize_name(name) == package or any(entry.rglob("*.so")):
                own.append(name)
    return own or every


def _dependencies_of(tree: Path) -> dict[str, str]:
    needs = {}
    for need in map(Requirement, wheels.metadata_of(tree).requires or []):
        if not need.marker or need.marker.evaluate({"extra": ""}):
            need.marker = None
            needs[str(need)] = need.name.lower()
    return needs


def try_to_import(tree: Path, needs_torch: bool, driver_stub: str, scratch: Path) -> None:
    """The environment sees this one's packages, which under `cudaop matrix` are torch and NumPy."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    wheel = wheels.pack(tree, folder)
    layer = Layer(folder / "environment")
    needs = _dependencies_of(tree)
    others = [text for text, name in needs.items() if name != "torch"]
    layer.provide(others, "get the wheel's dependencies")
    pip(
        f"install {wheel.name}",
        *("--python", layer.python, "install", "--no-deps", "--no-compile", "--ignore-installed"),
        wheel,
        variables={**ELSEWHERE, "PIP_TARGET": "", "PIP_PREFIX": ""},
    )
    # No toolkit on the loader's path may hide that the wheel lacks a library.
    variables = {"CUDAOP_NO_COMPILE": "1", "LD_LIBRARY_PATH": ""}
    if Path(driver_stub).is_file():
        (folder / "libcuda.so.1").symlink_to(driver_stub)
        variables["LD_LIBRARY_PATH"] = str(folder)
    names = _modules_of(tree)
    command = [layer.python, "-I", "-c", _IMPORT, *["torch"] * needs_torch, *names]
    if "torch" in needs.values() and not version_of("torch"):
        # It was built without torch and serves every release, so none is downloaded for this.
        names = [str(file.relative_to(tree)) for file in sorted(tree.rglob("*.so"))]
        command = [layer.python, "-I", "-c", _LOAD, *names]
    status, output = run(command, variables, folder)
    if status != 0:
        last_lines = "".join(f"\n    {line[:300]}" for line in output.splitlines()[-4:])
        raise IncompatibleError(
            f"{wheel.name} was built, but cannot be imported:{last_lines}",
            "mend the package; if it only needs a GPU, use `cudaop matrix --no-import`, "
            "or `cudaop wheel` without --import",
        )
    verb = "loaded" if _LOAD in command else "imported"
    say(f"{verb} {', '.join(names) or 'nothing'} in a clean environment")
