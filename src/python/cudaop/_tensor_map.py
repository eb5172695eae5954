"""Descriptors for the tensor memory accelerator (TMA) of GPUs from 9.0."""

from __future__ import annotations

import ctypes
import re
from typing import Any, Sequence

from ._driver import driver, launcher
from ._errors import InputError
from ._kernel_arguments import TensorMap, address_of, element_of, is_torch
from ._ops.abi import CUDA, TensorStruct

# DLPack's codes. Other types are moved as unsigned integers of their size.
_CODES = {r"int\d+": 0, r"float(16|32|64)": 2, "bfloat16": 4}


def tensor_map(array: Any, tile: Sequence[int], *, swizzle: int = 0) -> bytes:
    """The argument for a `const __grid_constant__ cudaop::TensorMap`, which copies tiles of `array`.

    `tile` has the array's order of axes, whereas the kernel's coordinates start with the last. The
    result keeps the array alive.
    """
    size, element = array.itemsize, element_of(array)
    strides = array.stride() if is_torch(array) else [step // size for step in array.strides]
    if not 1 <= len(tile) <= 5 or not all(1 <= one <= 256 for one in tile):
        raise InputError(f"a tile cannot be {tile}", "give one to five sizes, each from 1 to 256")
    if swizzle not in (0, 32, 64, 128):
        raise InputError(f"the swizzle cannot be {swizzle}", "give 0, 32, 64 or 128")

    address, sizes = address_of(array), ctypes.c_int64 * array.ndim
    code = next((code for name, code in _CODES.items() if re.fullmatch(name, element)), 1)
    tensor = TensorStruct(
        address,
        (CUDA, driver("").device_of(address) or 0),
        array.ndim,
        code | 8 * size << 8,
        sizes(*array.shape),
        sizes(*strides),
    )
    tiling = (ctypes.c_uint16 * 6)(*tile)
    tiling[5] = swizzle
    room = ctypes.create_string_buffer(128)
    if error := launcher().cudaop_tensor_map(ctypes.byref(tensor), tiling, room):
        raise InputError(*error.decode().split("\nfix: "))
    described = TensorMap(room.raw)
    # An alias, since a tensor of torch's can be given other memory.
    described.array = array.detach() if is_torch(array) else array
    return described
