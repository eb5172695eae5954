"""Having the tool build a package, or judge one. Every command that makes wheels does so here."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.utils import parse_wheel_filename

from .._commands.pip import PipError
from .._commands.programs import say
from .._errors import BY_EXIT_STATUS, Error, IncompatibleError, InputError
from . import sources, wheels
from .requirements import Wanted


def name_of(wheel: Path) -> str:
    return parse_wheel_filename(wheel.name)[0]


class Builder:
    def __init__(self, order: dict[str, Any], scratch: Path) -> None:
        self.order, self.scratch = order, scratch
        ours = (scratch, order.get("target"), Path(order["downloads"]).parent)
        self.own_folders = {Path(it).resolve() for it in ours if it}
        """They may lie within a package's folder, but are no part of it."""

    def ask(self, step: str, **question: object) -> Any:
        """The tool shows its progress on our own streams, so it answers in a file."""
        file = self.scratch / "question.json"
        file.write_text(json.dumps(question))
        command = [self.order["tool"], "install-step", f"--step={step}", *self.order["options"]]
        with subprocess.Popen([*command, file]) as tool:
            try:
                status = tool.wait()
            except BaseException:
                tool.terminate()
                tool.wait()
                raise
        answer = json.loads(file.read_bytes())
        if "cause" in answer:
            raise BY_EXIT_STATUS.get(answer["status"], Error)(answer["cause"], answer["fix"])
        if status != 0:
            raise Error(f"cudaop install-step ended with status {status}")
        return answer

    def misfit(self, name: str, libraries: list[str], state: str) -> str:
        """Why those of a built, published or installed package do not fit; empty if they do."""
        if not libraries:
            return ""
        return str(self.ask("check", name=name, libraries=libraries, state=state)["misfit"])

    def misfit_of_wheel(self, wheel: Path, state: str = "published") -> str:
        folder = self.scratch / "unzipped"
        try:
            with zipfile.ZipFile(wheel) as archive:
                names = [
                    name
                    for name in archive.namelist()
                    if ".so" in os.path.basename(name) or name.endswith(wheels.MANIFEST)
                ]
                libraries = [archive.extract(it, folder) for it in names]
                return self.misfit(name_of(wheel), libraries, state)
        except zipfile.BadZipFile:
            raise InputError(f"{wheel.name} is damaged", "download it again") from None
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def sources_in_place_of(self, wheel: Path, misfit: str, wanted: Wanted) -> tuple[Wanted, Path]:
        """For a published wheel that does not fit: that very release, and its unpacked sources."""
        if not wanted.is_named:
            raise IncompatibleError(
                f"{wheel.name} does not fit: {misfit}", "name the package's sources in place of it"
            )
        name, version = parse_wheel_filename(wheel.name)[:2]
        say(f"{wheel.name} is not taken: {misfit}")
        same = replace(wanted, name=name, versions=SpecifierSet(f"=={version.public}"))
        try:
            return same, sources.download(same, self.scratch, [f"--no-binary={name}"])
        except PipError:
            raise IncompatibleError(
                f"{wheel.name} does not fit, and the index has no sources of it: {misfit}",
                "name its repository in place of it, as in: cudaop install git+URL",
            ) from None

    def place(self, wanted: Wanted, source: Path, work: Path) -> Path:
        """Returns the folder to build in."""
        if not wanted.folder:
            return sources.move_download(source, work)
        return source if wanted.editable else sources.clean_copy(source, work, self.own_folders)

    def build(
        self, wanted: Wanted, source: Path, work: Path, for_other_machines: bool = False
    ) -> dict[str, Any]:
        """The answer's `tree` is the checked wheel, unpacked, with the libraries that it needs."""
        built: dict[str, Any] = self.ask(
            "build",
            label=str(wanted),
            source=str(source),
            shown_source=str(wanted.folder or wanted.name),
            work=str(work),
            editable=wanted.editable,
            settings=self.order["settings"],
            for_other_machines=for_other_machines,
        )
        wheels.vendor(built["vendoring"])
        return built
