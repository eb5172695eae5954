"""The arguments of a kernel as bytes, and the streams that they call for."""

from __future__ import annotations

import functools
import operator
import re
import struct
import sys
from typing import Any, Callable, Sequence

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
    "float": ("f", "float32"),
    "double": ("d", "float64"),
}
# Bytes and unsigned vectors are how kernels move elements of any type, so they are not here.
_ELEMENTS = {
    r"(__half|__half2|__half_raw|cudaop::Half|cutlass::half_t)": "float16",
    r"(__nv_bfloat162?|__nv_bfloat16_raw|cudaop::BFloat16|cutlass::bfloat16_t)": "bfloat16",
    r"(__nv_fp8(x[24])?_e4m3|cudaop::Float8<3u?>|cutlass::float_e4m3_t)": "float8_e4m3fn",
    r"(__nv_fp8(x[24])?_e5m2|cudaop::Float8<2u?>|cutlass::float_e5m2_t)": "float8_e5m2",
    r"__nv_fp8(x[24])?_e8m0": "float8_e8m0fnu",
    r"(float[1-4]|.*::[cC]omplex<float>)": "float32",
    r"(double[1-4](_\w+)?|.*::[cC]omplex<double>)": "float64",
    r"char[1-4]": "int8",
    r"short[1-4]": "int16",
    r"int[1-4]": "int32",
    r"long(long)?[1-4](_\w+)?": "int64",
}
_PAIRS = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}


def _check_elements(value: Any, given: str, pointee: str) -> None:
    wanted = _TYPES.get(pointee, (None, None))[1] or next(
        (element for pattern, element in _ELEMENTS.items() if re.fullmatch(pattern, pointee)), None
    )
    # Signed and unsigned integers of one size stand in for each other, and bytes for 8-bit floats.
    is_storage = given == "uint8" and "float8" in (wanted or "")
    if wanted and _PAIRS.get(given, given).lstrip("u") != wanted.lstrip("u") and not is_storage:
        raise TypeError(f"its elements are {given}")
    if is_torch(value) and (value.is_conj() or value.is_neg()):
        raise TypeError("its signs are not in its memory; use resolve_conj() and resolve_neg()")


def is_torch(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_cupy(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("cupy"), "ndarray", ()))


def element_of(value: Any) -> str:
    if hasattr(value, "dtype") or not hasattr(value, "__cuda_array_interface__"):
        return str(getattr(value, "dtype", "")).replace("torch.", "")
    text = value.__cuda_array_interface__["typestr"]
    kind, size = text[1], int(text[2:])
    names = {"f": "float", "i": "int", "u": "uint", "c": "complex"}
    return "bool" if kind == "b" else f"{names[kind]}{8 * size}" if kind in names else ""


def address_of(value: Any, pointee: str = "void") -> int:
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
    if given := element_of(value):
        _check_elements(value, given, pointee)
    return int(address)


def pack(value: Any, kind: str) -> bytes:
    if kind.endswith("*"):
        pointee = kind[:-1].replace(" const", "").replace(" volatile", "")
        return struct.pack("Q", address_of(value, pointee))
    code = _TYPES.get(kind, (None, None))[0]
    if code:
        return struct.pack("=" + code, value.value if hasattr(value, "_type_") else value)
    return bytes(memoryview(value))


def shortcut_for(
    value: Any, kind: str, packed: bytes, has_one_gpu: bool
) -> tuple[int, type, Any] | None:
    """How kernel_face.cpp knows another argument that is as good as this one, if it can."""
    code = "Q" if kind.endswith("*") else _TYPES.get(kind, ("s", None))[0]
    form: Any = min(8 * len(packed) - code.islower(), 63)
    if kind.endswith("*") and (is_torch(value) or is_cupy(value)):
        # Only a complex tensor, or a part of one, can have signs that are not in its memory.
        if "complex" in str(value.dtype):
            return None
        code, form = "T" if is_torch(value) else "C", value.dtype
    elif value is None:
        code = "N"
    elif code == "s":
        form = len(packed)
    allowed = {"?": (bool,), "s": (bytes,), "f": (float, int), "d": (float, int), "e": ()}
    if code not in "TCN" and type(value) not in allowed.get(code, (int,)):
        return None
    return (
        None
        if kind.endswith("*") and code == "Q" and not has_one_gpu
        else (ord(code), type(value), form)
    )


def stream_getter(arguments: Sequence[Any], device: int) -> Callable[[], int]:
    """Gives the current stream of the arguments' framework, or else of any that is in use."""

    def of_torch() -> int:
        torch = sys.modules.get("torch")
        return (
            int(torch._C._cuda_getCurrentRawStream(device))
            if torch and torch.cuda.is_initialized()
            else 0
        )

    def of_cupy() -> int:
        cupy = sys.modules.get("cupy")
        return int(cupy.cuda.get_current_stream(device).ptr) if cupy else 0

    if any(is_torch(value) and value.is_cuda for value in arguments):
        return functools.partial(sys.modules["torch"]._C._cuda_getCurrentRawStream, device)
    return of_cupy if any(map(is_cupy, arguments)) else lambda: of_torch() or of_cupy()


def stream_handle(stream: Any) -> int:
    return int(getattr(stream, "cuda_stream", getattr(stream, "ptr", stream)) or 0)


def other_streams(arguments: Sequence[Any]) -> set[int]:
    """Those that arrays name in their interface, unless the launch follows their framework."""
    with_torch = any(map(is_torch, arguments))
    foreign = (one for one in arguments if not is_torch(one) and (with_torch or not is_cupy(one)))
    return {getattr(one, "__cuda_array_interface__", {}).get("stream") or 0 for one in foreign} - {
        0
    }
