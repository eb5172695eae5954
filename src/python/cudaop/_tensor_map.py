"""Descriptors for the tensor memory accelerator (TMA) of GPUs from 9.0."""

from __future__ import annotations

import ctypes
import operator
from typing import Any, Sequence

from ._driver import driver
from ._errors import Error, InputError
from ._kernel_arguments import TensorMap, address_of, element_of, is_torch

# The driver's numbers. Other types are moved as unsigned integers of their size.
_TYPES = {"int32": 3, "int64": 5, "float16": 6, "float32": 7, "float64": 8, "bfloat16": 9}
_TYPES_BY_SIZE = {1: 0, 2: 1, 4: 2, 8: 4}
_SWIZZLES = (0, 32, 64, 128)


def tensor_map(array: Any, tile: Sequence[int], *, swizzle: int = 0) -> bytes:
    """The argument for a `const __grid_constant__ cudaop::TensorMap`, which copies tiles of `array`.

    `tile` has the array's order of axes, whereas the kernel's coordinates start with the last. The
    result keeps the array alive.
    """
    size = array.itemsize
    strides = [step * size for step in array.stride()] if is_torch(array) else list(array.strides)
    rules = (
        "give one size of at most 256 for each of at most 5 axes; the last axis must be contiguous, and "
        "the address, the other strides and a tile's row multiples of 16 bytes; swizzle is 0, 32, 64 or 128"
    )
    if len(tile) != len(strides) or strides[-1:] != [size] or swizzle not in _SWIZZLES or size > 8:
        raise InputError(f"there is no tensor map with the tile {tile} for this array", rules)

    def reversed_array(kind: Any, items: Sequence[int]) -> Any:
        return (kind * max(len(items), 1))(*map(operator.index, reversed(items)))

    cuda, address = driver(""), address_of(array)
    room = ctypes.create_string_buffer(256)
    start = -ctypes.addressof(room) % 128
    try:
        with cuda.on_device(cuda.device_of(address) or 0):
            cuda.call(
                "cuTensorMapEncodeTiled",
                ctypes.byref(room, start),
                _TYPES.get(element_of(array), _TYPES_BY_SIZE[size]),
                len(tile),
                ctypes.c_void_p(address),
                reversed_array(ctypes.c_uint64, array.shape),
                reversed_array(ctypes.c_uint64, strides[:-1]),
                reversed_array(ctypes.c_uint32, tile),
                reversed_array(ctypes.c_uint32, [1] * len(tile)),
                *(0, _SWIZZLES.index(swizzle), 0, 0),  # No interleaving, promotion or NaN filling.
            )
    except Error as error:
        raise InputError(error.cause, rules) from None
    described = TensorMap(room.raw[start : start + 128])
    # An alias, since a tensor of torch's can be given other memory.
    described.array = array.detach() if is_torch(array) else array
    return described
