"""The CUDA driver, for loading what NVRTC has compiled. Launches go through libcudaop_kernels.so."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
from ctypes import byref, c_int, c_size_t, c_void_p
from typing import Any, Iterator, Sequence

from . import _tool
from ._errors import Error, IncompatibleError, InputError

_CAPABILITY_MAJOR = 75
_POINTER_DEVICE = 9
_WITHOUT_TIMING = 2


@functools.lru_cache(maxsize=None)
def launcher() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(_tool.installed_library("libcudaop_kernels.so"))
    except OSError as error:
        raise Error(f"cannot load CudaOp's launcher: {error}", "install CudaOp again") from None
    library.cudaop_launch.restype = library.cudaop_load_kernel.restype = ctypes.c_char_p
    library.cudaop_tensor_map.restype = ctypes.c_char_p
    library.cudaop_make_op.restype = library.cudaop_table_of_kernels.restype = c_void_p
    return library


class Driver:
    def __init__(self, path: str) -> None:
        try:
            self._library = ctypes.CDLL(path or "libcuda.so.1")
        except OSError as error:
            raise IncompatibleError(
                f"cannot load the driver: {error}", "launch kernels on a machine with an NVIDIA GPU"
            ) from None
        self._contexts: dict[int, c_void_p] = {}
        self.call("cuInit", 0)

    def call(self, name: str, *arguments: Any) -> None:
        status = getattr(self._library, name)(*arguments)
        if status != 0:
            text = ctypes.c_char_p(b"")
            self._library.cuGetErrorString(status, byref(text))
            raise Error(f"{name} failed: {(text.value or b'error').decode()} ({status})")

    def ask(self, kind: Any, name: str, *arguments: Any) -> Any:
        result = kind()
        self.call(name, byref(result), *arguments)
        return result

    def capability(self, device: int) -> str:
        parts = (_CAPABILITY_MAJOR, _CAPABILITY_MAJOR + 1)
        return ".".join(
            str(self.ask(c_int, "cuDeviceGetAttribute", part, device).value) for part in parts
        )

    def device_of(self, address: int) -> int | None:
        device = c_int()
        status = self._library.cuPointerGetAttribute(
            byref(device), _POINTER_DEVICE, c_void_p(address)
        )
        return device.value if status == 0 else None

    def current_device(self) -> int:
        device = c_int(0)
        self._library.cuCtxGetDevice(byref(device))
        return device.value

    @contextlib.contextmanager
    def on_device(self, device: int) -> Iterator[None]:
        """Makes the context current that torch, CuPy and cudart share."""
        if device not in self._contexts:
            self._contexts[device] = self.ask(c_void_p, "cuDevicePrimaryCtxRetain", device)
        self.call("cuCtxPushCurrent_v2", self._contexts[device])
        try:
            yield
        finally:
            self.ask(c_void_p, "cuCtxPopCurrent_v2")

    def module(self, image: bytes) -> c_void_p:
        return self.ask(c_void_p, "cuModuleLoadData", image)  # type: ignore[no-any-return]

    def function(self, module: c_void_p, symbol: str) -> c_void_p:
        return self.ask(c_void_p, "cuModuleGetFunction", module, symbol.encode())  # type: ignore[no-any-return]

    def variable(self, module: c_void_p, name: str) -> tuple[c_void_p, int]:
        """Its address and size."""
        parts = name.split("::")
        symbol = (
            "_ZN" + "".join(f"{len(part)}{part}" for part in parts) + "E" if parts[1:] else name
        )
        address, size = c_void_p(), c_size_t()
        if self._library.cuModuleGetGlobal_v2(byref(address), byref(size), module, symbol.encode()):
            raise InputError(
                f"the code has no variable {name}",
                "name a __constant__ or __device__ variable that is not static",
            )
        return address, size.value

    def parameter_size(self, function: Any, index: int) -> int | None:
        """None before CUDA 12.4."""
        if not hasattr(self._library, "cuFuncGetParamInfo"):
            return None
        offset, size = c_size_t(), c_size_t()
        self.call("cuFuncGetParamInfo", function, c_size_t(index), byref(offset), byref(size))
        return size.value

    def order(self, first: int, then: int) -> None:
        """Makes one stream wait for what another holds now."""
        event = self.ask(c_void_p, "cuEventCreate", _WITHOUT_TIMING)
        try:
            self.call("cuEventRecord", event, c_void_p(first))
            self.call("cuStreamWaitEvent", c_void_p(then), event, 0)
        finally:
            self.call("cuEventDestroy_v2", event)

    def is_capturing(self, stream: int) -> bool:
        status = c_int()
        return bool(
            self._library.cuStreamIsCapturing(c_void_p(stream), byref(status)) or status.value
        )


driver = functools.lru_cache(maxsize=None)(Driver)


def running_driver() -> Driver | None:
    """The driver if this thread is already using a GPU. Asking it then starts nothing."""
    try:
        library = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
        return driver("") if library.cuCtxGetDevice(byref(c_int())) == 0 else None
    except (OSError, AttributeError):
        return None


def device_options(capability: str = "") -> list[str]:
    """Tells the tool of the GPU, which is quicker than its own look."""
    cuda = running_driver()
    if not cuda:
        return [f"--device={capability}"] * bool(capability)
    version = cuda.ask(c_int, "cuDriverGetVersion").value
    return _tool.options(
        device=capability or cuda.capability(cuda.current_device()),
        driver_version=f"{version // 1000}.{version % 1000 // 10}",
    )


def checked(error: bytes | None) -> None:
    if error:
        raise Error(error.decode(errors="replace"))


def launch(
    name: str, kernel: c_void_p, shape: Sequence[int], stream: int, arguments: Sequence[bytes]
) -> None:
    """`shape` has the fields of a LaunchShape."""
    pointers = (ctypes.c_char_p * len(arguments))(*arguments)
    sizes = (ctypes.c_uint * len(shape))(*shape)
    checked(launcher().cudaop_launch(name.encode(), kernel, sizes, c_void_p(stream), pointers))
