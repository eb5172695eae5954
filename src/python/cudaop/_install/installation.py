"""One `cudaop install`: gets a fitting wheel of everything, and only then installs."""

from __future__ import annotations

import importlib.metadata
import json
import os
import shutil
import subprocess
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename

from .._commands.pip import PipError, unavailable_in
from .._commands.programs import say
from .._errors import BY_EXIT_STATUS, Error, IncompatibleError, InputError
from . import destination, sources, wheels
from .installed import address_of, describe, version_of
from .layer import keep_torch, torch_is_missing
from .requirements import Requirements, Wanted, parse


def _name_of(wheel: Path) -> str:
    return parse_wheel_filename(wheel.name)[0]


class Installation:
    def __init__(self, order: dict[str, Any], requirements: Requirements, scratch: Path) -> None:
        self.order, self.scratch = order, scratch
        self.constraints = [f"--constraint={file}" for file in requirements.constraints]
        self.ready: dict[str, Path] = {}
        """The wheels to install, by their packages' names."""
        self.for_resolver: list[str] = []
        self.checked: dict[str, Path] = {}
        """Published wheels that fit, by name and version."""

    def _ask_tool(self, command: str, question: dict[str, Any]) -> Any:
        """The tool shows its progress on our own streams, so it answers in a file."""
        file = self.scratch / "question.json"
        file.write_text(json.dumps(question))
        with subprocess.Popen([self.order["tool"], command, *self.order["options"], file]) as tool:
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
            raise Error(f"cudaop {command} ended with status {status}")
        return answer

    def _misfit(self, name: str, libraries: list[str], installed: bool = False) -> str:
        """Why those of a published or an installed package do not fit; empty if they do."""
        question = {"name": name, "libraries": libraries, "installed": installed}
        return str(self._ask_tool("install-check", question)["misfit"]) if libraries else ""

    def _misfit_of_wheel(self, wheel: Path) -> str:
        folder = self.scratch / "unzipped"
        try:
            with zipfile.ZipFile(wheel) as archive:
                names = [name for name in archive.namelist() if ".so" in os.path.basename(name)]
                return self._misfit(_name_of(wheel), [archive.extract(it, folder) for it in names])
        except zipfile.BadZipFile:
            raise InputError(f"{wheel.name} is damaged", "download it again") from None
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _build(self, wanted: Wanted, source: Path) -> Path:
        origin = sources.origin_of(wanted, source)
        with sources.work_folder(wanted, self.scratch) as work:
            if not wanted.folder:
                source = sources.move_download(source, work)
            elif not wanted.editable:
                ours = (self.scratch, self.order["target"], Path(self.order["downloads"]).parent)
                source = sources.clean_copy(source, work, {Path(it).resolve() for it in ours if it})
            question = {
                "label": str(wanted),
                "source": str(source),
                "shown_source": str(wanted.folder or wanted.name),
                "work": str(work),
                "editable": wanted.editable,
                "settings": self.order["settings"],
            }
            built = self._ask_tool("install-build", question)
            wheels.vendor(built["vendoring"])
            wheel = Path(built["wheel"])
            if built["vendoring"]["run_paths"]:
                wheel = wheels.pack(Path(built["tree"]), work)
            return wheels.note_origin(Path(shutil.copy(wheel, self.scratch)), origin)

    def _keep(self, wheel: Path, wanted: Wanted) -> None:
        if wanted.name not in ("", _name_of(wheel)):
            raise InputError(
                f"{wanted} is {_name_of(wheel)}, not {wanted.name}", "correct the name"
            )
        if _name_of(wheel) in self.ready:
            raise InputError(f"{_name_of(wheel)} is asked for twice", "name it once")
        self.ready[_name_of(wheel)] = wheel
        self.for_resolver.append(f"{_name_of(wheel)}{wanted.extras} @ {wheel.as_uri()}")

    def _build_in_place_of(self, wheel: Path, misfit: str, wanted: Wanted) -> None:
        name, version = parse_wheel_filename(wheel.name)[:2]
        say(f"{wheel.name} is not taken: {misfit}")
        same = replace(wanted, name=name, versions=SpecifierSet(f"=={version.public}"))
        try:
            source = sources.download(same, self.scratch, [f"--no-binary={name}"])
        except PipError:
            raise IncompatibleError(
                f"{wheel.name} does not fit, and the index has no sources of it: {misfit}",
                "name its repository in place of it, as in: cudaop install git+URL",
            ) from None
        self._keep(self._build(same, source), wanted)

    def _is_there_already(self, wanted: Wanted) -> bool:
        version = version_of(wanted.name)
        fits = version is not None and wanted.versions.contains(version, prereleases=True)
        if wanted.name == "torch" and not fits:
            raise (
                torch_is_missing()
                if not version
                else InputError(
                    f"{wanted} is asked for, but cudaop install never replaces your torch {version}",
                    "install that torch with pip first, or drop the requirement",
                )
            )
        if wanted.name == "torch" or not fits or self.order["target"] or self.order["upgrade"]:
            return wanted.name == "torch"
        package = describe(importlib.metadata.distribution(wanted.name))
        misfit = self._misfit(wanted.name, package["libraries"], installed=True)
        say(
            f"{wanted.name} {version} is installed" + (f", but {misfit}" if misfit else " and fits")
        )
        return not misfit

    def add(self, wanted: Wanted) -> None:
        as_given = f"{wanted.name}{wanted.extras}{wanted.versions}"
        if wanted.is_named and self._is_there_already(wanted):
            return self.for_resolver.append(as_given)
        found = wanted.folder or sources.download(wanted, self.scratch, self.constraints)
        if found.is_dir():
            return self._keep(self._build(wanted, found), wanted)
        if misfit := self._misfit_of_wheel(found):
            if not wanted.is_named:
                raise IncompatibleError(
                    f"{found.name} does not fit: {misfit}",
                    "name the package's sources in place of it",
                )
            return self._build_in_place_of(found, misfit, wanted)
        if not wanted.is_named:
            return self._keep(wheels.note_origin(found, sources.origin_of(wanted, found)), wanted)
        only_this = self.order["no_deps"] or self.order["target"] or self.order["upgrade"]
        if only_this or wanted.hashes or version_of(wanted.name):
            return self._keep(found, wanted)
        # Another package may need an older version, so the resolver has the last word.
        self.checked["{}=={}".format(*parse_wheel_filename(found.name))] = found
        return self.for_resolver.append(as_given)

    def _resolve(self) -> list[dict[str, Any]] | None:
        """None if a dependency has no wheel, and was built instead."""
        options = [*self.constraints, *keep_torch(self.scratch)]
        try:
            return destination.resolve(self.for_resolver, options, self.scratch)
        except PipError as error:
            lacking = parse(unavailable_in(error) or "torch")
            if lacking and lacking.name != "torch" and lacking.name not in self.ready:
                options = [*self.constraints, f"--no-binary={lacking.name}"]
                source = sources.download(lacking, self.scratch, options)
                self._keep(self._build(lacking, source), lacking)
                return None
            if "torch===0" in error.output:
                raise torch_is_missing() from None
            raise InputError(
                error.cause, "add --no-deps to install it all the same; the build is cached"
            ) from None

    def _try_dependencies(self) -> list[Path] | None:
        """None if one had to be built, whose own dependencies are then still to be found."""
        report = self._resolve()
        if report is None:
            return None
        pins = []
        for item in report:
            name = canonicalize_name(item["metadata"]["name"])
            if name in self.ready:
                continue
            if not item["is_direct"]:
                pins.append(f"{name}=={item['metadata']['version']}")
                continue
            self.add(Wanted(name, url=address_of(item["download_info"])))
            return None
        if new := [pin for pin in pins if pin not in self.checked]:
            say("downloading " + ", ".join(new).replace("==", " "))
            for wheel in destination.download_wheels(new, self.scratch):
                if misfit := self._misfit_of_wheel(wheel):
                    self._build_in_place_of(wheel, misfit, Wanted())
                    return None
                [pin] = [it for it in new if it.startswith(f"{_name_of(wheel)}==")]
                self.checked[pin] = wheel
        return [self.checked[pin] for pin in pins]

    def finish(self) -> None:
        dependencies: list[Path] | None = [] if self.order["no_deps"] else None
        while dependencies is None and self.for_resolver:
            dependencies = self._try_dependencies()
        if everything := [*self.ready.values(), *(dependencies or [])]:
            names = ["{} {}".format(*parse_wheel_filename(wheel.name)) for wheel in everything]
            broken = [] if self.order["target"] else destination.broken_by(everything)
            destination.install_wheels(everything, self.order["target"], self.scratch)
            say("installed " + ", ".join(names))
            for line in broken:
                say(f"warning: {line}")
