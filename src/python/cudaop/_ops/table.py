"""What a library's table says of its ops."""

from __future__ import annotations

import copy
import itertools
import re
from typing import Any, Iterable, Mapping, NamedTuple

from .abi import (
    AUTOCAST,
    BACKWARD,
    BATCHED,
    DYNAMIC,
    IN_OUT,
    INTEGERS,
    LIST,
    NO_GRADIENT,
    OPTIONAL,
    OUT,
    RANDOM,
    NoteStruct,
    OpStruct,
    TableStruct,
)


def refusal(kind: str, cause: str, fix: str = "") -> RuntimeError:
    """These modules also run without the package, which makes its own errors from the mark."""
    error = RuntimeError(f"{cause}\nfix: {fix}" if fix else cause)
    error.cudaop_refusal = kind, cause, fix  # type: ignore[attr-defined]
    return error


def text_of(data: bytes | None) -> str:
    return (data or b"").decode(errors="replace")


def is_inexact(element: str) -> bool:
    return "float" in element or "complex" in element


class Parameter(NamedTuple):
    name: str
    shape: str
    default: str
    type: str
    kind: int
    traits: int

    @property
    def has_batch_axes(self) -> bool:
        """Whether it is one tensor, whose shape starts with "..."."""
        return self.shape.startswith("...") and self.kind <= OUT and not self.traits & LIST

    @property
    def axes_of_an_item(self) -> int:
        """Those after the "...". Commas within parentheses are those of min and max."""
        shape, count = self.shape, 1
        while count:
            shape, count = re.subn(r"\([^()]*\)", "", shape)
        return shape.count(",")

    def items(self, value: Any) -> Any:
        """The tensors in a value of this parameter."""
        return () if value is None or self.kind > OUT else value if self.traits & LIST else (value,)

    def places(self, value: Any) -> Any:
        """The items of a list, or else the value alone."""
        return value if self.traits & LIST else (value,)

    def map(self, function: Any, value: Any) -> Any:
        """The value, with the function applied to each of its tensors."""
        if value is None or self.kind > OUT:
            return value
        return [function(item) for item in value] if self.traits & LIST else function(value)


class Op:
    def __init__(self, table_address: int, address: int) -> None:
        self.table_address, self.address = table_address, address
        self.table = TableStruct.from_address(table_address)
        struct = OpStruct.from_address(address)
        if struct.problem:
            raise refusal("input", *text_of(struct.problem).split("\nfix: ", 1))
        self.name, self.torch_kernel = text_of(struct.name), struct.torch_kernel
        # Set in a backward that is told the types of its results; see `giving`.
        self.result_types: tuple[str, ...] = ()
        # Set where torch is to call this in place of the op's own functions.
        self.stand_in: Any = None
        self.parameters = [
            Parameter(
                text_of(one.name),
                text_of(one.shape),
                text_of(one.default),
                text_of(one.type),
                one.kind,
                one.traits,
            )
            for one in struct.parameters[: struct.parameter_count]
        ]
        self.arguments = self.parameters[: struct.argument_count]
        self.results = self.parameters[struct.argument_count :]
        self.changed = [slot for slot, one in enumerate(self.arguments) if one.kind == IN_OUT]
        self.keys = [slot for slot, one in enumerate(self.arguments) if one.traits & RANDOM]
        self.is_dynamic = any(one.traits & DYNAMIC for one in self.results)
        self.lacks_device = not any(
            one.kind < OUT and not one.traits & (OPTIONAL | RANDOM) for one in self.arguments
        )
        types = (self.table.elements[index] for index in itertools.count())
        self.element_names = {
            one.type: text_of(one.name) for one in itertools.takewhile(lambda one: one.name, types)
        }
        # For each function: its device type, and each parameter's element type.
        self.functions = [
            (
                one.device_type,
                [self.element_names.get(code, "") for code in one.elements[: len(self.parameters)]],
            )
            for one in struct.functions[: struct.function_count]
        ]

    def giving(self, result_types: tuple[str, ...]) -> Op:
        """The op with only those functions whose results have these types."""
        typed = copy.copy(self)
        typed.result_types, typed.torch_kernel = result_types, None
        return typed

    def can_take_batch(self, batched: Iterable[int]) -> bool:
        """For an op whose items are independent: whether one call gives all that the calls for the
        items would, if the arguments in these slots have a batch."""
        with_rest = [one for one in self.parameters if "..." in one.shape]
        growing = [
            *with_rest,
            *self.results,
            *(self.arguments[i] for i in (*batched, *self.changed)),
        ]
        counts_axes = any("numel(" in one.shape or "ndim(" in one.shape for one in self.parameters)
        return all(one.has_batch_axes for one in growing) and not self.keys and not counts_axes

    def can_take_shards(self, is_backward: bool) -> bool:
        """For an op whose items are independent: whether it can work on a part of the batch. A
        backward's gradient of an argument that all items share is the sum of those of the parts."""
        tensors = [one for one in self.parameters if one.kind <= OUT]
        names_in_shapes = {name for one in tensors for name in re.findall(r"\w+", one.shape)}
        of_the_whole = {"numel", "ndim", *(it.name for it in self.arguments if it.kind == INTEGERS)}
        return (
            not self.keys
            and not self.is_dynamic
            and names_in_shapes.isdisjoint(of_the_whole)
            and all(one.shape and not one.traits & LIST for one in tensors)
            and all(one.has_batch_axes for one in tensors if "..." in one.shape)
            and all(self.arguments[slot].has_batch_axes for slot in self.changed)
            and (is_backward or all(one.has_batch_axes for one in self.results))
        )

    def runs_on(self, device_type: int) -> bool:
        return any(device_type == own for own, _ in self.functions)

    def can_be_inexact(self, slot: int) -> bool:
        return any(is_inexact(elements[slot]) for _, elements in self.functions)


def ops_in(table_address: int) -> list[Op]:
    addresses = map(TableStruct.from_address(table_address).op, itertools.count())
    return [Op(table_address, address) for address in itertools.takewhile(bool, addresses)]


def _check_batched(name: str, table_address: int) -> None:
    for op in ops_in(table_address):
        if op.name == name and not any(one.has_batch_axes for one in op.arguments):
            raise refusal(
                "input",
                f"{name} is marked CUDAOP_BATCHED, but no argument's shape starts with '...', lists aside",
                "write the shapes as in f(x[..., n]) -> y[..., n]",
            )


def notes_in(table_address: int) -> dict[str, dict[int, str]]:
    """By op and topic."""
    notes: dict[str, dict[int, str]] = {}
    address = TableStruct.from_address(table_address).notes()
    while address:
        note = NoteStruct.from_address(address)
        name, value, address = text_of(note.op), text_of(note.value), note.next
        own = notes.setdefault(name, {})
        if note.topic > BATCHED:
            raise refusal("incompatible", f"{name} was built by a newer CudaOp", "upgrade CudaOp")
        if note.topic == NO_GRADIENT and note.topic in own:
            # Names add up, and an empty text stays apart as a line of its own.
            own[note.topic] += "\n" + value
        elif (other := own.setdefault(note.topic, value)) != value:
            raise refusal("input", f"{name} cannot have both {value} and {other}", "remove one")
        if note.topic == BATCHED:
            _check_batched(name, table_address)
        if note.topic == AUTOCAST and value not in ("lower", "float32"):
            raise refusal(
                "input", f"{name} cannot be cast to {value}", 'write "lower" or "float32"'
            )
    return notes


def batched_ops(name: str, notes: Mapping[str, Mapping[int, str]]) -> set[str]:
    """The ops with CUDAOP_BATCHED that are this op, or have it as their backward. Where an op's items
    are independent, so are those of its backward."""
    return {op for op, own in notes.items() if BATCHED in own and name in (op, own.get(BACKWARD))}


def check_names(name: str, notes: dict[int, str], known: Iterable[str]) -> None:
    backward = notes.get(BACKWARD)
    for missing in {name, backward or name}.difference(known):
        what = f"{backward} as the backward of {name}" if backward else f"a note on {name}"
        raise refusal("input", f"cannot register {what}: {missing} is no op")
