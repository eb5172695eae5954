"""Kernels compiled by NVRTC."""

from __future__ import annotations

import ctypes
import operator
import re
import struct
import sys
from typing import Any, Mapping, NamedTuple, Sequence

from . import _kernel_arguments as values
from . import _tool
from ._driver import Driver, checked, device_options, driver, launch, launcher
from ._errors import IncompatibleError, InputError
from ._native import native_module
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
}


def _extent(value: int | Sequence[int], what: str) -> list[int]:
    parts = [operator.index(part) for part in (value if isinstance(value, Sequence) else [value])]
    if not 1 <= len(parts) <= 3 or not all(0 <= part < 2**31 for part in parts):
        raise InputError(
            f"the {what} cannot be {value!r}", "give one to three sizes, each below 2**31"
        )
    return parts + [1] * (3 - len(parts))


def _as_cxx(value: object) -> str:
    text = value.__name__ if isinstance(value, type) else str(value).replace("torch.", "")
    return text.lower() if isinstance(value, bool) else _CXX_TYPES.get(text, text)


class _Loaded(NamedTuple):
    module: ctypes.c_void_p
    kernel: ctypes.c_void_p
    sizes: list[int | None]


class Kernel:
    """Call it as `kernel(grid, block, *arguments, stream=None, shared_memory=0)`."""

    def __init__(self, code: str, name: str, options: list[str]) -> None:
        self.name = name
        self._code = code
        self._options = options
        self._images: dict[str, dict[str, Any]] = {}
        self._loaded: dict[int, _Loaded] = {}
        self._variants: dict[Any, Kernel] = {}
        # How the native module repeats the last launch.
        self._plan: tuple[Any, ...] | None = None
        self._launch_again: Any = None
        if not _FIELD.search(name):
            self._first()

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
        return self._first()["parameters"]  # type: ignore[no-any-return]

    @property
    def image(self) -> str:
        """The file that NVRTC made, for `cudaop inspect`."""
        return str(self._first()["image"])

    def specialize(self, **choice: object) -> Kernel:
        """The kernel with these values for the `{fields}` in its name, and the others as macros."""
        key = tuple(choice.items()), tuple(map(type, choice.values()))
        if key not in self._variants:
            texts = {name: _as_cxx(value) for name, value in choice.items()}
            name = _FIELD.sub(lambda field: texts.get(field[1], field[0]), self.name)
            macros = sorted(set(texts) - set(_FIELD.findall(self.name)))
            options = [
                one
                for one in self._options
                if one.split("=")[:2] not in [["--define", m] for m in macros]
            ]
            options += _tool.options(define=[f"{macro}={texts[macro]}" for macro in macros])
            self._variants[key] = Kernel(self._code, name, options)
        return self._variants[key]

    def _compile(self, capability: str) -> dict[str, Any]:
        with _tool.inline_sources({"kernel.cu": self._code}) as inline:
            arguments = [*self._options, *inline, *_tool.about_this_process()]
            answer = _tool.ask("kernel", [*arguments, *device_options(capability), "--", self.name])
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
        stream = ctypes.c_void_p(values.stream_getter([], device)())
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
        """Copies bytes, a NumPy value or a ctypes value into a `__constant__` or `__device__` variable."""
        self._copy_variable(name, device, bytes(memoryview(value)))

    def get_variable(self, name: str, *, device: int | None = None) -> bytes:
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
    ) -> None:
        """Launches on the device of the first pointer, and by default on its framework's current stream."""
        is_plain = stream is None and cluster is None and not cooperative
        plan = self._plan
        if plan and is_plain and self._launch_again(plan, grid, block, arguments, shared_memory):
            return
        shape = _extent(grid, "grid") + _extent(block, "block")
        shape += [0, 0, 0] if cluster is None else _extent(cluster, "cluster")
        shape += [_extent(shared_memory, "shared memory")[0], bool(cooperative)]
        packed = self._packed(arguments)
        cuda = self._driver()
        pointers = (value for value, kind in zip(packed, self.parameters) if kind.endswith("*"))
        owners = (cuda.device_of(int.from_bytes(value, sys.byteorder)) for value in pointers)
        device = next((owner for owner in owners if owner is not None), cuda.current_device())
        current_stream = values.stream_getter(arguments, device)
        handle = current_stream() if stream is None else values.stream_handle(stream)
        others = values.other_streams(arguments)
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
    fields, as in "fill<{T}>", nothing is compiled until `specialize` gives them.
    """
    arguments = _tool.options(
        include=include_directories,
        define=_tool.definitions(definitions),
        option=options,
        arch=";".join(_tool.words(architectures)),
        verbose=bool(verbose),
    )
    return Kernel(code, name, arguments)
