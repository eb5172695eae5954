"""The environments and toolkits of a matrix, and its runs of `cudaop wheel`."""

from __future__ import annotations

import contextlib
import hashlib
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Iterator

from .._commands.pip import ELSEWHERE, pip
from .._commands.programs import made_once, run
from .._errors import CompileError, InputError, ToolchainError
from .table import Table

# Each of these would overrule the table, or lead a build to another toolchain.
_OVERRULING = (
    *("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDACXX", "CUDAToolkit_ROOT", "CUDATOOLKIT_ROOT"),
    *("CUDAOP_CUDA_ROOT", "CUDAOP_NVCC", "CUDAOP_PYTHON", "CUDAOP_DISABLE_CUDA", "DISABLE_CUDA"),
    *("CUDAOP_ARCHITECTURES", "CUDAARCHS", "TORCH_CUDA_ARCH_LIST", "PYTORCH_NVCC"),
    *("PYTHONPATH", "CONDA_PREFIX", "VIRTUAL_ENV", "CudaOp_DIR"),
)
_LIBRARIES = ("cublas", "cufft", "curand", "cusolver", "cusparse", "npp", "nvjpeg", "nvrtc")


class Workshop:
    """For one release of Python. An empty one stands for this interpreter."""

    def __init__(
        self, package: str, table: Table, python_release: str, order: dict[str, Any], scratch: Path
    ) -> None:
        self.package, self.table, self.python_release = package, table, python_release
        self.tool, self.downloads = Path(order["tool"]), Path(order["downloads"])
        self.imports = not order["no_import"]
        self.scratch = scratch

    def _run_tool(self, *arguments: object, **variables: str) -> None:
        """It shows the tool's progress, and raises its error."""
        environment = {
            **{name: value for name, value in os.environ.items() if name not in _OVERRULING},
            "PATH": os.pathsep.join([str(self.tool.parent), *os.get_exec_path()]),
            "CudaOp_ROOT": str(self.tool.parents[1]),
            "CUDA_VISIBLE_DEVICES": "",
            **variables,
        }
        error: list[str] = []
        with subprocess.Popen(
            [self.tool, *map(str, arguments)],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            errors="replace",
        ) as process:
            try:
                for line in process.stderr or []:
                    if error or line.startswith("error: "):
                        error.append(line)
                    else:
                        print(line, end="", file=sys.stderr, flush=True)
            except BaseException:
                process.terminate()
                process.wait()
                raise
        if process.returncode != 0:
            cause = "".join(error)[len("error: ") :].strip()
            raise CompileError(cause or f"cudaop ended with status {process.returncode}")

    def _fetch(self, *names: str) -> Path:
        """Returns the folder of the first."""
        self._run_tool("fetch", f"--python={sys.executable}", "--framework=none", *names)
        return self.downloads / names[0]

    def _base_python(self) -> Path:
        if self.python_release in ("", "{}.{}".format(*sys.version_info)):
            return Path(sys.executable).resolve()
        return self._fetch(f"python-{self.python_release}") / "bin" / "python3"

    def environment(self, torch: str, cuda: str) -> tuple[Path, str]:
        """An interpreter that has only that torch, if any, and NumPy. Also the CUDA that this torch
        is for, which is the wanted one if that is on offer."""
        base = self._base_python()
        if "{cuda}" in self.table.torch_index and not cuda:
            raise InputError("torch-index has {cuda}, but the matrix names no CUDA", "add cuda")
        index = self.table.torch_index.replace("{cuda}", "cu" + cuda.replace(".", "")) * bool(torch)
        what = f"torch {torch}" if torch else "NumPy"
        # A virtual environment serves only in the place where it was made.
        digest = hashlib.sha256(os.fsencode(f"{base} {self.downloads} {index}")).hexdigest()[:12]
        folder = self.downloads / f"environment-{what.lower().replace(' ', '-')}-{digest}"
        python = folder / "bin" / "python"

        def install(*arguments: str) -> None:
            options = ["--python", str(python), "install", "--no-compile", "--only-binary=:all:"]
            pip(f"download {what}", *options, *arguments, variables={**ELSEWHERE, "PYTHONPATH": ""})

        def make() -> None:
            status, output = run([base, "-m", "venv", "--without-pip", folder])
            if status != 0:
                raise ToolchainError(f"{base} cannot make a virtual environment: {output.strip()}")
            install("pip", "numpy")
            if torch:
                release = f"torch=={torch}" + ".*" * (torch.count(".") == 1)
                install(release, *[f"--index-url={index}"] * bool(index))

        made_once(folder, what, make)
        versions = next(folder.glob("lib/*/site-packages/torch/version.py"), None)
        return python, (runpy.run_path(str(versions))["cuda"] or "") if versions else ""

    @contextlib.contextmanager
    def build(self, python: Path, cuda: str) -> Iterator[Path]:
        """Gives a folder with the checked wheel in `tree`, and its record."""
        table = self.table
        libraries = [f"{name}-for-{cuda}" for name in _LIBRARIES if table.cuda_libraries]
        if table.glibc:
            self._fetch("g++")
        toolkit = self._fetch(f"cuda-{cuda}", *libraries)
        options = [f"--python={python}", f"--cuda-root={toolkit}"]
        options += [f"--glibc={table.glibc}"] * bool(table.glibc) + ["--import"] * self.imports
        variables = {}
        if table.requires_cudaop:
            # As a hint, one list serves toolkits that know different architectures.
            variables = dict.fromkeys(("CUDAARCHS", "TORCH_CUDA_ARCH_LIST"), table.architectures)
        elif table.architectures:
            options.append(f"--arch={table.architectures}")
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            options += ["--unlisted", f"--output={folder}"]
            self._run_tool("wheel", *options, "--", self.package, **variables)
            yield Path(folder)
