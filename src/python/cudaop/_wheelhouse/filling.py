"""One `cudaop wheel`: as `cudaop install` up to the checked wheel, which goes into a wheelhouse."""

from __future__ import annotations

import datetime
import json
import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from .._commands.programs import say
from .._errors import InputError
from .._install import sources, wheels
from .._install.builder import Builder
from .._install.requirements import Requirements, Wanted
from .contents import Watch, digest_around, digest_of_sources
from .folder import WheelhouseFolder
from .label import label
from .mentions import with_mentioned
from .record import Record, settings_of
from .trial import try_to_import


def _origin_of(wanted: Wanted, source: Path) -> str:
    """Without any path of this machine."""
    if wanted.is_named:
        return "the package index"
    if wanted.folder or wanted.url.startswith(("file:", "git+file:")):
        return f"the local {Path(str(wanted)).name}"
    origin = sources.origin_of(wanted, source) or {}
    commit = origin.get("vcs_info", {}).get("commit_id")
    return str(origin["url"]).partition("?")[0] + (f" at {commit[:12]}" if commit else "")


class Filling:
    def __init__(self, order: dict[str, Any], requirements: Requirements, scratch: Path) -> None:
        self.order, self.scratch = order, scratch
        self.builder = Builder(order, scratch)
        self.wheelhouse = WheelhouseFolder(order["output"])
        self.constraints = [f"--constraint={file}" for file in requirements.constraints]

    def add(self, wanted: Wanted) -> None:
        if wanted.name == "torch":
            return say("torch is left out; the wheels are for the one that is installed")
        wanted = replace(wanted, editable=False)
        found = wanted.folder or sources.download(wanted, self.scratch, self.constraints)
        if found.is_dir():
            return self._build(wanted, found)
        if misfit := self.builder.misfit_of_wheel(found):
            return self._build(*self.builder.sources_in_place_of(found, misfit, wanted))
        tree = wheels.unpack(found, self.scratch)
        libraries = [str(file) for file in tree.rglob("*.so*")]
        facts = self.builder.ask("describe", libraries=libraries)["facts"]
        return self._deliver(wanted, tree, self._record(tree, facts, _origin_of(wanted, found)))

    def _build(self, wanted: Wanted, found: Path) -> None:
        origin = _origin_of(wanted, found)
        with sources.work_folder(wanted, self.scratch) as work:
            source = self.builder.place(wanted, found, work)
            top = source if wanted.folder else work / "sources"
            digest = digest_of_sources(top, source, self.builder.own_folders)
            watch = Watch(top, work)
            if not watch.can_tell and not wanted.is_named:
                say(
                    "warning: TMPDIR keeps no times of access, so it cannot be told what the build "
                    "reads; the wheel will be taken only by its name"
                )
            built = self.builder.build(wanted, source, work, for_other_machines=True)
            tree = Path(built["tree"])
            ways = with_mentioned(wanted.folder, watch.used()) if wanted.folder else watch.used()
            record = replace(
                self._record(tree, built["facts"], origin),
                sources=digest if watch.can_tell else "unknown",
                around={way: digest_around(wanted.folder or top, way) for way in ways},
            )
            self._deliver(wanted, tree, record, built["driver_stub"])

    def _record(self, tree: Path, facts: dict[str, Any], origin: str) -> Record:
        return Record(
            variant="-".join(facts["variant"]) or "any",
            facts=facts,
            origin=origin,
            date=datetime.date.today().isoformat(),
            settings=settings_of(self.order["settings"]),
            requires_python=wheels.metadata_of(tree).metadata.get_all("Requires-Python", [""])[0],
        )

    def _deliver(self, wanted: Wanted, tree: Path, record: Record, driver_stub: str = "") -> None:
        name = canonicalize_name(wheels.metadata_of(tree).metadata["Name"])
        if wanted.name not in ("", name):
            raise InputError(f"{wanted} is {name}, not {wanted.name}", "correct the name")
        # `cudaop matrix` joins the builds of packaged ops into one wheel for all of them.
        if not (self.order["unlisted"] and wheels.holds_packaged_ops(tree)):
            label(tree, record.facts, was_built_here=bool(record.sources))
        if self.order["imports"]:
            try_to_import(tree, bool(record.facts["torch"]), driver_stub, self.scratch)
        if not self.order["unlisted"]:
            return print(self.wheelhouse.add(tree, record, self.scratch))
        shutil.copytree(tree, self.wheelhouse.folder / "tree")
        (self.wheelhouse.folder / "record.json").write_text(json.dumps(asdict(record)))
        return None
