"""Adding to a wheelhouse.

Writers take turns. Each file appears by one rename, a wheel before its record and that before the
pages, and no wheel that is listed ever changes. So a reader never sees half of anything, and
whatever a killed writer has left undone the next one does.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import io
import json
import os
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import IO, Iterator

from packaging.tags import Tag, parse_tag
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from .._commands.programs import say
from .._errors import InputError
from .._install import wheels
from . import CATALOGUE, is_wheelhouse
from .contents import digest_of_file, digest_of_tree
from .pages import link, page, pages_for
from .record import Record, record_from

_OLD_CATALOGUES = 10


def _catalogue_wheel(records: list[Record]) -> tuple[str, bytes]:
    """Its name, which changes with its contents, and those."""
    listing = json.dumps([record.to_json() for record in records])
    version = "0+h" + hashlib.sha256(listing.encode()).hexdigest()[:16]
    stem = f"{CATALOGUE.replace('-', '_')}-{version}"
    files = {
        "records.json": listing,
        "METADATA": f"Metadata-Version: 2.1\nName: {CATALOGUE}\nVersion: {version}\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    contents = io.BytesIO()
    with zipfile.ZipFile(contents, "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(f"{stem}.dist-info/{name}"), text)
    return f"{stem}-py3-none-any.whl", contents.getvalue()


class WheelhouseFolder:
    def __init__(self, given: str) -> None:
        """It refuses at once what would fail only after a build. Nothing is written yet."""
        if "://" in given:
            raise InputError(
                "wheels can be added only to a folder, not to a URL",
                "name a folder, and copy that to the server",
            )
        self.folder = Path(os.path.abspath(given))
        nearest = next(it for it in (self.folder, *self.folder.parents) if os.path.lexists(it))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(
                f"{nearest} is no folder that you can write to", "name another with -o"
            )
        if (self.folder / "index.html").exists() and not is_wheelhouse(self.folder):
            raise InputError(
                f"{self.folder} has an index.html, but is no wheelhouse", "name another with -o"
            )
        self._records()

    def add(self, tree: Path, record: Record, scratch: Path) -> Path:
        """Packs the labelled `tree`. Returns the wheel, which may have been there before."""
        package = wheels.metadata_of(tree)
        release = (canonicalize_name(package.metadata["Name"]), Version(package.version))
        record = replace(
            record, contents=digest_of_tree(tree, lambda path, _: path.name == "RECORD")
        )
        with self._turn():
            records = self._records()
            earlier = [it for it in records if (it.name, it.version) == release]
            tags = self._tags_of(tree)
            earlier = [it for it in earlier if parse_wheel_filename(it.file)[3] & tags]
            newest = max(earlier, key=lambda it: it.build_number, default=None)
            if newest and _is_same_build(newest, record):
                record = newest
                say(f"the wheelhouse has {record.file} already")
            else:
                # Of two wheels of one version, pip takes that with the higher build number.
                wheel = wheels.pack(tree, scratch, newest.build_number + 1 if newest else 0)
                record = self._put_wheel(wheel, record)
                records.append(record)
                say(f"added {record.file}, for {record.what_for()}")
            self._write_pages(records)
        return self.folder / record.path

    @staticmethod
    def _tags_of(tree: Path) -> frozenset[Tag]:
        text = wheels.metadata_of(tree).read_text("WHEEL") or ""
        lines = [line[4:].strip() for line in text.splitlines() if line.startswith("Tag:")]
        return frozenset(tag for line in lines for tag in parse_tag(line))

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        (self.folder / CATALOGUE).mkdir(parents=True, exist_ok=True)
        with open(self.folder / CATALOGUE / ".lock", "a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _records(self) -> list[Record]:
        """Of the wheels that are there. So deleting a wheel takes it off the next pages."""
        records = []
        for file in sorted(self.folder.glob("*/*/*.whl.json")):
            try:
                record = record_from(json.loads(file.read_bytes()))
            except InputError as error:
                raise InputError(f"cannot read {file}: {error.cause}", error.fix) from None
            except ValueError:
                raise InputError(f"{file} is damaged", "remove it and its wheel") from None
            if self.folder / record.path == file.with_suffix("") and file.with_suffix("").exists():
                records.append(record)
        return records

    def _put(self, path: str, contents: IO[bytes]) -> None:
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        partial = self.folder / CATALOGUE / ".partial"
        partial.unlink(missing_ok=True)
        with partial.open("wb") as file:
            shutil.copyfileobj(contents, file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(self.folder / path)

    def _update(self, path: str, contents: bytes) -> None:
        """A file that stays the same keeps its time, so a mirror need not copy it again."""
        file = self.folder / path
        if not file.exists() or file.read_bytes() != contents:
            self._put(path, io.BytesIO(contents))

    def _put_wheel(self, wheel: Path, record: Record) -> Record:
        size = wheel.stat().st_size
        record = replace(record, file=wheel.name, sha256=digest_of_file(wheel), size=size)
        (self.folder / f"{record.path}.json").unlink(missing_ok=True)  # Of one that was deleted.
        with wheel.open("rb") as contents:
            self._put(record.path, contents)
        self._update(f"{record.path}.json", json.dumps(record.to_json(), indent=2).encode())
        return record

    def _write_pages(self, records: list[Record]) -> None:
        pages = pages_for(records)
        name, contents = _catalogue_wheel(sorted(records, key=lambda it: it.path))
        self._update(f"{CATALOGUE}/{name}", contents)
        only_link = link(name, name, hashlib.sha256(contents).hexdigest())
        pages[f"{CATALOGUE}/index.html"] = page(CATALOGUE, [only_link])
        for file in self.folder.glob("*/*/*.whl.json"):
            # All the wheels of this package may have been deleted.
            path = (file.parent / "index.html").relative_to(self.folder)
            pages.setdefault(str(path), page(file.parent.name, []))
        self._drop_old_catalogues(name)
        for path_in_folder, text in pages.items():
            self._update(path_in_folder, text.encode(errors="replace"))

    def _drop_old_catalogues(self, current: str) -> None:
        """The last few stay, since a reader may have the page that names one."""
        others = [it for it in (self.folder / CATALOGUE).glob("*.whl") if it.name != current]
        for file in sorted(others, key=os.path.getmtime)[:-_OLD_CATALOGUES]:
            file.unlink()


def _is_same_build(one: Record, other: Record) -> bool:
    def essence(it: Record) -> object:
        return it.variant, it.contents, it.sources, it.around, it.settings

    return essence(one) == essence(other)
