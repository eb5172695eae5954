"""An op in torch's autograd. A gradient through it is right, or is an error."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple, Sequence

import torch
from torch.autograd import forward_ad

from . import torch_internals as internals
from .abi import CHANGED_VALUE, GRADIENT, IN, IN_OUT, LIST, OUT, STRIDED, VALUE
from .calling import results_of, returned
from .derivative import Backward, Derivative
from .table import Op
from .torch_internals import untraced
from .torch_kernels import device_type_of, element_of, kernel_below_autograd, with_shortcut
from .torch_own_ops import own_ops
from .torch_refusal import Final, form_of, refused_gradients, zero_or_refuse, zeros_in


def _is_inexact(tensor: Any) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


def _detached(tensor: Any) -> Any:
    """Only where it matters. Inductor fails on an op that adds to the graph each time it is traced."""
    has_gradient = tensor.requires_grad and torch.is_grad_enabled()
    return tensor.detach() if has_gradient or internals.may_have_tangents() else tensor


def _kept_copy(tensor: Any) -> Any:
    """torch.compile traces with subclasses of Tensor."""
    is_plain = type(tensor) is torch.Tensor or internals.is_transformed()
    return tensor.clone() if is_plain else own_ops().copy(tensor)


def has_gradients(derivative: Derivative) -> bool:
    """Whether autograd has anything to record or to refuse."""
    op = derivative.op
    return bool(
        derivative.backward
        or any(map(op.can_be_inexact, op.changed))
        or (derivative.unwritten_inputs and derivative.unwritten_outputs)
    )


def has_second_derivative(op: Op, backward: Backward) -> bool:
    """It has none if the backward uses a value through which no gradient flows."""
    return not any(
        (role == VALUE and slot in op.changed)
        or ((role == CHANGED_VALUE or slot >= len(op.arguments)) and slot not in backward.takes)
        for role, slot in backward.needs
        if op.can_be_inexact(slot)
    )


class _Extras(NamedTuple):
    """What only some forward passes leave for the backward."""

    # Why any gradient is an error.
    refusal: str = ""
    # The shape, type and device of each input that needs a gradient.
    forms: Sequence[Any] = ()
    # The same for each output, where torch does not fill in zeros itself.
    blanks: Sequence[Any] = ()
    # The slot of each changed tensor that autograd has recorded.
    changed: Sequence[int] = ()
    # The device type and the elements of the inputs, where the backward must be told its types.
    types: Any = None


class Gradient:
    """`refusal` makes any gradient an error. `no_second` is that of the op's backward.
    `find_backward` gives the operator of the backward, for the types of its results if any."""

    def __init__(
        self,
        op: Op,
        target: Any,
        derivative: Derivative,
        *,
        refusal: str,
        find_backward: Callable[[tuple[str, ...]], Any],
        no_second: str,
        is_replaced: Callable[[], bool],
    ) -> None:
        backward = derivative.backward
        self.op, self.derivative, self.backward, self.refusal = op, derivative, backward, refusal
        self.find_backward, self.no_second, self.is_replaced = find_backward, no_second, is_replaced
        self.is_opaque = backward is not None and not has_second_derivative(op, backward)
        self.defaults = internals.defaults_of(target)
        self.below = kernel_below_autograd(op, target)
        self.run = with_shortcut(op, target, self.below)
        self.count = len(op.arguments)
        # Where a view is changed, torch takes it to be the first input, without checking.
        self.inputs = op.changed + [slot for slot, one in enumerate(op.arguments) if one.kind == IN]
        self.results = list(range(self.count, len(op.parameters)))
        self.has_lists = any(one.traits & LIST for one in op.parameters)
        self.detached = [one for one in derivative.stopped_inputs if op.arguments[one].kind == IN]
        self.cut_off = [one for one in derivative.stopped_inputs if one in op.changed]
        self.without = [slot for slot in derivative.stopped_outputs if slot in self.results]
        # A changed tensor may have no history yet, and then gets one if it is among these.
        self.differentiable = {*derivative.takes, *derivative.unwritten_outputs}
        self.has_extras = bool(
            refusal
            or op.changed
            or derivative.unwritten_inputs
            or derivative.unwritten_outputs
            or not (backward and backward.is_plain)
        )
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
        name = op.name.replace("::", "_")
        self.apply = internals.autograd_function(name, self.forward, self.pull_back)

    def flat(self, values: Sequence[Any], slots: Sequence[int]) -> list[Any]:
        """The tensors in these slots, with None for one that is left out."""
        if not self.has_lists:
            return [values[slot] for slot in slots]
        return [item for slot in slots for item in self.parameters[slot].places(values[slot])]

    def given(self, values: Sequence[Any], slots: Sequence[int]) -> list[Any]:
        return [tensor for tensor in self.flat(values, slots) if tensor is not None]

    @untraced
    def kernel(self, keys: Any, *arguments: Any) -> Any:
        arguments += self.defaults[len(arguments) :]
        if self.detached:
            arguments = tuple(
                self.op.arguments[slot].map(_detached, value) if slot in self.detached else value
                for slot, value in enumerate(arguments)
            )
        if internals.may_have_tangents() and not torch.is_inference_mode_enabled():
            self.refuse_tangents(arguments)
        inputs = self.flat(arguments, self.inputs)
        for tensor in inputs if torch.is_grad_enabled() else ():
            if tensor is not None and tensor.requires_grad:
                break
        else:
            return self.below(keys, *arguments)
        if self.op.changed:
            self.refuse_changes(arguments)
        # The results are left in the list. torch sees only the tensors that follow it.
        state = [keys, arguments, internals.is_transformed(), None]
        if state[2]:
            if self.is_opaque:
                inexact = filter(_is_inexact, self.given(arguments, self.inputs))
                state[3] = sum(tensor.reshape(-1)[:0].sum() for tensor in inexact)
            with internals.allow_plain_functions():
                self.apply(state, *inputs)
        else:
            self.apply(state, *inputs)
        return state[4]

    def refuse_tangents(self, arguments: Sequence[Any]) -> None:
        for tensor in self.given(arguments, self.inputs):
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
                base = internals.base_of(tensor)
                if tensor.requires_grad and (tensor if base is None else base).is_leaf:
                    what = "a leaf that requires grad, or a view of one"
                elif base is not None and has_others and self.is_recorded(slot, tensor):
                    what = "a view, and not the op's only output"
                else:
                    continue
                raise RuntimeError(
                    f"{op.name}: {op.arguments[slot].name} is {what}, so autograd cannot record "
                    "its change\nfix: call the op under torch.no_grad(), or pass a clone"
                )

    def is_recorded(self, slot: int, changed: Any) -> bool:
        return bool(changed.requires_grad or (slot in self.differentiable and _is_inexact(changed)))

    @untraced
    def forward(self, ctx: Any, state: list[Any], *inputs: Any) -> tuple[Any, ...]:
        op = self.op
        keys, arguments, is_transformed, anchor = state
        if op.changed:
            old = [op.arguments[slot].map(_kept_copy, arguments[slot]) for slot in self.old]
            watched = self.given(arguments, self.watched)
            versions = [*map(internals.version_of, watched)]
        # The transforms around this one have their own gradients. And torch.compile would take a
        # change that is made without grad mode for one that autograd is not to see.
        if is_transformed or op.changed:
            with torch.enable_grad(), internals.forward_mode(is_transformed):
                results = self.below(keys, *arguments)
        else:
            results = self.run(keys, *arguments)
        state.append(results)
        results = results_of(op, results)
        values = arguments[: self.count] + results
        outputs = tuple(self.flat(values, self.results)) if self.has_lists else results
        refusal, extras = self.refusal, None
        if op.changed:
            values += tuple(old)
            if versions != [*map(internals.version_of, watched)]:
                refusal = (
                    f"{op.name} has changed a tensor that its backward needs\nfix: pass a clone"
                )
        if self.has_extras:
            outputs, extras = self.record_extras(ctx, values, outputs, refusal)
        if self.without:
            ctx.mark_non_differentiable(*self.flat(values, self.without))
        ctx.save_for_backward(*self.flat(values, self.saved))
        counts = self.has_lists and [len(one.places(v)) for one, v in zip(self.parameters, values)]
        constants = self.constants and [values[slot] for slot in self.constants]
        ctx.record = is_transformed, anchor, counts, constants, extras
        return outputs

    def record_extras(
        self, ctx: Any, values: Sequence[Any], outputs: tuple[Any, ...], refusal: str
    ) -> tuple[tuple[Any, ...], _Extras]:
        """Also adds to the outputs the changed tensors whose history now goes through the op."""
        op, derivative = self.op, self.derivative
        changed = [
            (slot, tensor)
            for slot in op.changed
            for tensor in self.given(values, [slot])
            if self.is_recorded(slot, tensor)
        ]
        if dirty := [tensor for _, tensor in changed]:
            ctx.mark_dirty(*dirty)
            outputs += tuple(dirty)
            if len(set(map(id, dirty))) < len(dirty):
                refusal = f"{op.name} has changed one tensor through two parameters"
        inputs = [(slot, one) for slot in self.inputs for one in self.flat(values, [slot])]
        needed = [slot for (slot, _), needs in zip(inputs, ctx.needs_input_grad[1:]) if needs]
        if missing := [slot for slot in needed if slot in derivative.unwritten_inputs]:
            unwritten = [slot for slot, _ in changed if slot in derivative.unwritten_outputs]
            refusal = refusal or derivative.complaint(missing + unwritten)
        forms, blanks, types = [], [], None
        if refusal or self.cut_off:
            wanted = zip(inputs, ctx.needs_input_grad[1:])
            forms = [form_of(one) if needs else None for (_, one), needs in wanted]
        if self.backward and not refusal:
            if derivative.unwritten_outputs:
                ctx.set_materialize_grads(False)
                blanks = [*map(form_of, outputs)]
            if not self.backward.is_plain:
                present = {slot: one for slot, one in inputs if one is not None}
                device = device_type_of(op, next(iter(present.values())))
                types = device, {slot: element_of(one) for slot, one in present.items()}
        return outputs, _Extras(refusal, forms, blanks, [slot for slot, _ in changed], types)

    @untraced
    def pull_back(self, ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        op, backward = self.op, self.backward
        is_transformed, anchor, counts, constants, extras = ctx.record
        extras = extras or _Extras()

        def owners(slots: list[int]) -> list[int]:
            return [slot for slot in slots for _ in range(counts[slot])] if counts else slots

        inputs, outputs = owners(self.inputs), [*owners(self.results), *extras.changed]
        if self.is_replaced():
            raise RuntimeError(
                f"{op.name} has been replaced since this forward pass\nfix: run it again"
            )
        if extras.refusal:
            stopped = self.derivative.named.intersection(self.derivative.stopped_outputs)
            counted = [one for slot, one in zip(outputs, gradients) if slot not in stopped]
            return refused_gradients(extras.refusal, counted, extras.forms)
        # For a changed view, torch would take None to mean that all of its base has no gradient.
        stops = [None] * len(inputs)
        for place, form in enumerate(extras.forms):
            if form and inputs[place] in self.cut_off:
                stops[place] = zeros_in(form)
        if not backward:
            return (None, *stops)
        # torch.func always asks for a graph, so there the error waits until the graph is used.
        if self.no_second and torch.is_grad_enabled() and not is_transformed:
            raise RuntimeError(self.no_second)
        zero = None
        if extras.blanks:
            zero, gradients = self.refuse_unwritten(outputs, gradients, extras.blanks)
        constants, saved = iter(constants), iter(ctx.saved_tensors)
        arguments = []
        for one, (role, slot) in zip(backward.op.arguments, backward.needs):
            if one.kind > OUT:
                arguments.append(next(constants))
                continue
            if role == GRADIENT:
                tensors = [
                    tensor.to_dense() if tensor.is_sparse else tensor
                    for own, tensor in zip(outputs, gradients)
                    if own == slot
                ]
            else:
                tensors = [next(saved) for _ in owners([slot])]
            value = tensors if one.traits & LIST else returned(tensors)
            if one.kind == IN_OUT:
                value = one.map(lambda item: item.contiguous().clone(), value)
            arguments.append(
                value if one.traits & STRIDED else one.map(torch.Tensor.contiguous, value)
            )
        types = backward.result_types(*extras.types) if extras.types else ()
        results = results_of(backward.op, self.find_backward(types)(*arguments))
        found = {
            slot: iter(one.items(value))
            for slot, one, value in zip(backward.gives, backward.op.results, results)
        }
        given = [next(found[slot]) if slot in found else stop for slot, stop in zip(inputs, stops)]
        given = [one if needs else None for one, needs in zip(given, ctx.needs_input_grad[1:])]
        if zero is not None:
            given = [one if one is None else one + zero.to(one.dtype) for one in given]
        if anchor is not None:
            given = [
                one if one is None else Final.apply(self.no_second, one, anchor) for one in given
            ]
        return (None, *given)

    def refuse_unwritten(
        self, outputs: Sequence[int], gradients: Sequence[Any], blanks: Sequence[Any]
    ) -> tuple[Any, tuple[Any, ...]]:
        """Returns what `zero_or_refuse` does, or None if no such output has got a gradient. And the
        gradients, with zeros for those that the backward takes and that have not come."""
        derivative = self.derivative
        reached = [
            (slot, one)
            for slot, one in zip(outputs, gradients)
            if one is not None and slot in derivative.unwritten_outputs
        ]
        zero = None
        if reached:
            text = derivative.complaint(slot for slot, _ in reached)
            zero = zero_or_refuse(text, [one for _, one in reached])
        return zero, tuple(
            zeros_in(form) if one is None and slot in derivative.takes else one
            for slot, one, form in zip(outputs, gradients, blanks)
        )
