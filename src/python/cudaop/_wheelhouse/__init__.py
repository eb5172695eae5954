"""Wheelhouses: folders of static files that hold wheels. docs/reference/formats.md has their layout."""

import os
from pathlib import Path

CATALOGUE = "cudaop-catalogue"
"""The folder with the list of all wheels. That list is itself a wheel of this name, so that pip
can download it."""


def is_wheelhouse(folder: Path) -> bool:
    return os.path.isdir(folder / CATALOGUE)
