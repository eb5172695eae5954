"""Describing an op to the tool."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
from typing import TYPE_CHECKING, Any, Iterator, KeysView, Mapping, ValuesView

from . import _open, _tool
from ._errors import InputError, ReloadError
from ._options import BuildOptions, shows_options
from ._origin import Origin
from ._tool import Word, Words, words

if TYPE_CHECKING:
    from typing_extensions import Unpack

# The tool's names for the options that it takes as they are, where those differ.
_RENAMED = {
    "include_directories": "include",
    "link_libraries": "link",
    "cuda_options": "cuda_option",
    "cxx_options": "cxx_option",
    "link_options": "link_option",
}
_FLAGS = ("python_module", "cuda_optional", "with_cuda", "separable", "no_compile", "verbose")
# By an op's name, the CUDAOP_WHEN that was compiled last. After an edit it is most likely called
# again, so the load compiles it too, which saves one run of NVRTC.
_last_instances: dict[str, str] = {}


def _check(name: object, options: Mapping[str, Any]) -> None:
    for option in options.keys() - BuildOptions.__annotations__.keys():
        names = ", ".join(BuildOptions.__annotations__)
        raise TypeError(f"there is no option {option!r}\nfix: use one of: sources, {names}")
    if not isinstance(name, str):
        raise TypeError(
            f"{name!r} cannot be the name of an op\nfix: give the name first, as in load('axpy', ['axpy.cu'])"
        )
    for option in ("stable_abi", "abi3"):
        if isinstance(version := options.get(option), float):
            raise InputError(
                f"{option}={version} is a number, in which 2.10 is 2.1", "write it as a string"
            )


def _import_ahead() -> None:
    """What a portable op needs beside torch takes half as long to import as the tool takes on a hit.
    If it fails, it does so again where it is needed."""
    # In a forked child, an import that another thread had begun never ends, so none is joined.
    spec = getattr(sys.modules.get("torch"), "__spec__", None)
    has_begun = any(
        f"cudaop._ops.torch_{name}" in sys.modules for name in ("registry", "internals")
    )
    if spec and not getattr(spec, "_initializing", False) and not has_begun:
        with contextlib.suppress(Exception):
            importlib.import_module("._ops.torch_registry", __package__)


def ask_to_build(
    name: str, sources: Words = None, *, _folder: str | None = None, **options: Any
) -> dict[str, Any]:
    """The options are BuildOptions. Relative paths count from `_folder`."""
    _check(name, options)
    code, environment = options.pop("code", None), options.pop("environment", None)
    further = words(options.pop("tool_options", None))
    arguments = _tool.options(
        arch=";".join(words(options.pop("architectures", None))),
        source_arch=[
            f"{words(file)[0]}={';'.join(words(own))}"
            for file, own in (options.pop("source_architectures", None) or {}).items()
        ],
        define=_tool.definitions(options.pop("definitions", None)),
    )
    for option, value in options.items():
        given = bool(value) if option in _FLAGS else value
        arguments += _tool.options(**{_RENAMED.get(option, option): given})
    arguments += _tool.about_this_process() + further
    with _tool.inline_sources(
        {f"{name}.cu": code} if isinstance(code, str) else code or {}
    ) as inline:
        arguments += [*inline, "--", name, *words(sources)]
        return _tool.ask("build", arguments, environment, _folder, _import_ahead)


@shows_options
def build(name: str, sources: Words = None, **options: Unpack[BuildOptions]) -> str:
    """As `load`, but returns the library's path and loads nothing."""
    return str(ask_to_build(name, sources, **options)["library"])


def _settled(value: Any) -> Any:
    """An argument as it is now, in a form that can be used again later, and pickled."""
    if isinstance(value, Mapping):
        return {key: _settled(item) for key, item in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    is_sequence = isinstance(value, (list, tuple, set, Iterator, KeysView, ValuesView))
    return [*map(_settled, value)] if is_sequence else value


def _build_with_nvrtc(
    origin: Origin, capability: str, instance: str | None, **changes: Any
) -> dict[str, Any]:
    """`instance` is the one CUDAOP_WHEN to compile, where "0" is none. None is all."""
    from ._driver import device_options

    name, sources = origin.arguments
    options = {"sources": sources, **origin.options, **changes, "compiler": "nvrtc"}
    options["tool_options"] = words(options.get("tool_options")) + device_options(capability)
    options["tool_options"] += _tool.options(instance=instance)
    return ask_to_build(name, **options, _folder=origin.folder)


def compile_kernels(
    origin: Origin, module: Mapping[str, Any], capability: str, instance: str | None
) -> dict[str, Any]:
    """Compiles one source of kernel ops again, with the text that it had when it was loaded. A worker
    that got the op from a pickle has only the file."""
    path, text = module["source"], module["text"]
    changes: dict[str, Any] = {"sources": [path], "code": None, "compile_commands": None}
    if text is not None and (not os.path.exists(path) or _tool.read_text(path) != text):
        folders = [os.path.dirname(path), *words(origin.options.get("include_directories"))]
        changes.update(
            sources=None,
            code={f"loaded-{os.path.basename(path)}": text},
            include_directories=folders,
        )
    [again] = _build_with_nvrtc(origin, capability, instance, **changes)["modules"]
    if again["inputs_hash"] != module["inputs_hash"]:
        raise ReloadError(
            f"{path} or one of its headers has changed since it was loaded, and a kernel is yet to be compiled",
            "load it again",
        )
    if instance:
        _last_instances[origin.arguments[0]] = instance
    return again  # type: ignore[no-any-return]


def _ask_for_loadable(
    function: str, name: str, sources: Words, given: Mapping[str, Any]
) -> dict[str, Any]:
    """Adds to the tool's answer its origin, and how to ask again."""
    sources, options = _settled(sources), _settled(given)
    # That may come after a change of folder. A deleted one has no path.
    folder = options.pop("_folder", None) or (os.getcwd() if os.stat(".").st_nlink else None)
    origin = Origin(function, (name, sources), options, folder)
    compiler = options.get("compiler") or "auto"
    instance = _last_instances.get(str(name), "0")

    def ask() -> dict[str, Any]:
        if compiler == "nvrtc":
            return _build_with_nvrtc(origin, "", instance)
        further = [*words(options.get("tool_options")), f"--instance={instance}"]
        changes = {"compiler": compiler, "tool_options": further, "_folder": folder}
        return ask_to_build(name, sources, **{**options, **changes})

    answer = ask()
    for module in answer.get("modules", ()):
        module["text"] = _tool.read_text(module["source"])
    return {**answer, "origin": origin, "ask_again": ask}


@shows_options
def load(name: str, sources: Words = None, **options: Unpack[BuildOptions]) -> Any:
    """Builds an op unless the cache has it, and loads it.

    Give `sources` (.cu, .cpp and .c files, or objects and libraries to link), `code`, or both.
    Returns the module for `python_module=True`, else the namespace in `torch.ops` for a torch op or a
    portable one, else the library as a `ctypes.CDLL`.
    """
    if options.get("framework") == "torch":
        # First, so that the op is built for the runtimes that torch loads.
        try:
            importlib.import_module("torch")
        except ModuleNotFoundError:
            ask_to_build(name, sources, **options)  # Raises the error that has the remedy.
            raise
    return _open.open_op(
        _ask_for_loadable("load", name, sources, options), options.get("framework") != "none"
    )


def _ask_for_packaged(
    name: str, folder: Word, *, no_compile: bool = False, verbose: bool = False
) -> dict[str, Any]:
    arguments = _tool.options(no_compile=bool(no_compile), verbose=bool(verbose))
    arguments += _tool.about_this_process()
    answer = _tool.ask("packaged", [*arguments, "--", name, *words(folder)])
    return {**answer, "folder": os.path.abspath(folder)}


def load_packaged(
    name: str, folder: Word, *, no_compile: bool = False, verbose: bool = False
) -> Any:
    """Loads the variant of a packaged op that fits this process and GPU best, as `load` would.

    If none fits, the shipped recipe is built, unless it is missing or `no_compile` forbids that.
    """
    answer = _ask_for_packaged(name, folder, no_compile=no_compile, verbose=verbose)
    origin = Origin("load_packaged", (name, answer["folder"]), {"no_compile": no_compile}, None)
    return _open.open_op({**answer, "origin": origin})


def _ask_for_built(path: str) -> dict[str, Any]:
    return _tool.ask("check", [*_tool.about_this_process(), "--", path])


@shows_options
def ops(
    name: Word,
    sources: Words = None,
    *,
    packaged: Word | None = None,
    **options: Unpack[BuildOptions],
) -> Any:
    """A library's portable ops, as functions of torch, JAX, CuPy or NumPy arrays.

    The arguments are those of `load`. Or give the path of a built library alone, or the name and
    the `packaged` folder as for `load_packaged`.
    """
    if packaged is not None:
        answer = _ask_for_packaged(str(name), packaged, **_settled(options))
        answer["origin"] = Origin("ops", (name,), {**options, "packaged": answer["folder"]}, None)
    elif sources is None and not options:
        path = os.path.abspath(name)
        answer = _ask_for_built(path)
        answer["origin"] = Origin("ops", (path,), {}, None)
    else:
        answer = _ask_for_loadable("ops", name, sources, options)  # type: ignore[arg-type]
    return _open.open_functions(answer)


def call_again(origin: Origin) -> Any:
    """In the same folder, if this machine has it."""
    place = {"_folder": origin.folder} if origin.folder and os.path.isdir(origin.folder) else {}
    function: Any = {"load": load, "load_packaged": load_packaged, "ops": ops}[origin.function]
    return function(*origin.arguments, **origin.options, **place)


def open_same_build(origin: Origin) -> Any:
    """The one that the origin's answer names, whatever has been edited since."""
    answer = {**origin.answer, "origin": origin}
    path = answer["library"]
    if not os.path.exists(path) or (
        "modules" not in answer and _ask_for_built(path)["hash"] != answer["hash"]
    ):
        raise ReloadError(
            f"{path} has changed since the process that pickled its op opened it",
            "start that process again",
        )
    return _open.open_functions(answer) if origin.function == "ops" else _open.open_op(answer)
