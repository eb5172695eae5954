"""Joining the wheels of single builds of packaged ops into one with a folder of variants."""

from __future__ import annotations

import filecmp
import json
import os
import platform
import shutil
import sys
from pathlib import Path
from typing import Any

from .. import _tool
from .._commands.pip import own_package
from .._commands.programs import run, say
from .._errors import CompileError, InputError
from .._install import wheels
from .._install.wheels import MANIFEST
from .._wheelhouse.label import require
from .table import numbers


def _torch_range(releases: set[tuple[int, ...]]) -> str:
    first, last = min(releases), max(releases)
    gaps = [(first[0], minor) for minor in range(first[1], last[1]) if first[0] == last[0]]
    return f"torch>={first[0]}.{first[1]},<{last[0]}.{last[1] + 1}" + "".join(
        f",!={major}.{minor}.*" for major, minor in gaps if (major, minor) not in releases
    )


class JoinedWheel:
    def __init__(self, scratch: Path, glibc: str) -> None:
        self.scratch, self.glibc = scratch, glibc
        self.tree = scratch / "joined"
        self.ops: list[dict[str, Any]] = []
        self._other_files: set[Path] | None = None

    def add(self, root: Path, torch: str) -> list[dict[str, Any]]:
        """Returns what the tool says of each op in that unpacked wheel."""
        files = {file.relative_to(root) for file in root.rglob("*") if file.is_file()}
        manifests = sorted(file for file in files if file.name.endswith(MANIFEST))
        libraries = {file.with_name(file.name[: -len(MANIFEST)]) for file in manifests}
        self._add_other_files(root, files - libraries - set(manifests))
        ops = []
        for file in manifests:
            arguments = ["matrix-variant", "-o", str(self.tree / file.parent), str(root / file)]
            ops.append({**json.loads(_tool.run(arguments)), "torch": torch})
            if ops[-1]["without_cuda"]:
                raise CompileError(f"{ops[-1]['library']} was built without CUDA")
        self.ops += ops
        return ops

    def _add_other_files(self, root: Path, files: set[Path]) -> None:
        files = {
            file for file in files if file.name != "RECORD" or file.parent.suffix != ".dist-info"
        }
        if self._other_files is None:
            self._other_files = files
            for file in files:
                (self.tree / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(root / file, self.tree / file)
        for file in sorted(files | self._other_files):
            in_both = file in files and file in self._other_files
            if not in_both or not filecmp.cmp(root / file, self.tree / file, shallow=False):
                raise InputError(
                    f"{file} differs from build to build, and one wheel can hold only one",
                    "make it an op or a static part of one, or keep it out of the wheel",
                )

    def _require_torch(self) -> None:
        """Keeps pip from installing a torch for which there is no variant and no way to build one."""
        bound = [op for op in self.ops if op["bound_to_release"] and not op["with_sources"]]
        needs = {f"torch>={op['oldest_torch']}" for op in self.ops if op["oldest_torch"]}
        if bound:
            needs.add(_torch_range({numbers(op["torch"])[:2] for op in bound}))
        require(self.tree, sorted(needs))

    def _repair(self, wheel: Path) -> Path:
        """auditwheel checks that it serves the old systems, and tags it."""
        exclusions = []
        for op in self.ops:
            library = op["manifest"][: -len(MANIFEST)]
            exclusions += _tool.run(["inspect", "--format=auditwheel", library]).decode().split()
        tag = f"manylinux_{self.glibc.replace('.', '_')}_{platform.machine()}"
        folder = self.scratch / "repaired"
        options = [f"--plat={tag}", "--only-plat", "--wheel-dir", folder, *exclusions]
        variables = {
            "PYTHONPATH": str(own_package("auditwheel", "auditwheel", "1 MB")),
            "PATH": os.pathsep.join([str(wheels.patchelf().parent), *os.get_exec_path()]),
        }
        status, output = run(
            [sys.executable, "-m", "auditwheel", "repair", *options, wheel], variables
        )
        if status != 0:
            raise CompileError(
                f"auditwheel refuses {wheel.name}: {output.strip().splitlines()[-1]}"
            )
        return next(folder.iterdir())

    def write(self, output: Path) -> Path:
        if not any(b"load_packaged" in file.read_bytes() for file in self.tree.rglob("*.py")):
            say("warning: the package never calls cudaop.load_packaged(), which picks the variant")
        self._require_torch()
        wheel = wheels.pack(self.tree, self.scratch)
        if self.glibc:
            wheel = self._repair(wheel)
        output.mkdir(parents=True, exist_ok=True)
        partial = shutil.copy(wheel, output / f".{wheel.name}.{os.getpid()}")
        return Path(partial).replace(output / wheel.name)
