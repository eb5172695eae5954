"""The arguments of a kernel as bytes."""

from __future__ import annotations

import ctypes
import operator
import re
import struct
import sys
from typing import Any

from ._ops.scalars import python_scalar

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
# The types that are one number of 16 bits.
_SIXTEEN_BITS = (
    r"__half_raw|__nv_bfloat16(_raw)?|cudaop::(Half|BFloat16)|cutlass::(half|bfloat16)_t"
)
_PAIRS = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}


class TensorMap(bytes):
    """A TMA descriptor. It holds only the address of its `array`, so it keeps that alive."""

    array: Any


# By the letter of `struct`: what needs no conversion in Python. For the other letters, that is int.
_PLAIN_TYPES = {
    "?": (bool,),
    "s": (bytes, TensorMap),
    "f": (float, int),
    "d": (float, int),
    "e": (),
}


def _element_for(kind: str) -> str | None:
    """None for a type that takes any elements, or whose elements are not known."""
    return _TYPES.get(kind, (None, None))[1] or next(
        (element for pattern, element in _ELEMENTS.items() if re.fullmatch(pattern, kind)), None
    )


def _check_elements(value: Any, given: str, kind: str) -> None:
    wanted, own = _element_for(kind), _PAIRS.get(given, given)
    # Signed and unsigned integers of one size stand in for each other, but bytes stand for nothing.
    if wanted and (own.lstrip("u") != wanted.lstrip("u") or own == "uint8"):
        raise TypeError(f"its elements are {given}")
    if is_torch(value) and (value.is_conj() or value.is_neg()):
        raise TypeError("its signs are not in its memory; use resolve_conj() and resolve_neg()")


def _check_writable(value: Any) -> None:
    if is_torch(value):
        if value.is_inference() and not sys.modules["torch"].is_inference_mode_enabled():
            raise TypeError("it is an inference tensor, and the pointer is not const")
    elif getattr(value, "__cuda_array_interface__", {"data": (0, False)})["data"][1]:
        raise TypeError("it is read-only, and the pointer is not const")


def is_torch(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_cupy(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("cupy"), "ndarray", ()))


def is_jax(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("jax"), "Array", ()))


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
        if isinstance(python_scalar(value), bool):
            raise TypeError("a bool is no address")
        return 0 if value is None else operator.index(value)
    if given := element_of(value):
        _check_elements(value, given, pointee)
    return int(address)


def _unqualified(kind: str) -> str:
    return kind.replace(" const", "").replace(" volatile", "")


def _is_written_through(kind: str) -> bool:
    return kind.endswith("*") and not re.search(r" const( volatile)?\*$", kind)


def _as_bfloat16(number: Any) -> bytes:
    """Rounded to the nearest even."""
    (bits,) = struct.unpack("I", struct.pack("f", number))
    return struct.pack(
        "H", 0x7FC0 if number != number else (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    )


def pack_value(value: Any, kind: str) -> bytes:
    """For a type that is no pointer. A number is converted, and never read as another type."""
    is_simple = isinstance(getattr(value, "_type_", None), str)  # Such as a ctypes.c_float.
    is_record = getattr(getattr(value, "dtype", None), "kind", "") == "V" and value.dtype.names
    number = value.value if is_simple else value if is_record else python_scalar(value)
    is_number = isinstance(number, (int, float, complex))
    code = _TYPES.get(kind, (None, None))[0]
    if code == "?" and not (is_number and number in (0, 1)):
        raise TypeError(f"{value!r:.80} is no bool")
    if code:
        return struct.pack("=" + code, number)
    if is_number and re.fullmatch(_SIXTEEN_BITS, kind):
        is_half = _element_for(kind) == "float16"
        return struct.pack("=e", number) if is_half else _as_bfloat16(number)
    if is_number and not (_element_for(kind) and hasattr(value, "tobytes")):
        raise TypeError(f"{value!r:.80} is a number; pass its bytes if it is meant as those")
    if hasattr(value, "dtype") and hasattr(value, "tobytes"):
        if not is_record:
            _check_elements(value, element_of(value), kind)
        return bytes(value.tobytes())
    return bytes(memoryview(value))


def pack_variable(value: Any, kind: str) -> bytes:
    """For a variable of that type, or an array of it."""
    import array

    if isinstance(
        value, (bytes, bytearray, memoryview, array.array, ctypes.Array, ctypes.Structure)
    ):
        return bytes(memoryview(value))
    if not hasattr(value, "tobytes") or not getattr(value, "ndim", None):
        return pack(value, kind)
    if not value.dtype.names:
        _check_elements(value, element_of(value), "long" if kind.endswith("*") else kind)
    return bytes(value.tobytes())


def pack(value: Any, kind: str) -> bytes:
    if not kind.endswith("*"):
        return pack_value(value, kind)
    if _is_written_through(kind):
        _check_writable(value)
    return struct.pack("Q", address_of(value, _unqualified(kind[:-1])))


def shortcut_for(
    value: Any, kind: str, packed: bytes, has_one_gpu: bool
) -> tuple[int, type, Any, Any] | None:
    """How kernel_face.cpp knows another argument that is as good as this one, if it can."""
    is_pointer = kind.endswith("*")
    letter = "Q" if is_pointer else _TYPES.get(kind, ("s", None))[0]
    form: Any = None
    if is_pointer and (is_torch(value) or is_cupy(value)):
        # Only a complex tensor, or a part of one, can have signs that are not in its memory.
        if "complex" in str(value.dtype):
            return None
        code, form = "T" if is_torch(value) else "C", value.dtype
    elif value is None:
        code = "N"
    elif type(value) not in _PLAIN_TYPES.get(letter, (int,)) or (is_pointer and not has_one_gpu):
        return None
    elif letter == "s":
        code, form = "s", len(packed)
    else:
        dlpack_code = {"?": 6, "f": 2, "d": 2}.get(letter, letter.isupper())
        code, form = "n", struct.pack("BBH", dlpack_code, 8 * len(packed), 1)
    may_change = code == "T" and _is_written_through(kind)
    is_inference_mode = sys.modules["torch"].is_inference_mode_enabled if may_change else None
    return ord(code), type(value), form, is_inference_mode
