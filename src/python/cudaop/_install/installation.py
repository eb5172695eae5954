"""One `cudaop install`: gets a fitting wheel of everything, and only then installs."""

from __future__ import annotations

import importlib.metadata
import shutil
import threading
from pathlib import Path
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename

from .._commands.pip import PipError, unavailable_in
from .._commands.programs import say
from .._errors import InputError
from .._wheelhouse.taking import Wheelhouses
from . import destination, sources, wheels
from .builder import Builder, name_of
from .installed import address_of, describe, summaries, version_of
from .layer import keep_torch, torch_is_missing
from .requirements import Requirements, Wanted, parse


class Installation:
    def __init__(self, order: dict[str, Any], requirements: Requirements, scratch: Path) -> None:
        self.order, self.scratch = order, scratch
        threading.Thread(target=summaries, daemon=True).start()  # While pip is at work.
        self.builder = Builder(order, scratch)
        self.wheelhouses = Wheelhouses(order["wheelhouses"], self.builder, requirements.constraints)
        self.constraints = [f"--constraint={file}" for file in requirements.constraints]
        self.ready: dict[str, Path] = {}
        """The wheels to install, by their packages' names."""
        self.for_resolver: list[str] = []
        self.checked: dict[str, Path] = {}
        """Published wheels that fit, by name and version."""

    def _wheel_of_sources(self, wanted: Wanted, source: Path) -> Path:
        origin = sources.origin_of(wanted, source)
        if not wanted.is_named and (taken := self.wheelhouses.take_for_sources(wanted, source)):
            return wheels.note_origin(taken, origin)
        with sources.work_folder(wanted, self.scratch) as work:
            built = self.builder.build(wanted, self.builder.place(wanted, source, work), work)
            wheel = Path(built["wheel"])
            if built["vendoring"]["run_paths"]:
                wheel = wheels.pack(Path(built["tree"]), work)
            return wheels.note_origin(Path(shutil.copy(wheel, self.scratch)), origin)

    def _keep(self, wheel: Path, wanted: Wanted) -> None:
        if wanted.name not in ("", name_of(wheel)):
            raise InputError(f"{wanted} is {name_of(wheel)}, not {wanted.name}", "correct the name")
        if name_of(wheel) in self.ready:
            raise InputError(f"{name_of(wheel)} is asked for twice", "name it once")
        self.ready[name_of(wheel)] = wheel
        self.for_resolver.append(f"{name_of(wheel)}{wanted.extras} @ {wheel.as_uri()}")

    def _build_in_place_of(self, wheel: Path, misfit: str, wanted: Wanted) -> None:
        same, source = self.builder.sources_in_place_of(wheel, misfit, wanted)
        self._keep(self._wheel_of_sources(same, source), wanted)

    def _take_from_wheelhouse(self, wanted: Wanted) -> bool:
        taken = self.wheelhouses.take(wanted)
        if taken:
            self._keep(taken, wanted)
        return bool(taken)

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
        misfit = self.builder.misfit(wanted.name, package["libraries"], "installed")
        say(
            f"{wanted.name} {version} is installed" + (f", but {misfit}" if misfit else " and fits")
        )
        return not misfit

    def add(self, wanted: Wanted) -> None:
        as_given = f"{wanted.name}{wanted.extras}{wanted.versions}"
        if wanted.is_named and self._is_there_already(wanted):
            return self.for_resolver.append(as_given)
        if wanted.is_named and self._take_from_wheelhouse(wanted):
            return None
        found = wanted.folder or sources.download(wanted, self.scratch, self.constraints)
        if found.is_dir():
            return self._keep(self._wheel_of_sources(wanted, found), wanted)
        if misfit := self.builder.misfit_of_wheel(found):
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
                if not self._take_from_wheelhouse(lacking):
                    options = [*self.constraints, f"--no-binary={lacking.name}"]
                    source = sources.download(lacking, self.scratch, options)
                    self._keep(self._wheel_of_sources(lacking, source), lacking)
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
                if misfit := self.builder.misfit_of_wheel(wheel):
                    name, version = parse_wheel_filename(wheel.name)[:2]
                    same = Wanted(name, SpecifierSet(f"=={version.public}"))
                    if not self._take_from_wheelhouse(same):
                        self._build_in_place_of(wheel, misfit, same)
                    return None
                [pin] = [it for it in new if it.startswith(f"{name_of(wheel)}==")]
                self.checked[pin] = wheel
        return [self.checked[pin] for pin in pins]

    def _lacks_nothing(self) -> bool:
        """Whether the environment plainly has all that one wheel needs, which saves a run of pip."""
        if len(self.ready) != 1 or len(self.for_resolver) != 1 or self.constraints:
            return False
        [(name, wheel)] = self.ready.items()
        has_extras = self.for_resolver[0].startswith(f"{name}[")
        return not has_extras and destination.has_all_for(wheel)

    def finish(self) -> None:
        is_complete = self.order["no_deps"] or self._lacks_nothing()
        dependencies: list[Path] | None = [] if is_complete else None
        while dependencies is None and self.for_resolver:
            dependencies = self._try_dependencies()
        if everything := [*self.ready.values(), *(dependencies or [])]:
            names = ["{} {}".format(*parse_wheel_filename(wheel.name)) for wheel in everything]
            broken = [] if self.order["target"] else destination.broken_by(everything)
            destination.install_wheels(everything, self.order["target"], self.scratch)
            say("installed " + ", ".join(names))
            for line in broken:
                say(f"warning: {line}")
