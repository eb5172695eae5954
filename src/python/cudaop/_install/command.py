"""The start of `cudaop install`."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Any

from .._commands.pip import make_importable


def install(order: dict[str, Any]) -> None:
    make_importable("build")  # It brings `packaging`, which the modules below import.
    from .destination import refuse_managed_environment
    from .installation import Installation
    from .requirements import Requirements

    requirements = Requirements()
    for text in order["requirements"]:
        requirements.add(text)
    for text in order["editables"]:
        requirements.add(text, editable=True)
    for file in order["files"]:
        requirements.read(Path(file))
    os.environ.update(requirements.pip_variables)

    with tempfile.TemporaryDirectory(prefix="cudaop-", dir=order["temporary"]) as scratch:
        if not order["target"]:
            refuse_managed_environment(Path(scratch))
        installation = Installation(order, requirements, Path(scratch))
        for wanted in requirements.wanted:
            installation.add(wanted)
        installation.finish()
