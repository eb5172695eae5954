"""The few calls of the CUDA driver that launching a kernel needs."""

from __future__ import annotations

import contextlib
import ctypes
import functools
from typing import Any, Iterator

from ._errors import Error, IncompatibleError

_CAPABILITY_MAJOR = 75
_POINTER_DEVICE = 9
_MOST_DYNAMIC_SHARED_MEMORY = 8


class Driver:
    def __init__(self, path: str) -> None:
        try:
            self._library = ctypes.CDLL(path or "libcuda.so.1")
        except OSError as error:
            raise IncompatibleError(
                f"cannot load the driver: {error}", "launch kernels on a machine with an NVIDIA GPU"
            ) from None
        self._library.cuLaunchKernel.argtypes = [
            ctypes.c_void_p,
            *[ctypes.c_uint] * 7,
            *[ctypes.c_void_p] * 3,
        ]
        self._contexts: dict[int, ctypes.c_void_p] = {}
        self.call("cuInit", 0)

    def call(self, name: str, *arguments: Any) -> None:
        status = getattr(self._library, name)(*arguments)
        if status != 0:
            text = ctypes.c_char_p(b"")
            self._library.cuGetErrorString(status, ctypes.byref(text))
            raise Error(f"{name} failed: {(text.value or b'error').decode()} ({status})")

    def _ask(self, kind: Any, name: str, *arguments: Any) -> Any:
        result = kind()
        self.call(name, ctypes.byref(result), *arguments)
        return result

    def capability(self, device: int) -> str:
        return ".".join(
            str(
                self._ask(
                    ctypes.c_int, "cuDeviceGetAttribute", _CAPABILITY_MAJOR + part, device
                ).value
            )
            for part in (0, 1)
        )

    def device_of(self, address: int) -> int | None:
        device = ctypes.c_int()
        status = self._library.cuPointerGetAttribute(
            ctypes.byref(device), _POINTER_DEVICE, ctypes.c_void_p(address)
        )
        return device.value if status == 0 else None

    def current_device(self) -> int:
        device = ctypes.c_int(0)
        self._library.cuCtxGetDevice(ctypes.byref(device))
        return device.value

    @contextlib.contextmanager
    def on_device(self, device: int) -> Iterator[None]:
        """Makes the context current that torch, CuPy and cudart share."""
        if device not in self._contexts:
            self._contexts[device] = self._ask(ctypes.c_void_p, "cuDevicePrimaryCtxRetain", device)
        self.call("cuCtxPushCurrent_v2", self._contexts[device])
        try:
            yield
        finally:
            self._ask(ctypes.c_void_p, "cuCtxPopCurrent_v2")

    def load(self, image: bytes, symbol: str) -> Any:
        module = self._ask(ctypes.c_void_p, "cuModuleLoadData", image)
        return self._ask(ctypes.c_void_p, "cuModuleGetFunction", module, symbol.encode())

    def parameter_size(self, function: Any, index: int) -> int | None:
        """None before CUDA 12.4."""
        if not hasattr(self._library, "cuFuncGetParamInfo"):
            return None
        offset, size = ctypes.c_size_t(), ctypes.c_size_t()
        self.call(
            "cuFuncGetParamInfo",
            function,
            ctypes.c_size_t(index),
            ctypes.byref(offset),
            ctypes.byref(size),
        )
        return size.value

    def launch(
        self,
        function: Any,
        extents: list[int],
        shared_memory: int,
        stream: int,
        arguments: list[bytes],
    ) -> None:
        if shared_memory > 48 * 1024:
            self.call("cuFuncSetAttribute", function, _MOST_DYNAMIC_SHARED_MEMORY, shared_memory)
        pointers = (ctypes.c_char_p * len(arguments))(*arguments)
        self.call("cuLaunchKernel", function, *extents, shared_memory, stream, pointers, None)


driver = functools.lru_cache(maxsize=None)(Driver)
