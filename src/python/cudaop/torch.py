"""`load` and `load_inline` with the arguments of `torch.utils.cpp_extension`."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import os
import re
import sys
from types import BuiltinFunctionType, ModuleType
from typing import Any, Callable, ContextManager, Iterator, Mapping, Sequence

from . import _open, _tool
from ._errors import IncompatibleError, InputError, ReloadError
from ._tool import Word, Words, words

__all__ = ["load", "load_inline"]

# For each name, the number of each build that this process has asked for, by its hash.
_versions: dict[str, dict[str, int]] = {}
# The builds that had to be made again under their numbered names.
_rebuilt: set[str] = set()
# Generated bindings are compiled under this name, so that they serve a module of any name.
_BINDINGS = "cudaop_bindings"


class MissingSourceError(InputError, FileNotFoundError):
    """A source does not exist."""


class CannotImportError(IncompatibleError, ImportError):
    """A module was built, but cannot be imported."""


class CannotOpenError(IncompatibleError, OSError):
    """A library was built, but cannot be loaded."""


class CannotReimportError(ReloadError, ImportError):
    """A module defines what this process has already."""


@contextlib.contextmanager
def _errors_as_torchs(sources: list[str], is_python_module: bool) -> Iterator[None]:
    """Raises errors that a handler written for either loader catches."""
    try:
        yield
    except (InputError, IncompatibleError, ReloadError) as error:
        kinds: dict[type, type] = {
            IncompatibleError: CannotImportError if is_python_module else CannotOpenError
        }
        if is_python_module:
            kinds[ReloadError] = CannotReimportError
        if not all(map(os.path.exists, sources)):
            kinds[InputError] = MissingSourceError
        if type(error) not in kinds:
            raise
        raise kinds[type(error)](error.cause, error.fix) from error.__cause__


def _cache_setting(folder: str | None) -> dict[str, str]:
    if not folder and not os.environ.get("CUDAOP_CACHE_DIR"):
        folder = os.environ.get("TORCH_EXTENSIONS_DIR")
    return {"CUDAOP_CACHE_DIR": os.path.join(folder, "cudaop")} if folder else {}


def _refuse_sycl(*arguments: object) -> None:
    if any(arguments):
        raise InputError(
            "CudaOp does not build SYCL code", "use torch.utils.cpp_extension for this extension"
        )


def _read_flags(
    flags: Sequence[list[str]], folder: str | None
) -> tuple[Sequence[list[str]], str | None]:
    """The words of each group of flags, and the folder from which their paths count."""
    if folder:
        with contextlib.suppress(OSError):  # The tool says what is wrong with its cache's place.
            os.makedirs(folder, exist_ok=True)
    folder = folder if folder and os.path.isdir(folder) else None
    if not any(flags):
        return flags, folder
    from . import _flags

    folder = _flags.working_folder(flags, folder)
    return [_flags.split(group, folder or "") for group in flags], folder


def _placed(built: str, folder: str | None, file_name: str) -> ContextManager[str]:
    if folder is None:
        return contextlib.nullcontext(built)
    from ._build_directory import placed

    return placed(built, folder, file_name)


def _versioned(name: str, build: str) -> str:
    numbers = _versions.setdefault(name, {})
    number = numbers.setdefault(build, len(numbers))
    return f"{name}_v{number}" if number else name


def _rename(module: ModuleType, name: str) -> None:
    """Modules of pybind11 2 and of plain C may be filled as soon as they are created."""
    for member in vars(module).values():
        if isinstance(member, (type, BuiltinFunctionType)) and member.__module__ == module.__name__:
            with contextlib.suppress(TypeError):  # A static type cannot be changed.
                member.__module__ = name
    if sys.modules.get(module.__name__) is module:
        sys.modules[name] = sys.modules.pop(module.__name__)
    module.__name__, module.__package__ = name, ""


def _import_as(name: str, answer: dict[str, Any]) -> ModuleType:
    spec = _open.module_spec(name, answer["library"])
    assert spec.loader
    namesake = sys.modules.get(name)
    loaded_before = _open.is_loaded(answer["library"])
    module = spec.loader.create_module(spec) if name == answer["name"] else None
    # pybind11 answers with any module that it has made under that name, from whichever file.
    if module is None or (module.__spec__ and not loaded_before):
        private = _open.private_spec(answer)
        module = importlib.util.module_from_spec(private)
        # pybind11 2 names generated bindings as they were compiled, not as they were imported.
        if sys.modules.get(private.name) is module:
            sys.modules[module.__name__] = sys.modules.pop(private.name)
    elif not module.__spec__:
        module.__spec__ = spec
    _rename(module, name)
    module.__file__, module.__loader__ = spec.origin, spec.loader
    if namesake and not isinstance(getattr(namesake, "__loader__", None), type(spec.loader)):
        sys.modules[name] = namesake  # Such as the package that this extension belongs to.
    spec.loader.exec_module(module)
    module.__spec__ = spec
    return module


def _open_as(name: str, shown: str, answer: dict[str, Any], folder: str | None) -> Any:
    with _placed(answer["library"], folder, f"{shown}.so") as path:
        answer = {**answer, "library": path}
        op = _open.open_op(
            {**answer, "name": name}, import_module=lambda _: _import_as(shown, answer)
        )
    return op if answer["python_module"] else path


def _open_versioned(name: str, build: Callable[[str], dict[str, Any]], folder: str | None) -> Any:
    """Only the module and the file get a new name, so that unchanged sources stay cached."""
    answer = build(name)
    shown = _versioned(name, answer["hash"])
    if answer["hash"] not in _rebuilt:
        try:
            return _open_as(name, shown, answer, folder)
        except ReloadError:
            if shown == name or name not in answer["torch_namespaces"]["defined"]:
                raise
    # The namespace may be TORCH_EXTENSION_NAME, which gives each version operators of its own.
    _rebuilt.add(answer["hash"])
    return _open_as(name, shown, build(shown), folder)


def _load(
    name: str,
    sources: Words,
    code: Mapping[str, str],
    flags: tuple[Words, Words, Words],
    include_paths: Words,
    build_directory: Word | None,
    verbose: bool,
    with_cuda: bool | None,
    is_python_module: bool,
    is_standalone: bool = False,
    has_bindings: bool = False,
) -> Any:
    importlib.import_module("torch")
    files = [os.path.abspath(source) for source in words(sources)]
    folder = os.path.abspath(build_directory) if build_directory else None
    groups, working_folder = _read_flags([words(group) for group in flags], folder)
    cflags, cuda_cflags, ldflags = groups
    options = _tool.options(
        framework="torch",
        python_module=bool(is_python_module),
        executable=bool(is_standalone),
        with_cuda=bool(with_cuda),
        build_type="None",
        build_directory=folder,
        include=[os.path.abspath(path.strip()) for path in words(include_paths)],
        cxx_option=cflags,
        nvcc_flag=cuda_cflags,
        link_option=ldflags,
        link=None if is_python_module or is_standalone else "torch_python",
        like_torch=True,
        verbose=bool(verbose),
    )

    def build(op: str) -> dict[str, Any]:
        alias = f"-Wl,--defsym=PyInit_{op}=PyInit_{_BINDINGS}"
        named = _tool.options(link_option=alias if has_bindings and op != _BINDINGS else None)
        with _tool.inline_sources(code) as inline:
            arguments = [*options, *named, *_tool.about_this_process(), *inline, "--", op, *files]
            return _tool.ask("build", arguments, _cache_setting(folder), working_folder)

    with _errors_as_torchs(files, is_python_module):
        if not is_standalone:
            return _open_versioned(name, build, folder)
        answer = build(name)
        with _placed(answer["library"], folder, _versioned(name, answer["hash"])) as path:
            return path


def load(
    name: str,
    sources: Words,
    extra_cflags: Words = None,
    extra_cuda_cflags: Words = None,
    extra_sycl_cflags: Words = None,
    extra_ldflags: Words = None,
    extra_include_paths: Words = None,
    build_directory: Word | None = None,
    verbose: bool = False,
    with_cuda: bool | None = None,
    with_sycl: bool | None = None,
    is_python_module: bool = True,
    is_standalone: bool = False,
    keep_intermediates: bool = True,
) -> Any:
    """Builds and loads an extension. Returns the module, or else the path of what was built."""
    _refuse_sycl(with_sycl)
    if is_python_module and is_standalone:
        raise InputError(
            "is_python_module and is_standalone exclude each other", "pass is_python_module=False"
        )
    flags = (extra_cflags, extra_cuda_cflags, extra_ldflags)
    return _load(
        name,
        sources,
        {},
        flags,
        extra_include_paths,
        build_directory,
        verbose,
        with_cuda,
        is_python_module,
        is_standalone,
    )


def _literal(text: object) -> str:
    """torch pastes a docstring between quotes, so it may be escaped for C++ already, or not."""
    escapes = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r"}
    pattern = r"""\\[nt"'\\]|["\\\n\r]"""
    return '"' + re.sub(pattern, lambda found: escapes.get(found[0], found[0]), str(text)) + '"'


def _bindings(
    functions: Words | Mapping[str, str], wrap_errors: bool, gil_not_used: bool
) -> list[str]:
    documented = (
        functions if isinstance(functions, Mapping) else {name: name for name in words(functions)}
    )
    tag = ", pybind11::mod_gil_not_used()" if gil_not_used else ""
    lines = [f"PYBIND11_MODULE({_BINDINGS}, m{tag}) {{"]
    for name, docstring in documented.items():
        function = f"torch::wrap_pybind_function({name})" if wrap_errors else name
        lines.append(f'  m.def("{name}", {function}, {_literal(docstring)});')
    return [*lines, "}"]


def _joined(headers: Sequence[str], texts: list[str]) -> str:
    return "\n".join(
        [f"#include <{header}>" for header in headers] + [text.lstrip("\ufeff") for text in texts]
    )


def load_inline(
    name: str,
    cpp_sources: str | Sequence[str],
    cuda_sources: str | Sequence[str] | None = None,
    sycl_sources: str | Sequence[str] | None = None,
    functions: Words | Mapping[str, str] = None,
    extra_cflags: Words = None,
    extra_cuda_cflags: Words = None,
    extra_sycl_cflags: Words = None,
    extra_ldflags: Words = None,
    extra_include_paths: Words = None,
    build_directory: Word | None = None,
    verbose: bool = False,
    with_cuda: bool | None = None,
    with_sycl: bool | None = None,
    is_python_module: bool = True,
    with_pytorch_error_handling: bool = True,
    keep_intermediates: bool = True,
    use_pch: bool = False,
    no_implicit_headers: bool = False,
    gil_not_used: bool = False,
) -> Any:
    """As `load`, from the text of the sources, with bindings for `functions`."""
    _refuse_sycl(sycl_sources, with_sycl)
    bindings = (
        [] if functions is None else _bindings(functions, with_pytorch_error_handling, gil_not_used)
    )
    code = {
        "main.cpp": _joined(
            [] if no_implicit_headers else ["torch/extension.h"], words(cpp_sources) + bindings
        )
    }
    if cuda_sources:
        headers = [] if no_implicit_headers else ["torch/types.h", "cuda.h", "cuda_runtime.h"]
        code["cuda.cu"] = _joined(headers, words(cuda_sources))
    flags = (extra_cflags, extra_cuda_cflags, extra_ldflags)
    return _load(
        name,
        None,
        code,
        flags,
        extra_include_paths,
        build_directory,
        verbose,
        with_cuda,
        is_python_module,
        has_bindings=bool(bindings),
    )
