"""Putting what was built where the caller of torch's loader expects it."""

from __future__ import annotations

import contextlib
import fcntl
import filecmp
import os
import shutil
import tempfile
import warnings
from typing import Iterator

from ._open import is_loaded


@contextlib.contextmanager
def _locked(folder: str) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # Not every file system has locks.
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            # Closing would not unlock it if another thread has forked meanwhile.
            stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
        yield


def _replace(target: str, built: str) -> None:
    """A copy, not a link, so that nothing done to it can reach the cache."""
    folder = os.path.dirname(target)
    with tempfile.TemporaryDirectory(prefix=".cudaop-", dir=folder) as scratch:
        copy = shutil.copy(built, scratch)
        if os.path.exists(os.path.join(folder, ".ninja_log")):
            # torch's own loader builds here too, and would take a recent file for its own work.
            os.utime(copy, (1, 1))
        os.replace(copy, target)


def _place(built: str, target: str) -> str:
    try:
        if os.path.isfile(target) and filecmp.cmp(built, target, shallow=False):
            return target
        # The dynamic loader would answer that path with the code that it has already.
        taken = is_loaded(target)
        _replace(target, built)
    except OSError as error:
        warnings.warn(f"cannot write {target}: {error.strerror}; using {built}", stacklevel=1)
        return built
    return built if taken else target


@contextlib.contextmanager
def placed(built: str, folder: str, file_name: str) -> Iterator[str]:
    """Copies a file from the cache into `folder`, and gives the path to load.

    Within the block, no other process replaces the copy with another build of the same name.
    """
    with _locked(folder):
        yield _place(built, os.path.join(folder, file_name))
