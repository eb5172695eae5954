"""What a wheelhouse knows of one wheel."""

from __future__ import annotations

import dataclasses
import os
import re
from dataclasses import dataclass
from typing import Any

from packaging.utils import parse_wheel_filename
from packaging.version import Version

from .._errors import InputError

FORMAT = 1
_USUAL_FLAGS = (
    r"-W(?!p,).*|-g\d?|-O[23]?|-pipe|-isystem|-DNDEBUG|-[DU]_FORTIFY_SOURCE.*"
    r"|-march=nocona|-mtune=.*|-fPIC|-fno-plt|-ftree-vectorize|-fstack-protector.*"
    r"|-ffunction-sections|-fno-merge-constants|-fvisibility-inlines-hidden|-fmessage-length=.*"
)
"""Warnings, the linker's options, debug information, and what conda sets in every environment."""
_PATH = r"(-[A-Z]|-[a-z]+|.*[=,;])?[\"']?/.*"
_VARIABLES = {
    **dict.fromkeys(("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "CUDAFLAGS"), r"-ccbin.*"),
    **dict.fromkeys(("CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS"), _USUAL_FLAGS),
    **dict.fromkeys(("CC", "CXX"), rf"[^-].*|{_USUAL_FLAGS}"),
    "CMAKE_ARGS": r"-DCMAKE_(?!\w+_FLAGS).*",
    "CUDAOP_FAST_COMPILE": r"0|off",
}
"""The variables that add options to a build, each with those of its words that do not count."""
_SHAPES = {
    "variant": r"[a-z0-9][a-z0-9.-]*",
    "file": r"[\w.+!-]+",
    "sha256": r"[0-9a-f]{64}",
}


def settings_of(for_backend: dict[str, str]) -> dict[str, str]:
    """Those, and the options that this environment adds to a build. Absolute paths are left out,
    since they differ between machines."""
    settings = {f"-C {key}": value for key, value in for_backend.items()}
    for name, left_out in _VARIABLES.items():
        given = os.environ.get(name, "").split()
        words = [it for it in given if not re.fullmatch(f"{_PATH}|{left_out}", it)]
        settings.update({name: " ".join(words)} if words else {})
    return settings


@dataclass(frozen=True)
class Record:
    variant: str
    """The name of its index."""
    facts: dict[str, Any]
    """What it is for, as the tool describes it."""
    origin: str
    """For people: what it was built from."""
    date: str
    settings: dict[str, str]
    """As `settings_of` gives them."""
    sources: str = ""
    """The digest of the package's folder, or "unknown" if that does not tell what was built.
    Empty for a wheel that somebody else has built."""
    around: dict[str, str] = dataclasses.field(default_factory=dict)
    """The digests of what else the build has used, by the ways from that folder."""
    requires_python: str = ""
    # The rest is known once the wheel is packed.
    file: str = ""
    sha256: str = ""
    size: int = 0
    contents: str = ""
    """The digest of its files, which the time of packing does not change."""

    @property
    def name(self) -> str:
        return parse_wheel_filename(self.file)[0]

    @property
    def version(self) -> Version:
        return parse_wheel_filename(self.file)[1]

    @property
    def build_number(self) -> int:
        return int((parse_wheel_filename(self.file)[2] or (0,))[0])

    @property
    def path(self) -> str:
        """Within the wheelhouse."""
        return f"{self.variant}/{self.name}/{self.file}"

    def what_for(self) -> str:
        facts = self.facts
        parts = {"torch": (facts["torch"] or {}).get("version"), "CUDA": facts["cuda"]}
        parts.update(GPUs=facts["gpus"], glibc=facts["glibc"] if self.variant != "any" else "")
        said = [f"{name} {value}" for name, value in parts.items() if value]
        return ", ".join(said) or "any machine"

    def how_built(self) -> str:
        tools = f" with {self.facts['tools']}" if self.facts["tools"] else ""
        settings = "".join(f", {key}={value}" for key, value in self.settings.items())
        verb = "built" if self.sources else "copied"
        return f"{verb} on {self.date} from {self.origin}{tools}{settings}"

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, **dataclasses.asdict(self)}


def record_from(stored: Any) -> Record:
    """That of a wheel in a wheelhouse. Fields that a later release has added are passed over."""
    try:
        if stored["format"] > FORMAT:
            raise InputError("a later CudaOp has written it", "upgrade CudaOp")
        values = {field.name: stored[field.name] for field in dataclasses.fields(Record)}
        record = Record(**values)
        model = Record("", {}, "", "", {})
        is_whole = (
            all(type(value) is type(getattr(model, name)) for name, value in values.items())
            and all(re.fullmatch(shape, values[name], re.A) for name, shape in _SHAPES.items())
            and all(type(it) is str for it in [*record.settings.values(), *record.around.values()])
            and all([record.path, record.what_for(), record.how_built()])
        )
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError):
        is_whole = False
    if not is_whole:
        raise InputError("its record of a wheel is damaged", "remove that wheel's .json file")
    return record
