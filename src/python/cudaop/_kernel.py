"""Kernels compiled by NVRTC."""

from __future__ import annotations

import contextlib
import ctypes
import operator
import os
import re
import struct
import sys
from typing import Any, Mapping, NamedTuple, Sequence

from . import _kernel_arguments as values
from . import _tool
from ._driver import Driver, checked, device_options, driver, launch, launcher
from ._errors import CompileError, IncompatibleError, InputError, ReloadError
from ._native import native_module
from ._ops.scalars import python_scalar
from ._streams import other_streams, stream_getter, stream_handle
from ._tool import Words

_FIELD = re.compile(r"\{([A-Za-z_]\w*)\}")
_CXX_TYPES = {
    "float32": "float",
    "float64": "double",
    "float16": "__half",
    "bfloat16": "__nv_bfloat16",
    "float8_e4m3fn": "__nv_fp8_e4m3",
    "float8_e5m2": "__nv_fp8_e5m2",
    "int8": "signed char",
    "uint8": "unsigned char",
    "int16": "short",
    "int32": "int",
    "int64": "long",
    "uint16": "unsigned short",
    "uint32": "unsigned int",
    "uint64": "unsigned long",
}


def _extent(value: int | Sequence[int], what: str) -> list[int]:
    parts = [operator.index(part) for part in (value if isinstance(value, Sequence) else [value])]
    if not 1 <= len(parts) <= 3 or not all(0 <= part < 2**31 for part in parts):
        raise InputError(
            f"the {what} cannot be {value!r}", "give one to three sizes, each below 2**31"
        )
    return parts + [1] * (3 - len(parts))


def _as_cxx(value: object) -> str:
    if isinstance(value, type):
        return _CXX_TYPES.get(value.__name__, value.__name__)
    if isinstance(python_scalar(value), bool):
        return "true" if value else "false"
    text = _tool.cxx_text(value).replace("torch.", "")
    return _CXX_TYPES.get(text, text)


def _is_constant(value: object) -> bool:
    """Whether all that equals it, now and later, has the same text. 0.0 equals -0.0."""
    return not hasattr(value, "ndim") and not isinstance(value, float)


class _Loaded(NamedTuple):
    module: ctypes.c_void_p
    kernel: ctypes.c_void_p
    sizes: list[int | None]


class Kernel:
    """What `cudaop.kernel` returns. Call it to launch."""

    def __init__(
        self, code: str, name: str, options: list[str], family: list[Any] | None = None
    ) -> None:
        self.name = name
        self._code = code
        self._options = options
        # Shared with all that are specialised from one kernel. It holds the first to be compiled,
        # for which GPU, and the tool's answer.
        self._family = [] if family is None else family
        self._images: dict[str, dict[str, Any]] = {}
        self._loaded: dict[int, _Loaded] = {}
        self._variants: dict[Any, Kernel] = {}
        self._variable_types: dict[str, str] = {}
        # How the native module repeats the last launch.
        self._plan: tuple[Any, ...] | None = None
        self._launch_again: Any = None
        if not _FIELD.search(name):
            self._first()

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self._code, self.name, self._options)

    def _identity(self) -> str:
        """Differs for other code, options or headers."""
        inputs = "" if _FIELD.search(self.name) else self._first()["inputs_hash"]
        return repr((self._code, self.name, self._options, inputs))

    def _first(self) -> dict[str, Any]:
        if field := _FIELD.search(self.name):
            raise InputError(
                f"{self.name} is not complete", f"call specialize({field[1]}=...) first"
            )
        if not self._images:
            first = self._compile("")
            self._images[first["device"]] = first
        return next(iter(self._images.values()))

    @property
    def parameters(self) -> list[str]:
        """The C++ type of each."""
        return self._first()["parameters"]  # type: ignore[no-any-return]

    @property
    def image(self) -> str:
        """The file that NVRTC made, for `cudaop inspect`."""
        return str(self._first()["image"])

    def specialize(self, **choice: object) -> Kernel:
        """The kernel with these values for the `{fields}` in its name, and the others as macros.

        A dtype becomes its C++ type, whose header the code must include. Each choice is compiled once.
        Once a header has changed, a new choice raises `ReloadError` until you call `kernel` again.
        """
        key = tuple(choice.items()), tuple(map(type, choice.values()))
        with contextlib.suppress(KeyError, TypeError):
            return self._variants[key]
        texts = {name: _as_cxx(value) for name, value in choice.items()}
        spelled = tuple(sorted(texts.items()))
        if spelled not in self._variants:
            name = _FIELD.sub(lambda field: texts.get(field[1], field[0]), self.name)
            macros = sorted(set(texts) - set(_FIELD.findall(self.name)))
            options = [
                one
                for one in self._options
                if one.split("=")[:2] not in [["--define", m] for m in macros]
            ]
            options += _tool.options(define=[f"{macro}={texts[macro]}" for macro in macros])
            self._variants[spelled] = Kernel(self._code, name, options, self._family)
        if all(map(_is_constant, choice.values())):
            self._variants[key] = self._variants[spelled]
        return self._variants[spelled]

    def _compile(self, capability: str) -> dict[str, Any]:
        """A kernel and its specialisations are one version of the code, on every GPU."""
        answer = self._ask(capability)
        if not self._family:
            self._family += [self, answer]
        elif "include" in self._code + "".join(self._options):
            first, before = self._family
            now = first._ask(before["device"])
            if any(now[key] != before[key] for key in ("inputs_hash", "contents")):
                raise ReloadError(
                    f"a header has changed since {first.name} was compiled, so {self.name} would "
                    "be of another version",
                    "call cudaop.kernel() again",
                )
        return answer

    def _ask(self, capability: str) -> dict[str, Any]:
        with _tool.inline_sources({"kernel.cu": self._code}) as inline:
            arguments = [*self._options, *inline, *_tool.about_this_process()]
            arguments += [*device_options(capability), "--", self.name]
            answer = _tool.ask("kernel", arguments)
        with open(answer["image"], "rb") as image:
            return {**answer, "contents": image.read()}

    def _driver(self) -> Driver:
        first = self._first()
        if first["architecture"].startswith("gfx"):
            raise IncompatibleError(
                f"{self.name} is compiled for {first['architecture']}, and CudaOp launches only on NVIDIA's GPUs",
                "load its `image` with HIP's hipModuleLoad",
            )
        return driver(first["driver"])

    def _load(self, device: int) -> _Loaded:
        if device not in self._loaded:
            cuda = self._driver()
            capability = cuda.capability(device)
            if capability not in self._images:
                self._images[capability] = self._compile(capability)
            module = cuda.module(self._images[capability]["contents"])
            function = cuda.function(module, self._images[capability]["symbol"])
            kernel = ctypes.c_void_p()
            checked(launcher().cudaop_load_kernel(function, ctypes.byref(kernel)))
            sizes = [cuda.parameter_size(function, i) for i in range(len(self.parameters))]
            self._loaded.setdefault(device, _Loaded(module, kernel, sizes))
        return self._loaded[device]

    def _copy_variable(self, name: str, device: int | None, data: bytes | None) -> bytes:
        cuda = self._driver()
        device = cuda.current_device() if device is None else device
        stream = ctypes.c_void_p(stream_getter([], device)())
        with cuda.on_device(device):
            address, size = cuda.variable(self._load(device).module, name)
            if data is not None and len(data) != size:
                raise InputError(
                    f"{name} has {size} bytes, not {len(data)}", "pass a value of its type"
                )
            if cuda.is_capturing(stream.value or 0):
                raise InputError(
                    f"{name} cannot be copied while a CUDA graph is captured", "copy it before"
                )
            buffer = ctypes.create_string_buffer(data or b"", size)
            ends = (buffer, address) if data is None else (address, buffer)
            cuda.call("cuMemcpyAsync", *ends, ctypes.c_size_t(size), stream)
            cuda.call("cuStreamSynchronize", stream)
        return buffer.raw

    def set_variable(self, name: str, value: Any, *, device: int | None = None) -> None:
        """Sets a `__constant__` or `__device__` variable. Bytes are copied as they are, a number is
        converted, and a NumPy array must have the variable's element type."""
        kind = "" if isinstance(value, (bytes, bytearray)) else self._element_type(name)
        try:
            data = values.pack_variable(value, kind)
        except (TypeError, OverflowError, struct.error) as error:
            raise InputError(f"the value does not fit {name}: {error}", f"pass {kind}") from None
        self._copy_variable(name, device, data)

    def _element_type(self, variable: str) -> str:
        """NVRTC tells it, as that of a kernel's parameter."""
        if variable not in self._variable_types:
            code = (
                f"{self._code}\ntemplate <class cudaop_T> __global__ void cudaop_of(cudaop_T*) {{}}"
            )
            try:
                [pointer] = Kernel(
                    code, f"cudaop_of<decltype({variable})>", self._options
                ).parameters
            except CompileError:
                raise InputError(
                    f"the code has no variable {variable}",
                    "name a __constant__ or __device__ variable that is not static",
                ) from None
            pattern = r" const| volatile|\*$| \(\*\) (\[\d*\])+$"
            self._variable_types[variable] = re.sub(pattern, "", pointer)
        return self._variable_types[variable]

    def get_variable(self, name: str, *, device: int | None = None) -> bytes:
        """The bytes of such a variable. Each kernel has its own on each GPU."""
        return self._copy_variable(name, device, None)

    def _refusal(self, index: int, reason: object) -> InputError:
        kind = self.parameters[index]
        return InputError(
            f"argument {index + 1} of {self.name} does not fit: {reason}",
            f"pass a {kind}{' on the GPU' * kind.endswith('*')}",
        )

    def _packed(self, arguments: Sequence[Any]) -> list[bytes]:
        if len(arguments) != len(self.parameters):
            raise InputError(
                f"{self.name} takes {len(self.parameters)} arguments, not {len(arguments)}",
                f"pass ({', '.join(self.parameters)})",
            )
        packed = []
        for index, (value, kind) in enumerate(zip(arguments, self.parameters)):
            try:
                packed.append(values.pack(value, kind))
            except (TypeError, OverflowError, struct.error) as error:
                raise self._refusal(index, error) from None
        return packed

    def __call__(
        self,
        grid: int | Sequence[int],
        block: int | Sequence[int],
        *arguments: Any,
        stream: Any = None,
        shared_memory: int = 0,
        cluster: int | Sequence[int] | None = None,
        cooperative: bool = False,
        dependent: bool = False,
    ) -> None:
        """Launches on the device of the first pointer, and by default on its framework's current stream.

        stream: One of torch or CuPy, or its handle.
        shared_memory: Dynamic shared memory in bytes.
        cluster: The blocks in a cluster.
        dependent: Programmatic dependent launch.
        """
        is_plain = stream is None and cluster is None and not cooperative and not dependent
        plan = self._plan
        if plan and is_plain and self._launch_again(plan, grid, block, arguments, shared_memory):
            return
        shape = _extent(grid, "grid") + _extent(block, "block")
        shape += [0, 0, 0] if cluster is None else _extent(cluster, "cluster")
        shape += [_extent(shared_memory, "shared memory")[0], bool(cooperative), bool(dependent)]
        packed = self._packed(arguments)
        cuda = self._driver()
        pointers = (value for value, kind in zip(packed, self.parameters) if kind.endswith("*"))
        owners = (cuda.device_of(int.from_bytes(value, sys.byteorder)) for value in pointers)
        device = next((owner for owner in owners if owner is not None), cuda.current_device())
        current_stream = stream_getter(arguments, device)
        handle = current_stream() if stream is None else stream_handle(stream)
        others = other_streams(arguments)
        with cuda.on_device(device):
            loaded = self._load(device)
            for index, size in enumerate(loaded.sizes):
                if size not in (None, len(packed[index])):
                    raise self._refusal(index, f"it has {len(packed[index])} bytes, not {size}")
            # 1 is the default stream's other name.
            for other in others - {handle or 1}:
                cuda.order(other, handle)
            launch(self.name, loaded.kernel, shape, handle, packed)
            for other in others - {handle or 1}:
                cuda.order(handle, other)
        if is_plain and not others and (native := native_module()):
            has_one_gpu = cuda.ask(ctypes.c_int, "cuDeviceGetCount").value == 1
            rules = [
                values.shortcut_for(*one, has_one_gpu)
                for one in zip(arguments, self.parameters, packed)
            ]
            self._launch_again = native.launch_kernel
            self._plan = (
                (loaded.kernel.value, device, current_stream, tuple(rules)) if all(rules) else None
            )


def kernel(
    code: str,
    name: str,
    *,
    include_directories: Words = None,
    definitions: Words | Mapping[str, object] = None,
    options: Words = None,
    architectures: Words = None,
    verbose: bool = False,
) -> Kernel:
    """Compiles device code with NVRTC unless the cache has it. No nvcc is needed.

    `name` is a `__global__` function, or an instance of a template such as "fill<float>". With
    fields, as in "fill<{T}>", nothing is compiled until `specialize` gives them. A name without fields
    is compiled at once, so its macros need a first value in `definitions`. `options` are NVRTC's own.
    """
    arguments = _tool.options(
        include=map(os.path.abspath, _tool.words(include_directories)),
        define=_tool.definitions(definitions),
        option=options,
        arch=";".join(_tool.words(architectures)),
        verbose=bool(verbose),
    )
    return Kernel(code, name, arguments)
