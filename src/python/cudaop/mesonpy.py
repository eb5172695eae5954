"""The build backend `cudaop.mesonpy`: meson-python, given CudaOp's native file."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any, Callable, Mapping

import mesonpy

from . import _tool

get_requires_for_build_wheel = mesonpy.get_requires_for_build_wheel
get_requires_for_build_sdist = mesonpy.get_requires_for_build_sdist
get_requires_for_build_editable = mesonpy.get_requires_for_build_editable


def _with_native_file(settings: Mapping[str, Any] | None, folder: Path) -> dict[str, Any]:
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / "cudaop.ini"
    file.write_bytes(_tool.run(["probe", "--format=meson", *_tool.about_this_process()]))
    given = dict(settings or {})
    # A native file of the user's comes later, and so wins.
    return {**given, "setup-args": [f"--native-file={file}", *_tool.words(given.get("setup-args"))]}


def _build(hook: Callable[..., str], output: str, settings: Mapping[str, Any] | None) -> str:
    # Meson reads the file again whenever a build folder is used again.
    if kept := (settings or {}).get("build-dir") or (settings or {}).get("builddir"):
        return hook(output, _with_native_file(settings, Path(kept).resolve()))
    with tempfile.TemporaryDirectory(prefix="cudaop-") as folder:
        return hook(output, _with_native_file(settings, Path(folder)))


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    return _build(mesonpy.build_wheel, wheel_directory, config_settings)


def build_sdist(sdist_directory: str, config_settings: Mapping[str, Any] | None = None) -> str:
    return _build(mesonpy.build_sdist, sdist_directory, config_settings)


def build_editable(
    wheel_directory: str,
    config_settings: Mapping[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    # Meson reads the file again whenever an import rebuilds the package.
    settings = _with_native_file(config_settings, Path("build").resolve())
    return str(mesonpy.build_editable(wheel_directory, settings))
