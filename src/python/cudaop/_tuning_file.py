"""The file in which tuners keep their choices: a JSON object, with the choice for each label."""

from __future__ import annotations

import fcntl
import json
import os

from ._errors import Error, InputError


def read_choices(file: str) -> dict[str, str]:
    try:
        with open(file, encoding="utf-8-sig") as stream:
            return {**json.loads(stream.read().strip() or "{}")}
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot read {file}: {error}", "delete it") from None


def add_choices(file: str, choices: dict[str, str]) -> None:
    """Other tuners may write at the same time, from any thread or process."""
    file = os.path.realpath(file)
    try:
        while True:
            with open(file, "a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                # The writer before may have replaced the file that was opened here.
                if os.path.samestat(os.fstat(lock.fileno()), os.stat(file)):
                    with open(staged := f"{file}.{os.getpid()}", "w") as stream:
                        json.dump({**read_choices(file), **choices}, stream, indent=2)
                    return os.replace(staged, file)
    except OSError as error:
        raise Error(f"cannot write {file}: {error.strerror}", "name another file") from None
