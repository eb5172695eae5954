"""Running other programs, and making what is kept among the downloads."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import IO, Callable, Iterable, Mapping


def say(text: str) -> None:
    print(f"cudaop: {text}", file=sys.stderr, flush=True)


def _with_descendants(process: int) -> list[int]:
    found = [process]
    for listing in Path(f"/proc/{process}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in listing.read_text().split():
                found += _with_descendants(int(child))
    return found


def run(
    command: Iterable[object],
    variables: Mapping[str, str] | None = None,
    folder: Path | str | None = None,
    log: IO[bytes] | None = None,
) -> tuple[int, str]:
    """Returns the status, and the output unless it goes to `log`. `variables` are added."""
    with subprocess.Popen(
        [str(word) for word in command],
        cwd=folder,
        env={**os.environ, **(variables or {})},
        stdin=subprocess.DEVNULL,
        stdout=log or subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        try:
            output = process.communicate()[0] or b""
        except BaseException:
            # A setup.py does not pass a signal on to its compilers.
            for one in _with_descendants(process.pid):
                with contextlib.suppress(OSError):
                    os.kill(one, signal.SIGTERM)
            raise
    return process.returncode, output.decode(errors="replace")


def made_once(folder: Path, what: str, make: Callable[[], object]) -> Path:
    """Has `make` fill a folder among the downloads, unless it is there and whole."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            say(f"downloading {what} into {folder}")
            shutil.rmtree(folder, ignore_errors=True)
            usual = os.umask(0o022)
            try:
                make()
            finally:
                os.umask(usual)
            (folder / ".complete").touch()
    return folder
