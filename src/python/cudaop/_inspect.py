"""What the compiler made of an op or a kernel."""

from __future__ import annotations

import os
from typing import Any

from . import _open, _portable, _tool
from ._errors import InputError


class Inspection:
    """It prints as a table. `kernels` has a dict for each kernel and architecture, as in
    `cudaop inspect --format json`."""

    def __init__(self, files: list[str], threads: int) -> None:
        self.files, self._threads = files, threads
        answers = [
            _tool.ask("inspect", ["--kernels", f"--threads={threads}", "--", file])
            for file in files
        ]
        self.kernels: list[dict[str, Any]] = [
            one for answer in answers for one in answer["kernels"]
        ]

    def _listing(self, kind: str) -> str:
        return "".join(
            _tool.run(["inspect", f"--format={kind}", "--", file]).decode() for file in self.files
        )

    def __repr__(self) -> str:
        """The table of `cudaop inspect`."""
        options = ["inspect", "--kernels", f"--threads={self._threads}", "--"]
        return "".join(_tool.run([*options, file]).decode() for file in self.files).rstrip()

    def ptx(self) -> str:
        """The PTX that the file holds. From nvcc, that needs an architecture with `+PTX`."""
        return self._listing("ptx")

    def sass(self) -> str:
        """The machine code. It needs `nvdisasm` on PATH or in a toolkit."""
        return self._listing("sass")


def inspect(what: Any, *, threads: int = 0) -> Inspection:
    """The registers, spills and code of each kernel.

    Takes a file's path, or what `kernel`, `ops` or `load` returned. `threads` is a block's size.
    """
    if isinstance(what, (str, os.PathLike)):
        return Inspection([os.fspath(what)], threads)
    own = getattr(what, "__dict__", {})
    if answer := _portable.answers.get(id(what)):
        files = _open.files_of(answer)
    elif hasattr(type(what), "image"):
        files = [what.image]
    else:
        files = [own.get("_name") or own.get("__file__", "")]
    if not all(files):
        raise InputError(
            f"{what!r} comes from no file that CudaOp knows", "give the library's path"
        )
    return Inspection([*map(str, files)], threads)
