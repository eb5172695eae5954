"""The start of `cudaop matrix`."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Any

from .._commands.pip import make_importable
from .._errors import CompileError, InputError
from .table import read_table


def build_matrix(order: dict[str, Any]) -> None:
    given = order["project"]
    table = read_table(Path(given) if os.path.isdir(given) else None, order["given"])
    make_importable("build")  # It brings `packaging`, which the modules below import.
    from .._install.requirements import parse
    from .._wheelhouse.folder import WheelhouseFolder
    from .cells import Cells
    from .workshop import Workshop

    package = os.path.abspath(given) if os.path.isdir(given) else given
    if not parse(package):
        raise InputError(f"{given} is not for this machine", "take away its marker")
    wheelhouse = WheelhouseFolder(order["output"])
    failures: dict[str, str] = {}
    successes = 0
    with tempfile.TemporaryDirectory(prefix="cudaop-") as scratch:
        for python in table.python or [""]:
            folder = Path(tempfile.mkdtemp(dir=scratch))
            cells = Cells(Workshop(package, table, python, order, folder), wheelhouse)
            cells.attempt_all()
            failures.update(cells.failures)
            successes += len(cells.done)
            serves_every_python = not cells.failures and cells.finish()
            if serves_every_python:
                break
    if failures:
        lost = ", so there is no wheel" if cells.joined.ops or not successes else ""
        raise CompileError(
            f"{len(failures)} of {len(failures) + successes} builds failed{lost}"
            + "".join(f"\n  {label}: {text}" for label, text in failures.items()),
            "mend them or take them out of the matrix; the same command then reuses what was compiled",
        )
