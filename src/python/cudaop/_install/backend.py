"""One try at building a wheel, in the environment that the tool has set up."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import warnings
from pathlib import Path
from typing import Any, Mapping, Sequence

from .._commands.pip import make_importable
from .._commands.programs import run
from .._errors import InputError


def _undo_earlier_tries(source: Path, listing: Path) -> None:
    """Ninja would keep their objects, whatever a mend has changed since."""
    paths = [str(path) for path in source.rglob("*")]
    if not listing.exists():
        listing.write_text(json.dumps(paths))
    for path in sorted({*paths} - {*json.loads(listing.read_text())}, reverse=True):
        (os.rmdir if os.path.isdir(path) and not os.path.islink(path) else os.unlink)(path)


def build_wheel(order: dict[str, Any]) -> dict[str, Any]:
    """`files` are those of the wheel, which is unpacked in `tree`. There are none if it failed."""
    make_importable("build")
    import build

    from .installed import libraries_in_project
    from .layer import Layer
    from .wheels import unpack

    warnings.simplefilter("ignore")  # Those of the backend are for the package's author.
    work, source = Path(order["work"]), Path(order["source"])
    kind: Any = "editable" if order["editable"] else "wheel"
    if not order["editable"]:
        _undo_earlier_tries(source, work / "sources.json")
    layer = Layer(work / "layer")
    for name in ("dist", "tmp"):
        shutil.rmtree(work / name, ignore_errors=True)
        (work / name).mkdir()
    variables = {**layer.variables(), "PYTHONUNBUFFERED": "1", "TMPDIR": str(work / "tmp")}

    with open(order["log"], "wb") as log:

        def run_backend(
            cmd: Sequence[str],
            cwd: str | None = None,
            extra_environ: Mapping[str, str] | None = None,
        ) -> None:
            if status := run(cmd, {**variables, **(extra_environ or {})}, cwd, log)[0]:
                raise subprocess.CalledProcessError(status, cmd)

        try:
            builder = build.ProjectBuilder(source, str(layer.python), run_backend)
            layer.provide(builder.build_system_requires)
            layer.provide(order["requirements"])
            layer.provide(builder.get_requires_for_build(kind, order["settings"]))
            wheel = Path(builder.build(kind, work / "dist", order["settings"]))
        except build.BuildException as error:
            raise InputError(f"the package cannot be built: {error}", "correct that") from None
        except build.BuildBackendException as error:
            if not isinstance(error.exception, subprocess.CalledProcessError):
                log.write(os.fsencode(f"error: {error}\n"))
            return {"files": []}
    tree = unpack(wheel, work / "dist")
    files = [file for file in tree.rglob("*") if file.is_file()]
    if order["editable"]:
        started = (work / "layer" / "pyvenv.cfg").stat().st_ctime
        files += [it for it in libraries_in_project(source) if it.lstat().st_ctime >= started]
    return {"wheel": str(wheel), "tree": str(tree), "files": [str(file) for file in files]}
