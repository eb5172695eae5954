"""The starts of `cudaop install` and `cudaop wheel`."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._commands.pip import make_importable

if TYPE_CHECKING:
    from .requirements import Requirements


def _requirements_of(order: dict[str, Any]) -> Requirements:
    make_importable("build")  # It brings `packaging`, which the other modules import.
    from .requirements import Requirements

    requirements = Requirements()
    for text in order["requirements"]:
        requirements.add(text)
    for text in order["editables"]:
        requirements.add(text, editable=True)
    for file in order["files"]:
        requirements.read(Path(file))
    os.environ.update(requirements.pip_variables)
    return requirements


def install(order: dict[str, Any]) -> None:
    requirements = _requirements_of(order)
    from .destination import refuse_managed_environment
    from .installation import Installation

    with tempfile.TemporaryDirectory(prefix="cudaop-", dir=order["temporary"]) as scratch:
        if not order["target"]:
            refuse_managed_environment(Path(scratch))
        installation = Installation(order, requirements, Path(scratch))
        for wanted in requirements.wanted:
            installation.add(wanted)
        installation.finish()


def wheel(order: dict[str, Any]) -> None:
    requirements = _requirements_of(order)
    from .._wheelhouse.filling import Filling

    with tempfile.TemporaryDirectory(prefix="cudaop-", dir=order["temporary"]) as scratch:
        filling = Filling(order, requirements, Path(scratch))
        for wanted in requirements.wanted:
            filling.add(wanted)
