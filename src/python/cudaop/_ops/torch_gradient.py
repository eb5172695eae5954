"""An op in torch's autograd. A gradient through it is right, or is reported."""

from __future__ import annotations

from typing import Any, Callable, Sequence

import torch
from torch.autograd import forward_ad

from .abi import CHANGED_VALUE, GRADIENT, IN_OUT, LIST, OUT, STRIDED, VALUE
from .calling import results_of, returned
from .table import Backward, Op, report_missing_gradient
from .torch_kernels import defaults_of, kernel_below_autograd, untraced, with_shortcut
from .torch_refusal import Final, kept_copy, refused_gradients

_C = torch._C


def _is_inexact(tensor: Any) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


def has_gradients(op: Op, is_meant: bool, has_backward: bool) -> bool:
    """Whether autograd has anything to record or to report."""
    if any(map(op.can_be_inexact, op.changed)):
        return True
    inexact = {one.kind == OUT for slot, one in enumerate(op.parameters) if op.can_be_inexact(slot)}
    return len(inexact) == 2 and (has_backward or not is_meant)


def has_second_derivative(op: Op, backward: Backward) -> bool:
    """It has none if the backward uses a value through which no gradient flows."""
    return not any(
        (role == VALUE and slot in op.changed)
        or ((role == CHANGED_VALUE or slot >= len(op.arguments)) and slot not in backward.takes)
        for role, slot in backward.needs
        if op.can_be_inexact(slot)
    )


class Gradient:
    """`refusal` makes any gradient an error. `no_second` is that of the op's backward."""

    def __init__(
        self,
        op: Op,
        target: Any,
        *,
        is_meant: bool,
        refusal: str,
        backward: Backward | None,
        call_backward: Any,
        no_second: str,
        is_replaced: Callable[[], bool],
    ) -> None:
        self.op, self.is_meant, self.refusal = op, is_meant, refusal
        self.backward, self.call_backward, self.no_second = backward, call_backward, no_second
        self.is_replaced = is_replaced
        self.is_opaque = backward is not None and not has_second_derivative(op, backward)
        self.defaults = defaults_of(target)
        self.below = kernel_below_autograd(op, target)
        self.run = with_shortcut(op, target, self.below)
        self.count = len(op.arguments)
        self.inputs = [slot for slot, one in enumerate(op.arguments) if one.kind < OUT]
        self.results = list(range(self.count, len(op.parameters)))
        self.has_lists = any(one.traits & LIST for one in op.parameters)
        self.takes = backward.takes if backward else () if is_meant else self.results + op.changed
        self.without = [slot for slot in self.results if slot not in self.takes]
        # What the backward needs, as slots. Copies of changed arguments follow the results.
        needs = [link for link in (backward.needs if backward else []) if link[0] != GRADIENT]
        self.old = [slot for role, slot in needs if role == VALUE and slot in op.changed]
        self.parameters = op.parameters + [op.parameters[slot] for slot in self.old]
        self.saved = [
            len(op.parameters) + self.old.index(slot)
            if role == VALUE and slot in self.old
            else slot
            for role, slot in needs
            if op.parameters[slot].kind <= OUT
        ]
        self.constants = [slot for _, slot in needs if op.parameters[slot].kind > OUT]
        self.watched = [
            slot for slot in self.saved if slot in self.inputs and slot not in op.changed
        ]
        methods = {"forward": staticmethod(self.forward), "backward": staticmethod(self.pull_back)}
        function: Any = type(
            op.name.replace("::", "_"), (torch.autograd.function._SingleLevelFunction,), methods
        )
        self.apply = function.apply

    def flat(self, values: Sequence[Any], slots: Sequence[int]) -> list[Any]:
        """The tensors in these slots, with None for one that is left out."""
        if not self.has_lists:
            return [values[slot] for slot in slots]
        return [item for slot in slots for item in self.parameters[slot].places(values[slot])]

    def given(self, values: Sequence[Any], slots: Sequence[int]) -> list[Any]:
        return [tensor for tensor in self.flat(values, slots) if tensor is not None]

    @untraced
    def kernel(self, keys: Any, *arguments: Any) -> Any:
        if forward_ad._current_level >= 0:
            self.refuse_tangents(arguments + self.defaults[len(arguments) :])
        if not (_C.is_grad_enabled() and _C._any_requires_grad(*arguments)):
            return self.below(keys, *arguments)
        arguments += self.defaults[len(arguments) :]
        if self.op.changed:
            self.refuse_changes(arguments)
        # The results are left in the list. torch sees only the tensors that follow it.
        state = [keys, arguments, _C._are_functorch_transforms_active(), None]
        if state[2]:
            if self.is_opaque:
                inputs = filter(_is_inexact, self.given(arguments, self.inputs))
                state[3] = sum(tensor.reshape(-1)[:0].sum() for tensor in inputs)
            with torch._functorch.utils.enable_single_level_autograd_function():
                self.apply(state, *self.flat(arguments, self.inputs))
        else:
            self.apply(state, *self.flat(arguments, self.inputs))
        return state[4]

    def refuse_tangents(self, arguments: Sequence[Any]) -> None:
        excused = self.is_meant and not self.backward
        for tensor in self.given(arguments, self.op.changed if excused else self.inputs):
            if _is_inexact(tensor) and forward_ad.unpack_dual(tensor).tangent is not None:
                raise NotImplementedError(
                    f"{self.op.name} has no forward mode\nfix: use reverse mode, as vjp or jacrev"
                )

    def refuse_changes(self, arguments: Sequence[Any]) -> None:
        """torch would refuse these only after the tensor has changed."""
        op = self.op
        has_others = op.results or len(self.given(arguments, op.changed)) > 1
        for slot in op.changed:
            for tensor in self.given(arguments, [slot]):
                is_view = tensor._base is not None
                if tensor.requires_grad and (tensor._base if is_view else tensor).is_leaf:
                    what = "a leaf that requires grad, or a view of one"
                elif is_view and has_others and self.is_recorded(slot, tensor):
                    what = "a view, and not the op's only output"
                else:
                    continue
                raise RuntimeError(
                    f"{op.name}: {op.arguments[slot].name} is {what}, so autograd cannot record "
                    "its change\nfix: call the op under torch.no_grad(), or pass a clone"
                )

    def is_recorded(self, slot: int, changed: Any) -> bool:
        return bool(changed.requires_grad or (slot in self.takes and _is_inexact(changed)))

    @untraced
    def forward(self, ctx: Any, state: list[Any], *inputs: Any) -> tuple[Any, ...]:
        op = self.op
        keys, arguments, is_transformed, anchor = state
        if op.changed:
            old = [op.arguments[slot].map(kept_copy, arguments[slot]) for slot in self.old]
            versions = [(one, one._version) for one in self.given(arguments, self.watched)]
        # The transforms around this one have their own gradients. And torch.compile would take a
        # change that is made without grad mode for one that autograd is not to see.
        if is_transformed or op.changed:
            with torch.enable_grad(), forward_ad._set_fwd_grad_enabled(is_transformed):
                results = self.below(keys, *arguments)
        else:
            results = self.run(keys, *arguments)
        state.append(results)
        results = results_of(op, results)
        values = arguments[: self.count] + results
        outputs = tuple(self.flat(values, self.results)) if self.has_lists else results
        refusal, changed = self.refusal, None
        if op.changed:
            values += tuple(old)
            changed, dirty, refusal = self.changed_tensors(values)
            ctx.mark_dirty(*dirty)
            outputs += tuple(dirty)
            if any(tensor._version != version for tensor, version in versions):
                refusal = (
                    f"{op.name} has changed a tensor that its backward needs\nfix: pass a clone"
                )
        if refusal:
            wanted = zip(inputs, ctx.needs_input_grad[1:])
            ctx.forms = [(one.shape, one.dtype) if needs else None for one, needs in wanted]
        if self.without:
            ctx.mark_non_differentiable(*self.flat(values, self.without))
        ctx.save_for_backward(*self.flat(values, self.saved))
        counts = self.has_lists and [len(one.places(v)) for one, v in zip(self.parameters, values)]
        constants = self.constants and [values[slot] for slot in self.constants]
        ctx.record = refusal, is_transformed, anchor, counts, changed, constants
        return outputs

    def changed_tensors(self, values: Sequence[Any]) -> tuple[list[int], list[Any], str]:
        """The slots and tensors whose history now goes through the op, and why it ends there."""
        op, slots, dirty, refusal = self.op, [], [], self.refusal
        for slot in op.changed:
            name = op.arguments[slot].name
            passes = self.backward and slot in self.takes and slot in self.backward.gives
            for tensor in self.given(values, [slot]):
                if not passes and (tensor.requires_grad or not (self.backward or self.is_meant)):
                    refusal = refusal or (
                        f"{op.name} changes {name} in place, and has no backward for that\n"
                        f"fix: give it a CUDAOP_BACKWARD that takes and gives grad_{name}, or call "
                        "it under torch.no_grad()"
                    )
                if self.is_recorded(slot, tensor):
                    dirty.append(tensor)
                    slots.append(slot)
        if len(set(map(id, dirty))) < len(dirty):
            refusal = f"{op.name} has changed one tensor through two parameters"
        return slots, dirty, refusal

    @untraced
    def pull_back(self, ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        op, backward = self.op, self.backward
        refusal, is_transformed, anchor, counts, changed, constants = ctx.record

        def owners(slots: list[int]) -> list[int]:
            return [slot for slot in slots for _ in range(counts[slot])] if counts else slots

        inputs = owners(self.inputs)
        if refusal:
            return refused_gradients(refusal, gradients, ctx.forms)
        if self.is_replaced():
            raise RuntimeError(
                f"{op.name} has been replaced since this forward pass\nfix: run it again"
            )
        if not backward:
            report_missing_gradient(op)
            return (None,) * (1 + len(inputs))
        # torch.func always asks for a graph, so there the error waits until the graph is used.
        if self.no_second and _C.is_grad_enabled() and not is_transformed:
            raise RuntimeError(self.no_second)
        outputs = owners(self.results) + (changed or [])
        constants, saved = iter(constants), iter(ctx.saved_tensors)
        arguments = []
        for one, (role, slot) in zip(backward.op.arguments, backward.needs):
            if one.kind > OUT:
                arguments.append(next(constants))
                continue
            if role == GRADIENT:
                tensors = [tensor for own, tensor in zip(outputs, gradients) if own == slot]
            else:
                tensors = [next(saved) for _ in owners([slot])]
            value = tensors if one.traits & LIST else returned(tensors)
            if one.kind == IN_OUT:
                value = one.map(lambda item: item.contiguous().clone(), value)
            arguments.append(
                value if one.traits & STRIDED else one.map(torch.Tensor.contiguous, value)
            )
        results = results_of(backward.op, self.call_backward(*arguments))
        found = {
            slot: iter(one.items(value))
            for slot, one, value in zip(backward.gives, backward.op.results, results)
        }
        wanted = list(zip(inputs, ctx.needs_input_grad[1:]))
        missing = {op.arguments[slot].name for slot, needs in wanted if needs and slot not in found}
        if missing and not self.is_meant:
            report_missing_gradient(op, " and ".join(sorted(missing)))
        given = [next(found[slot]) if slot in found else None for slot, _ in wanted]
        if anchor is not None:
            given = [
                one if one is None else Final.apply(self.no_second, one, anchor) for one in given
            ]
        return (None, *(one if needs else None for one, (_, needs) in zip(given, wanted)))
