"""Taking the wheel that fits from the wheelhouses that the user has named."""

from __future__ import annotations

import functools
import json
import os
import platform
import re
import tempfile
import zipfile
from pathlib import Path
from urllib.parse import quote

from packaging.specifiers import SpecifierSet
from packaging.tags import Tag, sys_tags
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from .._commands.pip import ELSEWHERE, PipError, pip
from .._commands.programs import say
from .._errors import InputError
from .._install import sources
from .._install.builder import Builder
from .._install.requirements import Requirements, Wanted, without_password
from . import CATALOGUE
from .contents import digest_around, digest_of_sources
from .record import Record, record_from, settings_of

_SECONDS_TO_ANSWER = 5
_LARGEST_CATALOGUE = 256 << 20
_REASONS_SHOWN = 8
_WAY_AROUND = re.compile(r"(\.\./){0,3}[^/\0]+")


def _say(text: str) -> None:
    """What a server has sent must not steer the terminal."""
    say(re.sub(r"[^\n -~\xa0-\U0010ffff]", "?", text))


def _trouble_in(error: PipError) -> str:
    if "not a trusted or secure host" in error.output:
        return "pip does not trust plain HTTP; use HTTPS, or name the host in PIP_TRUSTED_HOST"
    found = re.search(
        r"Could not fetch URL \S+ (.*) - skipping|ERROR: (HTTP error.*)", error.output
    )
    return (
        (found[1] or found[2])[:300]
        if found
        else "it is not there, or is not the top folder of one"
    )


def _objection_of_python(record: Record, ours: set[Tag]) -> str:
    """What pip itself would have against it. `ours` are the tags that this Python takes."""
    tags = parse_wheel_filename(record.file)[3]
    if tags.isdisjoint(ours):
        tag = min(tags, key=str)
        if tag.platform in {it.platform for it in ours}:
            return f"it was built for another Python ({tag.interpreter})"
        return f"it is for {tag.platform}, but this is {platform.machine()} with " + " ".join(
            platform.libc_ver()
        )
    if not SpecifierSet(record.requires_python).contains(platform.python_version(), True):
        return f"it needs Python {record.requires_python}"
    return ""


class Wheelhouse:
    def __init__(self, given: str, scratch: Path) -> None:
        is_url = re.match(r"[a-z]+://", given)
        address = given if is_url else Path(os.path.abspath(given)).as_uri()
        self.url = re.sub(r"/(index\.html)?$", "", address).replace(" ", "%20")
        self.shown = without_password(given)
        self.scratch = scratch

    def _download_records(self) -> list[Record]:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        # The variable takes the place of the user's own links, and keeps a password out of `ps`.
        only_here = {"PIP_FIND_LINKS": f"{self.url}/{CATALOGUE}/index.html"}
        pip(
            f"read the wheelhouse {self.shown}",
            *("download", "-vv", "--no-index", "--no-deps", "--no-cache-dir", "--dest", folder),
            *("--only-binary=:all:", "--retries=0", f"--timeout={_SECONDS_TO_ANSWER}", CATALOGUE),
            variables={**ELSEWHERE, **only_here, "PIP_CONSTRAINT": os.devnull, "PIP_QUIET": "0"},
        )
        with zipfile.ZipFile(next(folder.iterdir())) as archive:
            [listing] = [it for it in archive.infolist() if it.filename.endswith("/records.json")]
            if listing.file_size > _LARGEST_CATALOGUE:
                raise InputError("its catalogue is larger than 256 MiB")
            return [record_from(stored) for stored in json.loads(archive.read(listing))]

    @functools.cached_property
    def records(self) -> list[Record] | None:
        """None if it cannot be read, which is said once."""
        try:
            return self._download_records()
        except PipError as error:
            if error.is_wrong_hash:
                raise
            trouble = _trouble_in(error)
        except InputError as error:
            trouble = error.cause
        except (TypeError, ValueError, RecursionError):
            trouble = "its catalogue is damaged"
        _say(f"warning: the wheelhouse {self.shown} cannot be read: {trouble}")
        return None

    def download(self, record: Record) -> Path:
        wanted = Wanted(url=f"{self.url}/{quote(record.path)}", hashes=(f"sha256:{record.sha256}",))
        return sources.download(wanted, self.scratch, ["--no-index", "--retries=1"])


class Wheelhouses:
    def __init__(self, given: list[str], builder: Builder, constraints: list[Path]) -> None:
        self.all = [Wheelhouse(one, builder.scratch) for one in given]
        self.builder = builder
        self.constraints = Requirements()
        for file in constraints if given else []:
            self.constraints.read(file)

    def take(self, wanted: Wanted) -> Path | None:
        """The newest release that is allowed and fits, for a requirement by name."""
        versions = wanted.versions
        for limit in self.constraints.wanted:
            versions &= limit.versions if limit.name == wanted.name else ""

        def objection(record: Record, allowed: list[Version]) -> str:
            if wanted.hashes and f"sha256:{record.sha256}" not in wanted.hashes:
                return "the requirement names other hashes"
            if record.version not in allowed:
                return f"{wanted.name}{versions} is asked for"
            return ""

        for wheelhouse in self.all:
            records = [it for it in wheelhouse.records or [] if it.name == wanted.name]
            allowed = list(versions.filter([it.version for it in records]))
            offers = [(it, objection(it, allowed)) for it in records]
            if wheel := self._take_best(wheelhouse, offers, wanted.name):
                return wheel
        return None

    def take_for_sources(self, wanted: Wanted, folder: Path) -> Path | None:
        """One that was built from exactly what this folder now holds."""
        if wanted.editable or not any(wheelhouse.records for wheelhouse in self.all):
            return None
        top = wanted.folder or sources.top_of_download(folder)
        digest = digest_of_sources(top, folder, self.builder.own_folders)

        def objection(record: Record) -> str:
            for way, known in record.around.items():
                if not _WAY_AROUND.fullmatch(way) or digest_around(top, way) != known:
                    return f"its build has used {way}, which has changed"
            return ""

        for wheelhouse in self.all:
            offers = [
                (it, objection(it)) for it in wheelhouse.records or [] if it.sources == digest
            ]
            if wheel := self._take_best(wheelhouse, offers, f"{wanted} with its present contents"):
                return wheel
        return None

    def _take_best(
        self, wheelhouse: Wheelhouse, offers: list[tuple[Record, str]], what: str
    ) -> Path | None:
        """Each offer has the reason why it is not what was asked for, if there is one."""
        if wheelhouse.records is None:
            return None
        reasons = []
        for record, objection in self._ranked(offers):
            if not objection:
                wheel, objection = self._fetch(wheelhouse, record)
                if wheel:
                    _say(
                        f"taking {record.file} from {wheelhouse.shown}\n"
                        f"  for {record.what_for()}\n  {record.how_built()}"
                    )
                    return wheel
            reasons.append(f"\n  {record.file}: {objection}")
        if len(reasons) > _REASONS_SHOWN:
            reasons[_REASONS_SHOWN:] = [f"\n  and {len(reasons) - _REASONS_SHOWN} more"]
        ending = " that fits:" + "".join(reasons) if reasons else ""
        _say(f"the wheelhouse {wheelhouse.shown} has no wheel of {what}{ending}")
        return None

    def _ranked(self, offers: list[tuple[Record, str]]) -> list[tuple[Record, str]]:
        """The newest release first, and within that the best for this machine."""
        if not offers:
            return []
        offers = sorted(offers, key=lambda it: (it[0].date, it[0].build_number), reverse=True)
        settings = settings_of(self.builder.order["settings"])
        tags = set(sys_tags())
        ranked = []
        for one in self.builder.ask("rank", facts=[it.facts for it, _ in offers])["ranked"]:
            record, objection = offers[one["place"]]
            differing = sorted({key for key, _ in settings.items() ^ record.settings.items()})
            if record.sources and differing:
                objection = objection or f"it was built with another {', '.join(differing)}"
            objection = objection or _objection_of_python(record, tags) or one["objection"]
            ranked.append((record, objection))
        return sorted(ranked, key=lambda it: Version(it[0].version.public), reverse=True)

    def _fetch(self, wheelhouse: Wheelhouse, record: Record) -> tuple[Path | None, str]:
        """The wheel, or else why it cannot serve after all."""
        try:
            wheel = wheelhouse.download(record)
        except PipError as error:
            if error.is_wrong_hash:
                raise
            return None, f"it cannot be downloaded: {_trouble_in(error)}"
        misfit = self.builder.misfit_of_wheel(wheel, "built" if record.sources else "published")
        return (None, misfit) if misfit else (wheel, "")
