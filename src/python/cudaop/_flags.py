"""Flags that were written for torch, which pastes them into a ninja file, and so into a shell."""

from __future__ import annotations

import glob
import os
import re
from typing import Sequence

from ._errors import InputError
from ._tool import Words, words

_PART = re.compile(r"""'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)|([^\s'"\\]+)""", re.S)
_WORD = re.compile(rf"\s*(?:#.*|((?:{_PART.pattern})+)|$)", re.S)
_BEFORE_PATH = re.compile(r"-I|-L|-isystem|-iquote|-include|@|.*[=,]|")


def _unquoted(part: re.Match[str]) -> str:
    single, double, escaped, bare = part.groups("")
    return single + re.sub(r'\\([$`"\\])', r"\1", double) + escaped + bare


def _expanded(word: str, folder: str) -> list[str]:
    """A pattern stands for the files that it matches, if there are any."""
    if word.startswith("~"):
        word = os.path.expanduser(word)
    parts = list(_PART.finditer(word))
    pattern = "".join(part[4] or glob.escape(_unquoted(part)) for part in parts)
    is_pattern = any(set(part[4] or "") & set("*?[") for part in parts)
    files = glob.glob(os.path.join(glob.escape(folder), pattern)) if is_pattern else []
    return sorted(files) or ["".join(map(_unquoted, parts))]


def split(flags: Words, folder: str) -> list[str]:
    """The words that a compiler in `folder` would get, but with no variable or command replaced."""
    flags = words(flags)
    line = re.sub(r"\$([$ :])", r"\1", " ".join(flag.strip() for flag in flags))
    result, position = [], 0
    while position < len(line):
        match = _WORD.match(line, position)
        if not match:
            raise InputError(
                f"cannot split the flags {flags}: a quotation or an escape is not finished",
                "quote them as for a shell",
            )
        result += _expanded(match[1], folder) if match[1] else []
        position = match.end()
    return result


def _name_a_file(flags: list[str], folder: str) -> bool:
    """Whether any of these words holds a relative path that exists in `folder`."""
    paths = (_BEFORE_PATH.sub("", word, count=1) for word in flags)
    return any(
        path and not os.path.isabs(path) and os.path.exists(os.path.join(folder, path))
        for path in paths
    )


def working_folder(flags: Sequence[Words], folder: str | None) -> str | None:
    """The build directory, as with torch, unless the flags' paths only make sense from here."""

    def fits(place: str) -> bool:
        return any(_name_a_file(split(group, place), place) for group in flags)

    return folder if folder and (fits(folder) or not fits("")) else None
