"""`load` and `load_inline` with the arguments of `torch.utils.cpp_extension`."""

from __future__ import annotations

import importlib
import json
import os
import shlex
from typing import Any, Mapping, Sequence

from . import _open
from ._errors import InputError
from ._load import ask_to_build
from ._tool import Word, Words, words

__all__ = ["load", "load_inline"]


def _flags(flags: Words) -> list[str]:
    """torch pastes these into a shell command, so one may hold several words, or quotes."""
    try:
        return shlex.split(" ".join(words(flags)))
    except ValueError as error:
        raise InputError(
            f"cannot split the flags {words(flags)}: {error}\nfix: quote them as for a shell"
        ) from None


def _cache_setting(build_directory: Word | None) -> dict[str, str]:
    folder = build_directory
    if not folder and not os.environ.get("CUDAOP_CACHE_DIR"):
        folder = os.environ.get("TORCH_EXTENSIONS_DIR")
    return {"CUDAOP_CACHE_DIR": os.path.join(folder, "cudaop")} if folder else {}


def _refuse_sycl(*arguments: object) -> None:
    if any(arguments):
        raise InputError(
            "CudaOp does not build SYCL code\nfix: use torch.utils.cpp_extension for this extension"
        )


def _load(
    name: str,
    sources: Words,
    code: Mapping[str, str] | None,
    flags: tuple[Words, Words, Words, Words],
    build_directory: Word | None,
    verbose: bool,
    with_cuda: bool | None,
    is_python_module: bool,
    is_standalone: bool = False,
) -> Any:
    importlib.import_module("torch")
    cflags, cuda_cflags, ldflags, include_paths = flags
    answer = ask_to_build(
        name,
        sources,
        code=code,
        framework="torch",
        python_module=is_python_module,
        with_cuda=bool(with_cuda),
        build_type="None",
        include_directories=include_paths,
        cxx_options=_flags(cflags),
        cuda_options=_flags(cuda_cflags),
        link_options=_flags(ldflags),
        link_libraries=None if is_python_module or is_standalone else "torch_python",
        verbose=verbose,
        tool_options="--executable" if is_standalone else None,
        environment=_cache_setting(build_directory),
    )
    op = None if is_standalone else _open.open_op(answer)
    return op if is_python_module else answer["library"]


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
            "is_python_module and is_standalone exclude each other\nfix: pass is_python_module=False"
        )
    flags = (extra_cflags, extra_cuda_cflags, extra_ldflags, extra_include_paths)
    return _load(
        name,
        sources,
        None,
        flags,
        build_directory,
        verbose,
        with_cuda,
        is_python_module,
        is_standalone,
    )


def _bindings(functions: Words | Mapping[str, str], wrap_errors: bool) -> list[str]:
    documented = (
        functions if isinstance(functions, Mapping) else {name: name for name in words(functions)}
    )
    lines = ["PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {"]
    for name, docstring in documented.items():
        function = f"torch::wrap_pybind_function({name})" if wrap_errors else name
        lines.append(f'  m.def("{name}", {function}, {json.dumps(docstring, ensure_ascii=False)});')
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
) -> Any:
    """As `load`, from the text of the sources, with bindings for `functions`."""
    _refuse_sycl(sycl_sources, with_sycl)
    bindings = [] if functions is None else _bindings(functions, with_pytorch_error_handling)
    code = {
        "main.cpp": _joined(
            [] if no_implicit_headers else ["torch/extension.h"], words(cpp_sources) + bindings
        )
    }
    if cuda_sources:
        headers = [] if no_implicit_headers else ["torch/types.h", "cuda.h", "cuda_runtime.h"]
        code["cuda.cu"] = _joined(headers, words(cuda_sources))
    flags = (extra_cflags, extra_cuda_cflags, extra_ldflags, extra_include_paths)
    return _load(name, None, code, flags, build_directory, verbose, with_cuda, is_python_module)
