"""NumPy's and CuPy's arrays."""

from __future__ import annotations

import functools
import importlib
import operator
from typing import Any, Sequence

from .._native import native_module
from .abi import COPIED, CPU, CUDA, IN_OUT, OUT
from .calling import Array, Face, call, plain_value, returned
from .table import Op


class ArrayFace(Face):
    def __init__(self, name: str) -> None:
        self.module = importlib.import_module(name)
        self.on_gpu = name == "cupy"
        if (native := native_module()) and hasattr(self.module.ndarray, "__dlpack__"):
            # NumPy refuses a read-only array, which then takes the way through `run`.
            on_any_stream = operator.methodcaller("__dlpack__", stream=-1)
            export = on_any_stream if self.on_gpu else self.module.ndarray.__dlpack__
            native.add_arrays(self.module.ndarray, export, self.new_array, self.stream)

    def new_array(self, element: str, shape: Sequence[int]) -> tuple[Any, int]:
        is_foreign = element.startswith(("bfloat", "float8"))
        dtype = getattr(importlib.import_module("ml_dtypes"), element) if is_foreign else element
        array = self.module.empty(shape, dtype)
        return array, self.address(array)

    def address(self, array: Any) -> int:
        return int(array.data.ptr if self.on_gpu else array.__array_interface__["data"][0])

    def device(self, array: Any) -> tuple[int, int]:
        return (CUDA, array.device.id) if self.on_gpu else (CPU, 0)

    def describe(self, array: Any) -> Array:
        size = array.itemsize or 1
        strides = [step // size for step in array.strides]
        return Array(
            array.dtype.name, array.shape, self.device(array), self.address(array), strides
        )

    def objection(self, array: Any, is_changed: bool) -> str:
        size = array.itemsize or 1
        if hasattr(array, "mask"):
            return "has a mask, which an op cannot see"
        if not array.dtype.isnative:
            return "is not in this machine's byte order"
        if any(n > 1 and step % size for n, step in zip(array.shape, array.strides)):
            return "has strides that are no multiples of its element's size"
        if self.address(array) % array.dtype.alignment:
            return "is not aligned"
        return (
            "is read-only" if is_changed and not self.on_gpu and not array.flags.writeable else ""
        )

    def allocate(self, wanted: Array) -> tuple[Any, int]:
        return self.new_array(wanted.element, wanted.shape)

    def stream(self, gpu: int) -> int:
        return int(self.module.cuda.get_current_stream(gpu).ptr)

    def run(self, op: Op, given: Sequence[Any], like: Any) -> Any:
        """What the native module leaves: subclasses, other numbers, copies, keys and errors."""
        arguments = []
        for one, value in zip(op.arguments, given):
            for item in one.items(value):
                if objection := self.objection(item, one.kind == IN_OUT):
                    raise RuntimeError(f"{op.name}: {one.name} {objection}\nfix: pass a plain copy")
            if one.traits & COPIED:
                value = one.map(functools.partial(self.module.asarray, order="C"), value)
            arguments.append(plain_value(op, one, value) if one.kind > OUT else value)
        for slot in op.keys:
            if arguments[slot] is None:
                arguments[slot] = self.module.random.randint(0, 2**31 - 1, 4, "int32")
        device = (CPU, 0) if like is None else self.device(like)
        return returned(call(op, arguments, self, device))


face_of = functools.lru_cache(maxsize=None)(ArrayFace)
