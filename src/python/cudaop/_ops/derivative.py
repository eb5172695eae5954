"""Where a gradient passes through an op, where it stops, and where it is an error.

Both torch and JAX follow what is worked out here. A slot is a place among the op's parameters.
"""

from __future__ import annotations

import ctypes
import re
from typing import Iterable, Sequence

from .abi import ANY_DEVICE, GRADIENT, IN, IN_OUT, OPTIONAL, OUT, TableStruct
from .table import Op, is_inexact, refusal, text_of


def _holds(given: str, wanted: str) -> bool:
    """Whether a gradient of the type `given` loses nothing that the type `wanted` would keep."""
    if given == wanted or not is_inexact(wanted):
        return True
    if not is_inexact(given) or ("complex" in given) != ("complex" in wanted):
        return False
    given_bits, wanted_bits = (int(re.findall(r"\d+", name)[0]) for name in (given, wanted))
    return given_bits > wanted_bits


class Backward:
    """What an op's backward takes and gives, as slots of that op."""

    def __init__(self, op: Op, backward: Op, noting_table: int) -> None:
        links = (ctypes.c_int32 * 2 * len(backward.parameters))()
        if error := TableStruct.from_address(noting_table).link(
            op.address, backward.address, links
        ):
            raise refusal("input", *text_of(error).split("\nfix: "))
        self.forward, self.op = op, backward
        self.needs = [(role, slot) for role, slot in links[: len(backward.arguments)]]
        self.gives = [slot for _, slot in links[len(backward.arguments) :]]
        # The results and changed arguments whose gradients it takes.
        self.takes = {slot for role, slot in self.needs if role == GRADIENT}
        # Whether its arguments alone always lead to the function with the right result types.
        self.is_plain = all(
            all(self._serves(types, own) for types in self._result_types(device, own, OPTIONAL)[:1])
            and all(self._serves(types, own) for types in self._result_types(device, own, 0)[:1])
            and len(self._result_types(device, own, 0)) <= 1
            for device, own in op.functions
        )

    def _result_types(self, device: int, own: list[str], ignored: int) -> list[tuple[str, ...]]:
        """Those of the functions that can follow the forward function with the elements `own`.
        Arguments with the trait `ignored` do not count."""
        count = len(self.op.arguments)
        compared = [
            (place, slot)
            for place, (one, (_, slot)) in enumerate(zip(self.op.arguments, self.needs))
            if one.kind < OUT and not one.traits & ignored
        ]
        return [
            tuple(elements[count:])
            for own_device, elements in self.op.functions
            if own_device == device and all(elements[at] == own[slot] for at, slot in compared)
        ]

    def _serves(self, types: Sequence[str], own: list[str]) -> bool:
        return all(_holds(given, own[slot]) for given, slot in zip(types, self.gives))

    def result_types(self, device: int, given: dict[int, str]) -> tuple[str, ...]:
        """The types to ask of the backward, after a call whose tensors had these elements by slot.
        They are those of the arguments, or else wider ones. Empty if no function fits at all."""
        device, own = next(
            (own_device, elements)
            for own_device, elements in self.forward.functions
            if device in (own_device, ANY_DEVICE)
            and all(elements[slot] == element for slot, element in given.items())
        )
        wanted = tuple(own[slot] for slot in self.gives)
        offered = self._result_types(device, own, 0) or self._result_types(device, own, OPTIONAL)
        if not offered:
            return ()
        for types in sorted(offered, key=lambda types: types != wanted):
            if self._serves(types, own):
                return types
        raise RuntimeError(
            f"{self.op.name} gives {', '.join(offered[0])}, but the gradients of "
            f"{self.forward.name} are {', '.join(wanted)}\nfix: add a function that gives those"
        )


class Derivative:
    """`stops` is the text of the op's CUDAOP_NO_GRADIENT notes, a line for each, or None."""

    def __init__(self, op: Op, backward: Backward | None, stops: str | None) -> None:
        self.op, self.backward = op, backward
        lines = [] if stops is None else stops.split("\n")
        self.is_all_meant = "" in lines
        self.takes = backward.takes if backward else set()
        gives = backward.gives if backward else []
        inexact = [
            (slot, one.kind)
            for slot, one in enumerate(op.parameters)
            if one.kind <= OUT and op.can_be_inexact(slot)
        ]
        # An InOut argument is both. These are the ones that the backward leaves out.
        inputs = [slot for slot, kind in inexact if kind != OUT and slot not in gives]
        outputs = [slot for slot, kind in inexact if kind != IN and slot not in self.takes]
        stopped = self._named(lines, {*self.takes, *gives} - {*inputs, *outputs})
        # It is easy to overlook that a change in place cuts a tensor off from its history, so for
        # that the tensor has to be named.
        self.stopped_inputs = [
            slot
            for slot in inputs
            if slot in stopped or (self.is_all_meant and op.parameters[slot].kind != IN_OUT)
        ]
        self.stopped_outputs = [
            slot for slot in outputs if slot in stopped or (self.is_all_meant and slot not in gives)
        ]
        # A gradient that reaches one of these is an error.
        self.unwritten_inputs = [slot for slot in inputs if slot not in self.stopped_inputs]
        self.unwritten_outputs = [slot for slot in outputs if slot not in self.stopped_outputs]
        self.named = stopped

    def _named(self, lines: Iterable[str], written: set[int]) -> set[int]:
        op, slots = self.op, set()
        for line in filter(None, lines):
            for name in re.findall(r'[^\s",]+', line) or [""]:
                own = {
                    slot
                    for slot, one in enumerate(op.parameters)
                    if one.name == name and one.kind <= OUT
                }
                if not own or own <= written:
                    why = "its backward passes one" if own else "it has no such tensor"
                    raise refusal(
                        "input",
                        f'no gradient can stop at "{name}" of {op.name}: {why}',
                        "correct its CUDAOP_NO_GRADIENT",
                    )
                slots |= own
        return slots

    def complaint(self, slots: Iterable[int]) -> str:
        """For a gradient that reaches these unwritten slots."""
        op, slots = self.op, sorted(set(slots))
        names = [op.parameters[slot].name for slot in slots]
        listed = " and ".join(names)
        note = ", ".join(f'"{name}"' for name in [op.name, *names])
        changed = " and ".join(op.parameters[slot].name for slot in slots if slot in op.changed)
        if changed:
            cause = f"{op.name} changes {changed} in place, and has no backward for that"
            fix = "give it a CUDAOP_BACKWARD that takes and gives each such gradient"
        elif not self.backward:
            cause, note = f"{op.name} has no backward", f'"{op.name}"'
            fix = "give it a CUDAOP_BACKWARD"
        elif set(slots) <= set(self.stopped_outputs):
            return (
                f"{op.name} has no second derivative, as its backward uses {listed}, which has no "
                f"gradient\nfix: add grad_{names[0]} to the parameters of {self.backward.op.name}"
            )
        elif slots[0] < len(op.arguments):
            cause = f"the backward of {op.name} gives no gradient to {listed}"
            fix = f"add grad_{names[0]} to its results"
        else:
            cause = f"the backward of {op.name} takes no gradient of {listed}"
            fix = f"add grad_{names[0]} to its parameters"
        return f"{cause}\nfix: {fix}; or if gradients are to stop there, write CUDAOP_NO_GRADIENT({note});"
