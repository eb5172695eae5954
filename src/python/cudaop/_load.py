"""Describing an op to the tool."""

from __future__ import annotations

import importlib
import os
from typing import Any, Iterator, KeysView, Mapping, ValuesView

from . import _open, _tool
from ._errors import InputError, ReloadError
from ._origin import Origin
from ._tool import Word, Words, words


def _source_texts(name: str, code: str | Mapping[str, str] | None) -> Mapping[str, str]:
    return {f"{name}.cu": code} if isinstance(code, str) else code or {}


def ask_to_build(
    name: str,
    sources: Words = None,
    *,
    code: str | Mapping[str, str] | None = None,
    framework: str | None = None,
    python_module: bool = False,
    stable_abi: str | None = None,
    abi3: str | None = None,
    architectures: Words = None,
    source_architectures: Mapping[Word, Words] | None = None,
    cudart: str | None = None,
    cuda_optional: bool = False,
    with_cuda: bool = False,
    separable: bool = False,
    include_directories: Words = None,
    definitions: Words | Mapping[str, object] = None,
    link_libraries: Words = None,
    cuda_options: Words = None,
    cxx_options: Words = None,
    link_options: Words = None,
    build_type: str | None = None,
    cuda_root: Word | None = None,
    nvcc: Word | None = None,
    host_compiler: Word | None = None,
    glibc: str | None = None,
    compiler: str | None = None,
    no_compile: bool = False,
    verbose: bool = False,
    tool_options: Words = None,
    environment: Mapping[str, str] | None = None,
    **unknown: object,
) -> dict[str, Any]:
    folder = unknown.pop("_folder", None)
    if unknown:
        names = ", ".join(ask_to_build.__kwdefaults__ or ())
        raise TypeError(
            f"there is no option {next(iter(unknown))!r}\nfix: use one of: sources, {names}"
        )
    if not isinstance(name, str):
        raise TypeError(
            f"{name!r} cannot be the name of an op\nfix: give the name first, as in load('axpy', ['axpy.cu'])"
        )
    for option, version in {"stable_abi": stable_abi, "abi3": abi3}.items():
        if isinstance(version, float):
            raise InputError(
                f"{option}={version} is a number, in which 2.10 is 2.1", "write it as a string"
            )
    arguments = _tool.options(
        framework=framework,
        python_module=bool(python_module),
        stable_abi=stable_abi,
        abi3=abi3,
        arch=";".join(words(architectures)),
        source_arch=[
            f"{words(file)[0]}={';'.join(words(own))}"
            for file, own in (source_architectures or {}).items()
        ],
        cudart=cudart,
        cuda_optional=bool(cuda_optional),
        with_cuda=bool(with_cuda),
        separable=bool(separable),
        include=include_directories,
        define=_tool.definitions(definitions),
        link=link_libraries,
        cuda_option=cuda_options,
        cxx_option=cxx_options,
        link_option=link_options,
        build_type=build_type,
        cuda_root=cuda_root,
        nvcc=nvcc,
        host_compiler=host_compiler,
        glibc=glibc,
        compiler=compiler,
        no_compile=bool(no_compile),
        verbose=bool(verbose),
    )
    arguments += words(tool_options) + _tool.about_this_process()
    with _tool.inline_sources(_source_texts(name, code)) as inline:
        return _tool.ask(
            "build",
            [*arguments, *inline, "--", name, *words(sources)],
            environment,
            str(folder) if folder else None,
        )


def build(name: str, sources: Words = None, **options: Any) -> str:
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


def _ask_for_loadable(
    function: str, name: str, sources: Words, options: dict[str, Any]
) -> dict[str, Any]:
    """Adds to the tool's answer its origin, how to ask again, and how to ask for another GPU."""
    sources, options = _settled(sources), _settled(options)
    # Those may come after a change of folder. A deleted one has no path.
    folder = options.pop("_folder", None) or (os.getcwd() if os.stat(".").st_nlink else None)
    origin = Origin(function, (name, sources), options, folder)
    compiler = options.get("compiler") or "auto"

    def ask(**changes: Any) -> dict[str, Any]:
        return ask_to_build(name, sources, **{**options, **changes}, _folder=folder)

    def build_for(capability: str) -> dict[str, Any]:
        from ._driver import device_options

        more = [*words(options.get("tool_options")), *device_options(capability)]
        return ask(compiler="nvrtc", tool_options=more)

    def ask_again() -> dict[str, Any]:
        return build_for("") if compiler == "nvrtc" else ask(compiler=compiler)

    return {**ask_again(), "origin": origin, "ask_again": ask_again, "build_for": build_for}


def load(name: str, sources: Words = None, **options: Any) -> Any:
    """Builds an op unless the cache has it, and loads it.

    Give `sources` (files), `code` (the text of a CUDA source, or texts by file name), or both. The
    other options are the keywords of add_cuda_op() in lower case: `framework`, `python_module`,
    `stable_abi`, `architectures`, `cudart`, `cuda_optional`, `separable`, `include_directories`,
    `definitions`, `link_libraries`, `cuda_options` and `cxx_options`. docs/runtime.md has the rest.

    Returns the module for `python_module=True`, else `torch.ops.<name>` for a torch op or a portable
    one, else the library as a `ctypes.CDLL`.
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


def ops(name: Word, sources: Words = None, *, packaged: Word | None = None, **options: Any) -> Any:
    """A library's portable ops, as functions of torch, JAX, CuPy or NumPy arrays.

    The arguments are those of `load`. Or give the path of a built library alone, or the name and
    the `packaged` folder as for `load_packaged`.
    """
    if packaged is not None:
        answer = _ask_for_packaged(str(name), packaged, **options)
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

    def build_for(capability: str) -> Any:
        name, sources = origin.arguments
        options = {**origin.options, "_folder": origin.folder}
        return _ask_for_loadable(origin.function, name, sources, options)["build_for"](capability)

    answer = {**origin.answer, "origin": origin, "build_for": build_for}
    path = answer["library"]
    if not os.path.exists(path) or (
        "modules" not in answer and _ask_for_built(path)["hash"] != answer["hash"]
    ):
        raise ReloadError(
            f"{path} has changed since the process that pickled its op opened it",
            "start that process again",
        )
    return _open.open_functions(answer) if origin.function == "ops" else _open.open_op(answer)
