"""The programs that a matrix is built with, and running them."""

from __future__ import annotations

import hashlib
import json
import os
import runpy
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Mapping

from .. import _tool
from .._commands.programs import made_once
from .._errors import CompileError
from .table import Table

_OWN_TOOLS = ["build", "wheel", "auditwheel", "patchelf"]
_ASK_BACKEND = (
    "import build, json, sys;"
    "needs = build.ProjectBuilder(sys.argv[1]).get_requires_for_build('wheel');"
    "json.dump(sorted(needs), open(sys.argv[2], 'w'))"
)
# Each of these would overrule the table, or lead a build to another toolchain.
_OVERRULING = (
    *("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDACXX", "CUDAToolkit_ROOT", "CUDATOOLKIT_ROOT"),
    *("CUDAOP_CUDA_ROOT", "CUDAOP_NVCC", "CUDAOP_PYTHON", "CUDAOP_DISABLE_CUDA", "DISABLE_CUDA"),
    *("CUDAOP_ARCHITECTURES", "CUDAARCHS", "TORCH_CUDA_ARCH_LIST", "PYTORCH_NVCC"),
    *("PYTHONPATH", "CONDA_PREFIX", "CudaOp_DIR"),
)


def _digest(*words: str) -> str:
    return hashlib.sha256(repr(words).encode()).hexdigest()[:12]


class Workshop:
    """An environment with the project's build requirements, which sees one torch at a time."""

    def __init__(self, project: Path, table: Table, tool: Path, downloads: Path, scratch: Path):
        self.project, self.table, self.tool = project, table, tool
        self.downloads, self.scratch = downloads, scratch
        self.logs = project / "build" / "matrix"
        self.logs.mkdir(parents=True, exist_ok=True)
        folder = (
            downloads / f"python-{_digest(sys.executable, sys.version, *table.build_requirements)}"
        )
        self.python = folder / "bin" / "python"
        # The build gets this CudaOp, and none of the packages that are installed beside it.
        (scratch / "python").mkdir()
        (scratch / "python" / "cudaop").symlink_to(Path(__file__).parents[1])
        self.environment = {
            **{name: value for name, value in os.environ.items() if name not in _OVERRULING},
            "PATH": os.pathsep.join(
                [str(self.python.parent), str(tool.parent), *os.get_exec_path()]
            ),
            "PYTHONPATH": str(scratch / "python"),
            "VIRTUAL_ENV": str(folder),
            "CudaOp_ROOT": str(tool.parents[1]),
            "CUDA_VISIBLE_DEVICES": "",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        }
        made_once(folder, "the build requirements", self._make_environment)
        needs = scratch / "needs.json"
        self.run("requirements", self.python, "-c", _ASK_BACKEND, project, needs)
        if more := json.loads(needs.read_text()):
            self._install("requirements", *more)

    def run(self, step: str, *command: object, variables: Mapping[str, str] | None = None) -> None:
        log = self.logs / f"{step}.log"
        with log.open("wb") as output, subprocess.Popen(
            [str(word) for word in command],
            cwd=self.scratch,
            env={**self.environment, **(variables or {})},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        ) as process:
            try:
                status = process.wait()
            except BaseException:
                process.terminate()
                raise
        if status != 0:
            lines = log.read_text(errors="replace").splitlines()
            errors = [line.strip() for line in lines if "error" in line.lower() and ":" in line]
            shown = (errors[:4] or lines[-4:]) + [f"the whole output is in {log}"]
            raise CompileError("\n    ".join(line[:300] for line in shown))

    def toolkit(self, cuda: str) -> str:
        options = _tool.options(python=self.python, libraries=self.table.cuda_libraries)
        return str(json.loads(_tool.run(["matrix-toolkit", *options, cuda]))["root"])

    def torch(self, version: str, cuda: str) -> tuple[Path, str]:
        """The folder of that torch, and the CUDA that it is for: the wanted one if it is on offer."""
        index = self.table.torch_index.replace("{cuda}", "cu" + cuda.replace(".", ""))
        wanted = f"torch=={version}" + ".*" * (version.count(".") == 1)
        options = ["--no-compile", *([f"--index-url={index}"] if index else [])]
        abi = str(sysconfig.get_config_var("SOABI"))
        folder = self.downloads / f"torch-{version}-{_digest(abi, index)}"
        made_once(
            folder,
            f"torch {version}",
            lambda: self._install(f"torch{version}", *options, "--target", folder, wanted),
        )
        return folder, runpy.run_path(str(folder / "torch" / "version.py"))["cuda"] or "none"

    def _install(self, step: str, *arguments: object) -> None:
        self.run(step, self.python, "-m", "pip", "install", *arguments)

    def _make_environment(self) -> None:
        self.run("requirements", sys.executable, "-m", "venv", self.python.parents[1])
        self._install("requirements", *_OWN_TOOLS, *self.table.build_requirements)
