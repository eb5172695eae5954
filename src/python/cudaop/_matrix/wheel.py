"""Joining the wheels of single builds into one with a folder of variants."""

from __future__ import annotations

import filecmp
import json
import os
import platform
import shutil
from pathlib import Path
from typing import Any

from .. import _tool
from .._commands.programs import say
from .._errors import CompileError, InputError
from .table import numbers
from .workshop import Workshop

_MANIFEST = ".cudaop.json"


def _torch_range(releases: set[tuple[int, ...]]) -> str:
    first, last = min(releases), max(releases)
    gaps = [(first[0], minor) for minor in range(first[1], last[1]) if first[0] == last[0]]
    return f"torch>={first[0]}.{first[1]},<{last[0]}.{last[1] + 1}" + "".join(
        f",!={major}.{minor}.*" for major, minor in gaps if (major, minor) not in releases
    )


class JoinedWheel:
    def __init__(self, workshop: Workshop) -> None:
        self.workshop = workshop
        self.tree = workshop.scratch / "joined"
        self.ops: list[dict[str, Any]] = []
        self._other_files: set[Path] | None = None

    def add(self, wheel: Path, torch: str | None) -> list[dict[str, Any]]:
        """Returns what the tool says of each op in `wheel`."""
        workshop = self.workshop
        folder = wheel.parent / "unpacked"
        workshop.run("join", workshop.python, "-m", "wheel", "unpack", "--dest", folder, wheel)
        [root] = folder.iterdir()
        files = {file.relative_to(root) for file in root.rglob("*") if file.is_file()}
        manifests = sorted(file for file in files if file.name.endswith(_MANIFEST))
        if not manifests:
            raise InputError(
                "its wheel holds no packaged op",
                "install the ops with cudaop_install() or `cudaop package`",
            )
        libraries = {file.with_name(file.name[: -len(_MANIFEST)]) for file in manifests}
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
        [file] = self.tree.glob("*.dist-info/METADATA")
        first, rest = file.read_bytes().split(b"\nName: ", 1)
        name, rest = rest.split(b"\n", 1)
        lines = [f"Requires-Dist: {need}".encode() for need in sorted(needs)]
        file.write_bytes(b"\n".join([first, b"Name: " + name, *lines, rest]))

    def write(self, output: Path) -> Path:
        workshop = self.workshop
        if not any(b"load_packaged" in file.read_bytes() for file in self.tree.rglob("*.py")):
            say("warning: the package never calls cudaop.load_packaged(), which picks the variant")
        self._require_torch()
        folder = workshop.scratch / "packed"
        folder.mkdir()
        workshop.run(
            "join", workshop.python, "-m", "wheel", "pack", "--dest-dir", folder, self.tree
        )
        [wheel] = folder.iterdir()
        if glibc := workshop.table.glibc:
            exclusions = []
            for op in self.ops:
                library = op["manifest"][: -len(_MANIFEST)]
                exclusions += (
                    _tool.run(["inspect", "--format=auditwheel", library]).decode().split()
                )
            tag = f"manylinux_{glibc.replace('.', '_')}_{platform.machine()}"
            options = [f"--plat={tag}", "--only-plat", "--wheel-dir", folder / "repaired"]
            workshop.run("auditwheel", "auditwheel", "repair", *options, *exclusions, wheel)
            [wheel] = (folder / "repaired").iterdir()
        output.mkdir(parents=True, exist_ok=True)
        partial = shutil.copy(wheel, output / f".{wheel.name}.{os.getpid()}")
        return Path(partial).replace(output / wheel.name)
