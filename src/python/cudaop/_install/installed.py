"""The packages of this environment, as their metadata has them. None is imported."""

from __future__ import annotations

import functools
import importlib.metadata
import json
import os
import re
import sys
from pathlib import Path
from typing import Any, Iterator, NamedTuple
from urllib.parse import unquote, urlsplit

_LIBRARY = re.compile(r"\.so(\.\d+)*$")


def installed(name: str | None = None) -> list[importlib.metadata.Distribution]:
    """Without those that CudaOp has downloaded for its own use."""
    path = [it for it in sys.path if os.path.dirname(it) != os.environ["_CUDAOP_DOWNLOADS"]]
    return list(importlib.metadata.distributions(path=path, name=name))


class Summary(NamedTuple):
    name: str
    version: str
    requires: tuple[str, ...]


def summary_of(package: importlib.metadata.Distribution) -> Summary:
    metadata = package.metadata
    needs = tuple(metadata.get_all("Requires-Dist") or [])
    if not needs and package.read_text("requires.txt"):
        needs = tuple(package.requires or [])
    return Summary(metadata["Name"] or "", metadata["Version"] or "", needs)


@functools.lru_cache(maxsize=None)
def summaries() -> list[Summary]:
    """Of all that is installed. Reading them takes a moment."""
    return [summary_of(package) for package in installed()]


def version_of(name: str) -> str | None:
    return next((package.version for package in installed(name)), None)


def is_environment(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg") or os.path.isdir(folder / "conda-meta")


def libraries_in_project(project: Path) -> Iterator[Path]:
    """Where an editable install has its extensions."""
    for parent, folders, files in os.walk(project):
        folders[:] = [
            name
            for name in folders
            if name != "build" and name[0] != "." and not is_environment(Path(parent, name))
        ]
        yield from (Path(parent, name) for name in files if _LIBRARY.search(name))


def address_of(origin: dict[str, Any]) -> str:
    """The URL that pip takes for the contents of a direct_url.json."""
    url = str(origin.get("url", ""))
    if "vcs_info" in origin:
        url = f"{origin['vcs_info']['vcs']}+{url}@{origin['vcs_info']['commit_id']}"
    return url + (f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else "")


def describe(package: importlib.metadata.Distribution) -> dict[str, Any]:
    """`rebuild` is what `cudaop install` takes to build the same again, if that is known."""
    name, version = package.metadata["Name"], package.version
    libraries = [package.locate_file(it) for it in package.files or [] if _LIBRARY.search(it.name)]
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    path = unquote(urlsplit(origin.get("url", "")).path)
    if origin.get("dir_info", {}).get("editable"):
        rebuild = ["-e", path]
        libraries += libraries_in_project(Path(path))
    elif "dir_info" in origin:
        rebuild = [path]
    elif path.endswith(".whl"):
        rebuild = []  # A package of that name on the index may be somebody else's.
    elif origin:
        rebuild = [address_of(origin)]
    else:
        rebuild = [f"{name}=={version.split('+')[0]}"]
    return {
        "name": name,
        "version": version,
        "libraries": [str(library) for library in libraries],
        "rebuild": rebuild,
    }


def list_packages(_order: dict[str, Any]) -> list[dict[str, Any]]:
    """Of two with one name, the one that an import would find."""
    first: dict[str, importlib.metadata.Distribution] = {}
    for package in installed():
        if package.read_text("METADATA") or package.read_text("PKG-INFO"):
            first.setdefault(re.sub(r"[-_.]+", "-", package.metadata["Name"]).lower(), package)
    return [describe(package) for _, package in sorted(first.items())]
