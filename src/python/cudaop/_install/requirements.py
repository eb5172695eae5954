"""What the user asks to install, on the command line and in requirements files."""

from __future__ import annotations

import os
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from .._errors import InputError

_ARCHIVES = (".whl", ".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_URL = re.compile(r"[a-z][a-z+]*://|git\+")
_EXTRAS = re.compile(r"(.+?)(\[[\w\s,.-]*\])?", re.S)
_LARGEST_FILE = 10 << 20
# Options of a requirements file, and the variables through which pip takes them.
_WITH_VALUE = {
    "-i": "PIP_INDEX_URL",
    "--index-url": "PIP_INDEX_URL",
    "--extra-index-url": "PIP_EXTRA_INDEX_URL",
    "-f": "PIP_FIND_LINKS",
    "--find-links": "PIP_FIND_LINKS",
    "--trusted-host": "PIP_TRUSTED_HOST",
}
_SWITCHES = {"--no-index": "PIP_NO_INDEX", "--pre": "PIP_PRE"}
_NEEDLESS = ("--no-build-isolation", "--prefer-binary", "--require-hashes")


@dataclass(frozen=True)
class Wanted:
    """One requirement: a name with versions, a folder, or the URL of an archive or a repository."""

    name: str = ""
    """Normalised. Empty if only a build will tell."""
    versions: SpecifierSet = field(default_factory=SpecifierSet)
    folder: Path | None = None
    url: str = ""
    extras: str = ""
    """As "[test]"."""
    editable: bool = False
    hashes: tuple[str, ...] = ()

    @property
    def is_named(self) -> bool:
        """Whether it comes from the index."""
        return not self.folder and not self.url

    def __str__(self) -> str:
        """For people, and so without a password."""
        return str(self.folder or without_password(self.url) or f"{self.name}{self.versions}")


def without_password(url: str) -> str:
    return re.sub(r"(https?://)[^/@]+@", r"\1", url)


def _at(place: str, **known: object) -> Wanted:
    address = urlsplit(place) if _URL.match(place) else None
    if address and (address.scheme != "file" or address.fragment):
        return Wanted(url=place, **known)  # type: ignore[arg-type]
    path = Path(os.path.abspath(unquote(address.path) if address else place))
    if os.path.isfile(path) and path.name.endswith(_ARCHIVES):
        return Wanted(url=path.as_uri(), **known)  # type: ignore[arg-type]
    if not any(os.path.isfile(path / name) for name in ("setup.py", "pyproject.toml")):
        raise InputError(
            f"{place} has no setup.py or pyproject.toml"
            if os.path.isdir(path)
            else f"{place} is no folder and no archive",
            "name a package's folder, or write `-r FILE` for a list of requirements",
        )
    return Wanted(folder=path.resolve(), **known)  # type: ignore[arg-type]


def parse(text: str, editable: bool = False, hashes: tuple[str, ...] = ()) -> Wanted | None:
    """None if its marker rules it out here."""
    text = text.strip()
    whole = _EXTRAS.fullmatch(text)
    if not whole or "\0" in text:
        raise InputError(f"{text!r} is not a requirement", "give a name, a folder or a URL")
    place, extras = (text, "") if os.path.isdir(text) else (whole[1], whole[2] or "")
    is_path = "/" in place or place.startswith(".") or place.endswith(_ARCHIVES)
    is_named_url = re.match(r"[\w.-]+\s*(\[.*\])?\s*@\s*[a-z+]+:", text)
    try:
        if not is_named_url and (is_path or editable):
            wanted = _at(place, extras=extras, editable=editable, hashes=hashes)
        else:
            given = Requirement(text)
            if given.marker and not given.marker.evaluate({"extra": ""}):
                return None
            extras = f"[{','.join(sorted(given.extras))}]" if given.extras else ""
            name = canonicalize_name(given.name)
            if not given.url:
                return Wanted(name, given.specifier, extras=extras, hashes=hashes)
            wanted = _at(given.url, name=name, extras=extras, editable=editable, hashes=hashes)
    except InputError:
        raise
    except (InvalidRequirement, ValueError) as error:
        raise InputError(
            f"{text!r:.200} is not a requirement: {str(error).splitlines()[0]:.200}",
            "write it as for pip: name, name==1.2, ./folder or git+URL",
        ) from None
    if editable and not wanted.folder:
        raise InputError(
            f"{wanted} is no folder, so it cannot be edited", "clone it, and name that"
        )
    return wanted


@dataclass
class Requirements:
    wanted: list[Wanted] = field(default_factory=list)
    constraints: list[Path] = field(default_factory=list)
    pip_variables: dict[str, str] = field(default_factory=dict)

    def add(self, text: str, editable: bool = False, hashes: tuple[str, ...] = ()) -> None:
        wanted = parse(text, editable, hashes)
        if not wanted or wanted in self.wanted:
            return
        for place, other in enumerate(self.wanted):
            if wanted.is_named and other.is_named and other.name == wanted.name:
                extras = (other.extras + wanted.extras).replace("][", ",")
                versions, hashes = other.versions & wanted.versions, other.hashes + hashes
                self.wanted[place] = Wanted(other.name, versions, extras=extras, hashes=hashes)
                return
        self.wanted.append(wanted)

    def read(self, file: Path, within: tuple[Path, ...] = ()) -> None:
        if file.resolve() in within:
            raise InputError(f"{file} includes itself", "remove its -r line")
        for line in _lines_of(file):
            try:
                self._add_line(line, file, (*within, file.resolve()))
            except InputError as error:
                raise InputError(f"{file}: {error.cause}", error.fix) from None

    def _add_line(self, line: str, file: Path, within: tuple[Path, ...]) -> None:
        text, options = re.split(r"(?:^|\s+)(?=-)|$", line, maxsplit=1)
        try:
            words = shlex.split(options)
        except ValueError:
            raise InputError(f"{options!r:.200} has an open quote", "close it") from None
        hashes = []
        while words:
            name, value = _take_option(words)
            if name == "--hash":
                hashes.append(value)
            elif name in ("-e", "--editable"):
                self.add(value, editable=True)
            elif name in ("-r", "--requirement"):
                self.read(file.parent / value, within)
            elif name in ("-c", "--constraint"):
                self.constraints.append((file.parent / value).absolute())
            elif name not in _NEEDLESS:
                self._set_for_pip(name, value, file.parent)
        if text:
            self.add(text, hashes=tuple(hashes))

    def _set_for_pip(self, name: str, value: str, folder: Path) -> None:
        variable = {**_WITH_VALUE, **_SWITCHES}[name]
        if variable == "PIP_FIND_LINKS" and os.path.exists(folder / value):
            value = (folder / value).absolute().as_uri()
        if name in _WITH_VALUE and variable != "PIP_INDEX_URL":
            value = f"{self.pip_variables.get(variable, os.environ.get(variable, ''))} {value}"
        self.pip_variables[variable] = value.strip()


def _take_option(words: list[str]) -> tuple[str, str]:
    word = words.pop(0)
    name, value = word.partition("=")[::2] if word.startswith("--") else (word[:2], word[2:])
    if name in _SWITCHES or name in _NEEDLESS:
        return name, "1"
    others = ("--hash", "-e", "--editable", "-r", "--requirement", "-c", "--constraint")
    if name not in _WITH_VALUE and name not in others:
        raise InputError(f"cudaop install does not take {word!r:.200}", "remove it")
    if not value and not words:
        raise InputError(f"{name} has no value", "give it one")
    return name, value or words.pop(0)


def _lines_of(file: Path) -> list[str]:
    try:
        with file.open("rb") as stream:
            data = stream.read(_LARGEST_FILE + 1)
        # PowerShell's `pip freeze > file` writes UTF-16.
        text = data.decode(
            "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace"
        )
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {file}: {error}", "name a requirements file") from None
    if len(data) > _LARGEST_FILE:
        raise InputError(f"{file} is larger than 10 MiB", "name a requirements file")
    if "\0" in text:
        raise InputError(f"{file} is not text", "name a requirements file")
    lines = [re.sub(r"(^|\s)#.*", "", line) for line in text.splitlines()]
    joined = "\n".join(lines).replace("\\\n", "")
    joined = re.sub(r"\$\{([A-Z0-9_]+)\}", lambda it: os.environ.get(it[1], it[0]), joined)
    return [line.strip() for line in joined.splitlines() if line.strip()]
