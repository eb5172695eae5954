"""The options that `load`, `ops` and `build` share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable, Mapping, TypedDict, TypeVar

from ._tool import Word, Words

if TYPE_CHECKING:
    import inspect

_Function = TypeVar("_Function", bound=Callable[..., Any])


class BuildOptions(TypedDict, total=False):
    """Where an option takes a list, it also takes one item.

    code: The text of a CUDA source, or a dict of texts by file name, headers too.
    framework: "torch" or "jax", for sources that include its headers. With "none", `load` returns a
        plain library.
    python_module: Build a Python extension module, as with pybind11.
    abi3: Keep the module to the limited API of this Python, as "3.9".
    stable_abi: Keep to the stable ABI of this torch, as "2.10".
    architectures: The GPUs to build for, as "8.0 9.0+PTX". The default is the visible ones.
    source_architectures: A dict that gives some files their own architectures.
    cudart: "auto", "static" or "shared".
    cuda_optional: Build without CUDA where no GPU is visible.
    with_cuda: Give the toolkit to an op that has no .cu file.
    separable: Relocatable device code, so that a kernel may call into other sources.
    include_directories: Where your headers are.
    definitions: Macros, as a list of NAME=VALUE or a dict of strings, numbers and booleans.
    link_libraries: Files, or names such as "cublas".
    cuda_options: For nvcc or NVRTC.
    cxx_options: For the compiler of C and C++ sources.
    link_options: For the link.
    build_type: As CMake's. Without one, code is optimised as for "Release", but `assert` stays live.
    cuda_root: Use this toolkit, or fail.
    nvcc: Use this nvcc, or fail.
    host_compiler: Use this C++ compiler, or fail.
    glibc: "2.28" builds for old systems, with a downloaded g++.
    compiler: "nvrtc" builds kernel ops with no nvcc, and "nvcc" never uses NVRTC. The default is nvcc,
        or NVRTC where no toolchain fits and all ops are kernel ops.
    compile_commands: Add the sources to this compile_commands.json, for clangd. It needs a toolkit.
    no_compile: Fail if the op is not in the cache.
    verbose: Say why something is built.
    tool_options: Further options for `cudaop build`.
    environment: Further environment variables for it.
    """

    code: str | Mapping[str, str] | None
    framework: str | None
    python_module: bool
    abi3: str | None
    stable_abi: str | None
    architectures: Words
    source_architectures: Mapping[Word, Words] | None
    cudart: str | None
    cuda_optional: bool
    with_cuda: bool
    separable: bool
    include_directories: Words
    definitions: Words | Mapping[str, object]
    link_libraries: Words
    cuda_options: Words
    cxx_options: Words
    link_options: Words
    build_type: str | None
    cuda_root: Word | None
    nvcc: Word | None
    host_compiler: Word | None
    glibc: str | None
    compiler: str | None
    compile_commands: Word | None
    no_compile: bool
    verbose: bool
    tool_options: Words
    environment: Mapping[str, str] | None


class _WithOptions:
    """Has the signature of a function, with the options in place of its `**options`. That is made
    only when it is asked for, since `inspect` is slow to import."""

    def __init__(self, function: Any) -> None:
        self.function = function

    @property
    def __signature__(self) -> inspect.Signature:
        import inspect

        own = inspect.signature(self.function, follow_wrapped=False)
        parameters = [*own.parameters.values()][:-1]
        for name, reference in BuildOptions.__annotations__.items():
            kind = getattr(reference, "__forward_arg__", reference)
            default = False if kind == "bool" else None
            parameters.append(
                inspect.Parameter(
                    name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind
                )
            )
        return own.replace(parameters=parameters)


def shows_options(function: _Function) -> _Function:
    """For a function that takes them as `**options`: `help()` then lists and explains them."""
    vars(function)["__wrapped__"] = _WithOptions(function)
    function.__doc__ = f"{(function.__doc__ or '').rstrip()}\n\n    {BuildOptions.__doc__}"
    return function
