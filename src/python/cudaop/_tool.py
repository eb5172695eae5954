"""Running the `cudaop` tool."""

from __future__ import annotations

import contextlib
import json
import math
import os
import re
import select
import subprocess
import sys
import tempfile
from typing import Any, Callable, Iterable, Iterator, Mapping, Union

from ._errors import BY_EXIT_STATUS, Error, InputError
from ._ops.scalars import python_scalar

Word = Union[str, "os.PathLike[str]"]
Words = Union[Word, Iterable[Word], None]

_RUNTIMES = re.compile(rb"/lib(cudart|nvrtc\.|stdc\+\+)")
BUNDLED_TOOL = os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin", "cudaop")


def words(values: Words) -> list[str]:
    """A list, from one value, several or none."""
    if values is None:
        return []
    if isinstance(values, (str, bytes, os.PathLike)) or not isinstance(values, Iterable):
        values = [values]
    return [
        os.fsdecode(value) if isinstance(value, (bytes, os.PathLike)) else str(value)
        for value in values
    ]


def cxx_text(value: object) -> str:
    """A macro's value. It is the same for what means the same to Python."""
    value = python_scalar(value)
    if isinstance(value, int):  # Also a bool, and a member of an IntEnum.
        return str(int(value))
    if isinstance(value, float) and not math.isfinite(value):
        return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "(-INFINITY)"
    if isinstance(value, (bytes, bytearray)) or getattr(value, "ndim", 0) in range(1, 65):
        raise InputError(f"{value!r:.80} cannot be a macro's value", "give a number or a string")
    return f"{value}"


def options(**given: Words | bool) -> list[str]:
    """The tool's options: `cuda_root="x"` becomes `--cuda-root=x`, once for each value."""
    result = []
    for name, values in given.items():
        option = "--" + name.replace("_", "-")
        if isinstance(values, bool):
            result += [option] if values else []
        else:
            result += [f"{option}={value}" for value in words(values)]
    return result


def definitions(macros: Words | Mapping[str, object]) -> Words:
    if not isinstance(macros, Mapping):
        return macros
    return [
        name if value is None else f"{name}={cxx_text(value)}" for name, value in macros.items()
    ]


def about_this_process() -> list[str]:
    """The interpreter, its search path, and the runtimes that it has loaded."""
    with open("/proc/self/maps", "rb") as maps:
        lines = [line for line in maps.read().split(b"\n") if _RUNTIMES.search(line)]
    loaded = dict.fromkeys(os.fsdecode(line[line.index(b"/") :]) for line in lines)
    # The framework that is imported counts, whatever has happened to the search path since.
    modules = (getattr(sys.modules.get(name), "__file__", None) for name in ("torch", "jaxlib"))
    folders = [os.path.dirname(os.path.dirname(file)) for file in modules if file]
    folders += [os.path.abspath(folder) for folder in sys.path if os.path.isdir(folder)]
    return options(
        python=sys.executable, python_path=folders, loaded=filter(os.path.exists, loaded)
    )


@contextlib.contextmanager
def inline_sources(texts: Mapping[str, str]) -> Iterator[list[str]]:
    """Options that hand the tool sources, by their file names, that are in no file."""
    with contextlib.ExitStack() as stack:
        assignments = []
        for name, text in texts.items():
            file = stack.enter_context(tempfile.NamedTemporaryFile(prefix="cudaop-"))
            file.write(text.encode(errors="surrogateescape"))
            file.flush()
            assignments.append(f"{name}={file.name}")
        yield options(inline=assignments)


def read_text(path: str) -> str:
    """A source, in a form from which `inline_sources` makes the same bytes."""
    with open(path, encoding="utf-8", errors="surrogateescape", newline="") as file:
        return file.read()


def executable() -> str:
    return os.environ.get("CUDAOP_EXECUTABLE") or (
        BUNDLED_TOOL if os.path.exists(BUNDLED_TOOL) else "cudaop"
    )


def installed_library(name: str) -> str:
    """One of those that are installed with the tool."""
    tool = executable()
    if os.sep not in tool:
        places = (os.path.join(folder, tool) for folder in os.get_exec_path())
        tool = next((place for place in places if os.access(place, os.X_OK)), tool)
    prefix = os.path.dirname(os.path.dirname(os.path.realpath(tool)))
    return os.path.join(prefix, "lib", "cudaop", name)


def _start(
    arguments: list[str], environment: Mapping[str, str], folder: str | None
) -> subprocess.Popen[bytes]:
    tool = executable()
    try:
        return subprocess.Popen(
            [os.path.abspath(tool) if os.sep in tool else tool, *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, **environment} if environment else None,
        )
    except ValueError as error:
        raise InputError(f"an argument holds a null character: {error}", "remove it") from None
    except OSError as error:
        raise Error(
            f"cannot run {tool}: {error.strerror}",
            "install the cudaop wheel, or name the tool with CUDAOP_EXECUTABLE",
        ) from None


def _collect(process: subprocess.Popen[bytes]) -> tuple[bytes, str]:
    """The answer and the compilers' messages. Warnings and progress are shown as they come."""
    assert process.stdout and process.stderr
    answer, errors = bytearray(), bytearray()
    streams = {process.stdout.fileno(): answer, process.stderr.fileno(): errors}
    poller = select.poll()
    for descriptor in streams:
        poller.register(descriptor, select.POLLIN)
    messages = []
    while streams:
        for descriptor, _ in poller.poll():
            data = os.read(descriptor, 1 << 16)
            streams[descriptor] += data
            if not data:
                poller.unregister(descriptor)
                del streams[descriptor]
        end = errors.rfind(b"\n") + 1 if streams else len(errors)
        for line in errors[:end].decode(errors="replace").splitlines(keepends=True):
            if line.startswith("cudaop: "):
                print(line, end="", file=sys.stderr, flush=True)
            else:
                messages.append(line)
        del errors[:end]
    return bytes(answer), "".join(messages)


def run(
    arguments: list[str],
    environment: Mapping[str, str] | None = None,
    folder: str | None = None,
    meanwhile: Callable[[], None] = lambda: None,
) -> bytes:
    """Runs the tool, and returns what it prints or raises its error."""
    with _start(arguments, environment or {}, folder) as process:
        try:
            meanwhile()
            answer, messages = _collect(process)
            status = process.wait()
        except BaseException:
            process.terminate()  # It ends its compilers first.
            process.wait()
            raise
    # Where SIGCHLD is ignored the status is always 0, but only a tool that succeeded answers.
    if status != 0 or not answer:
        text = messages[len("error: ") :] if messages.startswith("error: ") else messages
        text = text.rstrip() or f"cudaop ended with status {status}"
        raise BY_EXIT_STATUS.get(status, Error)(*text.rsplit("\nfix: ", 1))
    if messages:
        print(messages, end="", file=sys.stderr)
    return answer


def ask(
    command: str,
    arguments: list[str],
    environment: Mapping[str, str] | None = None,
    folder: str | None = None,
    meanwhile: Callable[[], None] = lambda: None,
) -> dict[str, Any]:
    """The answer of one of the tool's commands."""
    answer = run([command, "--format=json", *arguments], environment, folder, meanwhile)
    result: dict[str, Any] = json.loads(answer)
    return result
