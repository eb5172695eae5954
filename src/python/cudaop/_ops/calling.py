"""Planning or making a call through the table, from Python.

This serves for shapes, and for the few calls that no native code takes.
"""

from __future__ import annotations

import ctypes
import operator
import struct
from typing import Any, Callable, NamedTuple, Sequence

from .abi import (
    FLAG,
    INTEGER,
    INTEGERS,
    LIST,
    PLAN,
    PLAN_SHAPES,
    REAL,
    RUN,
    STRING,
    Allocate,
    ArgumentStruct,
    Arithmetic,
    CallerStruct,
    Enter,
    TensorStruct,
)
from .scalars import python_scalar
from .table import Op, Parameter, text_of

# What the signs of cudaop_caller's arithmetic mean for plain numbers.
ARITHMETIC: dict[bytes, Callable[[Any, Any], Any]] = {
    b"+": operator.add,
    b"-": operator.sub,
    b"*": operator.mul,
    b"/": operator.floordiv,
    b"<": min,
    b">": max,
}


class Array(NamedTuple):
    element: str
    shape: Sequence[Any]
    device: tuple[int, int]
    data: int = 0
    strides: Sequence[int] | None = None


class Face:
    """A framework, as one call sees it."""

    only_plan = False
    is_symbolic = False

    def describe(self, array: Any) -> Array:
        raise NotImplementedError

    def allocate(self, wanted: Array) -> tuple[Any, int]:
        """A new array, and the address of its elements."""
        raise NotImplementedError

    def stream(self, gpu: int) -> int:
        raise NotImplementedError

    def calculate(self, sign: bytes, a: Any, b: Any) -> Any:
        """As cudaop_caller's arithmetic, but on the sizes themselves."""
        raise NotImplementedError


def plain_value(op: Op, parameter: Parameter, given: Any) -> Any:
    """A value that is no tensor, as Python's own type."""
    value = python_scalar(given)
    try:
        if parameter.kind == INTEGER:
            return struct.unpack("q", struct.pack("q", operator.index(value)))[0]
        if parameter.kind == INTEGERS and not isinstance(value, (bytes, bytearray, set, dict)):
            return [plain_value(op, parameter._replace(kind=INTEGER), item) for item in value]
        if parameter.kind == REAL and "complex" not in str(getattr(value, "dtype", "")):
            return struct.unpack("d", struct.pack("d", value))[0]
        if parameter.kind == FLAG and value in (False, True):
            return bool(value)
        if parameter.kind == STRING and isinstance(value, str):
            return value
    except (TypeError, ValueError, struct.error):
        pass
    raise TypeError(f"{op.name}: {parameter.name} must be {parameter.type}, but is {given!r:.80}")


class _Call:
    def __init__(self, op: Op, face: Face) -> None:
        self.op, self.face = op, face
        self.codes = {name: code for code, name in op.element_names.items()}
        self.sizes: list[Any] = []
        self.kept: list[Any] = []
        self.allocated: dict[int, list[Any]] = {}
        self.errors: list[BaseException] = []

    def handle(self, size: Any) -> int:
        if not self.face.is_symbolic:
            return int(size)
        self.sizes.append(size)
        return len(self.sizes) - 1

    def array(self, kind: Any, items: Sequence[Any]) -> Any:
        self.kept.append((kind * len(items))(*items))
        return self.kept[-1]

    def tensor(self, array: Array) -> TensorStruct:
        return TensorStruct(
            array.data,
            array.device,
            len(array.shape),
            self.codes.get(array.element, 0),
            self.array(ctypes.c_int64, [*map(self.handle, array.shape)]),
            None if array.strides is None else self.array(ctypes.c_int64, array.strides),
        )

    def argument(self, parameter: Parameter, value: Any) -> ArgumentStruct:
        if parameter.kind == INTEGER:
            return ArgumentStruct(None, self.handle(value))
        if parameter.kind == FLAG:
            return ArgumentStruct(None, bool(value))
        if parameter.kind == REAL:
            return ArgumentStruct(real=0 if self.face.only_plan else value)
        if parameter.kind == INTEGERS:
            items = self.array(ctypes.c_int64, [*map(self.handle, value)])
        elif parameter.kind == STRING:
            items = self.array(ctypes.c_uint8, value.encode())
        else:
            arrays = map(self.face.describe, parameter.items(value))
            items = self.array(TensorStruct, [*map(self.tensor, arrays)])
        return ArgumentStruct(ctypes.addressof(items), len(items))

    def guarded(self, function: Callable[..., int], on_error: int) -> Callable[..., int]:
        """ctypes would print an exception, and go on."""

        def callback(_user: int, *arguments: Any) -> int:
            try:
                return function(*arguments)
            except BaseException as error:
                self.errors.append(error)
                return on_error

        return callback

    def enter(self, gpu: int, _is_current: int, stream: Any) -> int:
        stream[0] = self.face.stream(gpu)
        return 0

    def allocate(self, slot: int, pointer: Any) -> int:
        tensor = pointer[0]
        shape = tensor.shape[: tensor.ndim]
        if self.face.is_symbolic:
            shape = [self.sizes[handle] for handle in shape]
        element, device = self.op.element_names[tensor.dtype], (tensor.device[0], tensor.device[1])
        if self.op.result_types and slot >= 0:
            element = self.op.result_types[slot - len(self.op.arguments)]
        array, tensor.data = self.face.allocate(Array(element, shape, device))
        self.allocated.setdefault(slot, []).append(array)
        return 0

    def arithmetic(self, sign: bytes, a: int, b: int) -> int:
        if sign == b"c":
            return self.handle(a)
        operands = (None, None) if sign == b"?" else (self.sizes[a], self.sizes[b])
        result = self.face.calculate(sign, *operands)
        return int(result) if sign in b"=nv" else self.handle(result)

    def run(self, values: Sequence[ArgumentStruct], device: tuple[int, int], mode: int) -> None:
        caller = CallerStruct(
            device=device,
            enter=Enter(self.guarded(self.enter, 1)),
            allocate=Allocate(self.guarded(self.allocate, 1)),
            only_plan=mode,
        )
        if self.face.is_symbolic:
            caller.arithmetic = Arithmetic(self.guarded(self.arithmetic, 0))
        array = self.array(ArgumentStruct, values)
        error = self.op.table.call(self.op.address, array, len(array), ctypes.byref(caller))
        if self.errors:
            raise self.errors[0]
        if error:
            raise RuntimeError(text_of(error))

    def results(self) -> list[Any]:
        return [
            self.allocated.get(slot, []) if result.traits & LIST else self.allocated[slot][0]
            for slot, result in enumerate(self.op.results, len(self.op.arguments))
        ]


def call(op: Op, arguments: Sequence[Any], face: Face, device: tuple[int, int]) -> list[Any]:
    """The results. `device` is for a call with no tensor."""
    state = _Call(op, face)
    values = [*map(state.argument, op.arguments, arguments)]
    try:
        if not op.result_types:
            state.run(values, device, PLAN if face.only_plan else RUN)
        else:
            # The plan allocates the results, whose types then choose the function.
            state.run(values, device, PLAN_SHAPES)
            if not face.only_plan:
                state.run([*values, *map(state.argument, op.results, state.results())], device, RUN)
        return state.results()
    finally:
        # The callbacks make a cycle, which must not keep the arrays alive.
        state.allocated = {}


def returned(results: Sequence[Any]) -> Any:
    """Results as a function returns them."""
    return results[0] if len(results) == 1 else tuple(results) or None


def results_of(op: Op, value: Any) -> tuple[Any, ...]:
    return (value,) if len(op.results) == 1 else tuple(value or ())
