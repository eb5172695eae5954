"""Getting a package's wheel or its sources, and a clean copy of them to build in."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any, Iterator
from urllib.parse import parse_qs

from .._commands.pip import PipError, pip
from .._commands.programs import run
from .._wheelhouse import is_wheelhouse
from .installed import is_environment
from .requirements import Wanted, without_password

# `pip download` runs a package's setup.py, which fails without CudaOp's toolchain, or first
# downloads another torch. This ends any Python that pip starts in what it has unpacked.
_STOP_AT_SOURCES = """\
import os
if os.getcwd().startswith(os.environ["TMPDIR"] + os.sep):
    os.symlink(os.getcwd(), os.environ["TMPDIR"] + ".found")
    os._exit(1)
"""
# What earlier builds have left, by its path within the package.
_LEFT_OVER = re.compile(
    r"(.*/)?(build/(temp\.[^/]*|lib|lib\.[^/]*|bdist\.[^/]*)|_skbuild|__pycache__|\.eggs"
    r"|[^/]*\.egg-info|[^/]*\.(cpython-[^/]*|abi3)\.so)"
)
_LARGEST_COPIED = 4 << 20
LEVELS_ABOVE = 3


def download(wanted: Wanted, scratch: Path, options: list[str]) -> Path:
    """The wheel that pip would choose, or else the folder of the unpacked sources."""
    folder = Path(tempfile.mkdtemp(dir=scratch)).resolve()
    (folder / "unpacked").mkdir()
    (folder / "sitecustomize.py").write_text(_STOP_AT_SOURCES)
    text = wanted.url or f"{wanted.name}{wanted.versions}"
    if wanted.hashes:
        hashes = [f"--hash={value}" for value in wanted.hashes]
        (folder / "pinned.txt").write_text(" ".join([text, *hashes]), encoding="utf-8")
        text = f"--requirement={folder / 'pinned.txt'}"
    try:
        pip(
            f"get {wanted}",
            *("download", "--no-deps", "--no-build-isolation", "--no-clean", "--no-cache-dir"),
            *("--dest", folder / "wheel", *options, text),
            variables={"TMPDIR": str(folder / "unpacked"), "PYTHONPATH": str(folder)},
        )
    except PipError:
        if not (folder / "unpacked.found").is_symlink():
            raise
        return (folder / "unpacked.found").resolve()
    return next((folder / "wheel").iterdir())


def origin_of(wanted: Wanted, sources: Path) -> dict[str, Any] | None:
    """The contents of direct_url.json, from which `pip freeze` learns what is installed."""
    if wanted.folder:
        return {"url": wanted.folder.as_uri(), "dir_info": {"editable": wanted.editable}}
    if not wanted.url:
        return None
    url, _, fragment = without_password(wanted.url).partition("#")
    within = {key: value[0] for key, value in parse_qs(fragment).items() if key == "subdirectory"}
    if not url.startswith("git+"):
        return {"url": url, "archive_info": {}, **within}
    commit = run(["git", "rev-parse", "HEAD"], folder=sources)[1].strip()
    repository = re.sub(r"(://[^/]*/[^@]*)@.*", r"\1", url[len("git+") :])
    return {"url": repository, "vcs_info": {"vcs": "git", "commit_id": commit}, **within}


@contextlib.contextmanager
def work_folder(wanted: Wanted, scratch: Path) -> Iterator[Path]:
    """An empty folder. Its path is the same each time, so that even CMake's builds hit the cache."""
    digest = hashlib.sha256(os.fsencode(wanted.folder or wanted.url or wanted.name)).hexdigest()
    # The tool takes a name that starts with "pip-" for a folder that is gone after the build.
    folder = scratch.parent / f"pip-cudaop-{os.geteuid()}-{digest[:12]}"
    folder.mkdir(mode=0o700, exist_ok=True)
    with contextlib.ExitStack() as stack:
        try:
            lock = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW)
            stack.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            status = os.fstat(lock)
            is_ours = status.st_uid == os.geteuid() and not status.st_mode & 0o077
            is_ours = is_ours and os.path.samestat(status, folder.lstat())
        except OSError:
            is_ours = False
        if not is_ours:
            folder = Path(tempfile.mkdtemp(prefix="pip-cudaop-", dir=scratch.parent))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        shutil.rmtree(folder / "work", ignore_errors=True)  # A killed install leaves it.
        (folder / "work").mkdir()
        yield folder / "work"


def is_no_source(path: Path, within: str, left_out: set[Path]) -> bool:
    """`within` is the way from the package's folder to that which holds `path`."""
    if path in left_out or _LEFT_OVER.fullmatch(within + path.name):
        return True
    return (
        os.path.isdir(path)
        and not path.is_symlink()
        and (is_environment(path) or is_wheelhouse(path) or os.path.exists(path / "CMakeCache.txt"))
    )


def _copy_tree(source: Path, copy: Path, within: str, left_out: set[Path]) -> None:
    copy.mkdir()
    for entry in os.scandir(source):
        path, place = Path(entry.path), copy / entry.name
        if is_no_source(path, within, left_out):
            continue
        if entry.is_symlink():
            text, top = os.readlink(path), [source, *source.parents][within.count("/")]
            stays_within = os.path.isabs(text) and top in Path(os.path.realpath(path)).parents
            place.symlink_to(os.path.relpath(path.resolve(), source) if stays_within else text)
        elif not os.access(path, os.R_OK):
            place.symlink_to(path)
        elif entry.is_dir():
            _copy_tree(path, place, f"{within}{entry.name}/", left_out)
        elif entry.is_file() and entry.stat().st_size <= _LARGEST_COPIED:
            shutil.copy2(path, place)
            place.chmod(entry.stat().st_mode | 0o200)
        else:
            place.symlink_to(path)


def _link_neighbours(source: Path, copy: Path) -> None:
    with contextlib.suppress(PermissionError):
        for neighbour in source.parent.iterdir():
            if neighbour != source:
                (copy.parent / neighbour.name).symlink_to(neighbour)


def clean_copy(source: Path, work: Path, left_out: set[Path]) -> Path:
    """Without what earlier builds have left. Large files are links, and so is what lies around the
    folder, since a setup.py may reach for ../../include."""
    names = source.parts[1:][-LEVELS_ABOVE:]
    copy = work.joinpath("sources", *names)
    copy.parent.mkdir(parents=True)
    _copy_tree(source, copy, "", {*left_out, work.parent})
    for level in range(len(names)):
        _link_neighbours([source, *source.parents][level], [copy, *copy.parents][level])
    return copy


def top_of_download(source: Path) -> Path:
    """The whole of what `download` has unpacked, of which the package may be a subdirectory."""
    unpacked = next(it for it in source.parents if Path(f"{it}.found").is_symlink())
    top = [source, *source.parents][len(source.relative_to(unpacked).parts) - 1]
    # For a named requirement, pip adds a level.
    return top if top.name.startswith("pip-req-build-") else top / source.relative_to(top).parts[0]


def move_download(source: Path, work: Path) -> Path:
    """Takes a download out of its folder of a random name."""
    top = top_of_download(source)
    top.rename(work / "sources")
    return work / "sources" / source.relative_to(top)
