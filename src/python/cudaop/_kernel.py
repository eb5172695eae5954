"""Kernels compiled by NVRTC."""

from __future__ import annotations

import operator
import struct
import sys
from typing import Any, Mapping, Sequence

from . import _tool
from ._driver import driver
from ._errors import InputError
from ._tool import Words

# C++ types: how `struct` packs one, and what torch and CuPy call an element of it.
_TYPES = {
    "bool": ("?", "bool"),
    "char": ("b", None),
    "signed char": ("b", "int8"),
    "unsigned char": ("B", None),
    "short": ("h", "int16"),
    "unsigned short": ("H", "uint16"),
    "int": ("i", "int32"),
    "unsigned int": ("I", "uint32"),
    "long": ("q", "int64"),
    "unsigned long": ("Q", "uint64"),
    "long long": ("q", "int64"),
    "unsigned long long": ("Q", "uint64"),
    "__half": ("e", "float16"),
    "__nv_bfloat16": (None, "bfloat16"),
    "float": ("f", "float32"),
    "double": ("d", "float64"),
}


def _address(value: Any, element: str) -> int:
    if hasattr(value, "data_ptr"):
        if not value.is_cuda and not value.is_pinned():
            raise TypeError(f"the tensor is on {value.device}")
        address = value.data_ptr()
    elif hasattr(value, "__cuda_array_interface__"):
        address = value.__cuda_array_interface__["data"][0]
    else:
        if hasattr(value, "_type_"):
            value = getattr(value, "value", value) or 0
        return 0 if value is None else operator.index(value)
    wanted = _TYPES.get(element, (None, None))[1]
    given = str(getattr(value, "dtype", wanted)).replace("torch.", "")
    # Signed and unsigned integers of one size stand in for each other, as do complex numbers and pairs.
    if wanted and given.lstrip("u") != wanted.lstrip("u") and not given.startswith("complex"):
        raise TypeError(f"its elements are {given}")
    return int(address)


def _pack(value: Any, kind: str) -> bytes:
    if kind.endswith("*"):
        return struct.pack(
            "Q", _address(value, kind[:-1].replace(" const", "").replace(" volatile", ""))
        )
    code = _TYPES.get(kind, (None, None))[0]
    if code:
        return struct.pack("=" + code, value.value if hasattr(value, "_type_") else value)
    return bytes(memoryview(value))


def _extent(value: int | Sequence[int], what: str) -> list[int]:
    parts = [operator.index(part) for part in (value if isinstance(value, Sequence) else [value])]
    if not 1 <= len(parts) <= 3 or not all(0 <= part < 2**31 for part in parts):
        raise InputError(
            f"the {what} cannot be {value!r}", "give one to three sizes, each below 2**31"
        )
    return parts + [1] * (3 - len(parts))


def _stream_handle(stream: Any, arguments: Sequence[Any], device: int) -> int:
    if stream is None:
        torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
        if torch and any(isinstance(value, torch.Tensor) for value in arguments):
            stream = torch.cuda.current_stream(device)
        elif cupy and any(isinstance(value, cupy.ndarray) for value in arguments):
            stream = cupy.cuda.get_current_stream(device)
    return int(getattr(stream, "cuda_stream", getattr(stream, "ptr", stream)) or 0)


class Kernel:
    """Call it as `kernel(grid, block, *arguments, stream=None, shared_memory=0)`."""

    def __init__(self, code: str, name: str, options: list[str]) -> None:
        self.name = name
        self._code = code
        self._options = options
        first = self._compile("")
        self.parameters: list[str] = first["parameters"]
        self._driver_path: str = first["driver"]
        self._images = {first["device"]: first}
        # By device: the function, and the sizes of its parameters.
        self._loaded: dict[int, tuple[Any, list[int | None]]] = {}

    def _compile(self, capability: str) -> dict[str, Any]:
        with _tool.inline_sources({"kernel.cu": self._code}) as inline:
            arguments = [
                *self._options,
                *inline,
                *_tool.about_this_process(),
                f"--device={capability}",
                "--",
                self.name,
            ]
            answer = _tool.ask("kernel", arguments)
        with open(answer["image"], "rb") as image:
            return {**answer, "contents": image.read()}

    def _load(self, device: int) -> tuple[Any, list[int | None]]:
        cuda = driver(self._driver_path)
        capability = cuda.capability(device)
        if capability not in self._images:
            self._images[capability] = self._compile(capability)
        function = cuda.load(
            self._images[capability]["contents"], self._images[capability]["symbol"]
        )
        self._loaded[device] = (
            function,
            [cuda.parameter_size(function, i) for i in range(len(self.parameters))],
        )
        return self._loaded[device]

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
                packed.append(_pack(value, kind))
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
    ) -> None:
        """Launches on the device of the first pointer, and by default on its framework's current stream."""
        extents = _extent(grid, "grid") + _extent(block, "block")
        packed = self._packed(arguments)
        cuda = driver(self._driver_path)
        pointers = (value for value, kind in zip(packed, self.parameters) if kind.endswith("*"))
        owners = (cuda.device_of(int.from_bytes(value, sys.byteorder)) for value in pointers)
        device = next((owner for owner in owners if owner is not None), cuda.current_device())
        with cuda.on_device(device):
            function, sizes = self._loaded.get(device) or self._load(device)
            for index, size in enumerate(sizes):
                if size not in (None, len(packed[index])):
                    raise self._refusal(index, f"it has {len(packed[index])} bytes, not {size}")
            if all(extents[:3]):
                cuda.launch(
                    function,
                    extents,
                    shared_memory,
                    _stream_handle(stream, arguments, device),
                    packed,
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

    `name` is a `__global__` function, or an instance of a template such as "fill<float>".
    """
    arguments = _tool.options(
        include=include_directories,
        define=_tool.definitions(definitions),
        option=options,
        arch=";".join(_tool.words(architectures)),
        verbose=bool(verbose),
    )
    return Kernel(code, name, arguments)
