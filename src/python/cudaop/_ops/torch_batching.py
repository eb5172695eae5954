"""An op under torch.vmap."""

from __future__ import annotations

import functools
from typing import Any, Sequence

import torch

from .abi import IN_OUT, INTEGERS, LIST, STRIDED
from .calling import results_of, returned
from .table import Op, Parameter
from .torch_internals import defaults_of, share_storage, untraced
from .torch_kernels import Kernel


def _may_overlap_itself(tensor: Any) -> bool:
    """Not if each stride reaches past all that the smaller ones do."""
    reach = 0
    for stride, size in sorted(zip(tensor.stride(), tensor.shape)):
        if size > 1 and stride <= reach:
            return True
        reach += stride * (size - 1)
    return False


def _refuse_shared_memory(op: Op, axes: Sequence[Any], arguments: Sequence[Any]) -> None:
    """The calls for single items cannot see what overlaps across the batch, or in their copies."""
    batched = [
        (one, torch.func.debug_unwrap(tensor), axis)
        for one, value, own in zip(op.arguments, arguments, axes)
        for tensor, axis in zip(one.items(value), _axes_of(one, value, own))
    ]
    for one, tensor, axis in batched:
        if one.kind != IN_OUT:
            continue
        if axis is None:
            raise RuntimeError(f"{op.name}: under vmap, {one.name} must be batched too")
        if tensor.numel() == 0:
            continue
        if _may_overlap_itself(tensor) or any(
            share_storage(tensor, other) and not (other is tensor and other_axis == axis)
            for _, other, other_axis in batched
        ):
            raise RuntimeError(
                f"{op.name}: under vmap, {one.name} must not share its memory\nfix: pass a clone"
            )


def _axes_of(parameter: Parameter, value: Any, axes: Any) -> Any:
    return (axes or [None] * len(value)) if parameter.traits & LIST else [axes]


def _axes_of_items(op: Op, arguments: Sequence[Any]) -> dict[int, int]:
    """How many an item must have, by the slot of each argument that can have a batch."""
    counts = {}
    for slot, one in enumerate(op.arguments):
        if one.has_batch_axes:
            counts[slot] = one.axes_of_an_item
            # A list of integers stands for as many axes as it has items.
            for other, value in zip(op.arguments, arguments):
                if other.kind == INTEGERS:
                    counts[slot] += one.shape.split(",").count(other.name) * (len(value) - 1)
    return counts


def _item_of_empty_batch(tensor: Any, axis: int) -> Any:
    """Zeros. As a sum of nothing, they keep the results in autograd's graph."""
    if tensor.is_complex() or (tensor.is_floating_point() and tensor.element_size() > 1):
        return tensor.sum(axis, dtype=tensor.dtype).contiguous()
    return tensor.new_zeros(tensor.shape[:axis] + tensor.shape[axis + 1 :])


def _call_with_batch(
    op: Op, target: Any, size: int, axes: Sequence[Any], arguments: Sequence[Any], slots: list[int]
) -> Any:
    """`slots` are those of the tensors that get the batch."""
    # By the identity of the tensor, which may be passed twice.
    prepared: dict[tuple[int, Any], tuple[Any, Any]] = {}
    whole = list(arguments)
    for slot in [*op.changed, *slots]:
        one, tensor, axis = op.arguments[slot], arguments[slot], axes[slot]
        if tensor is None:
            continue
        if (id(tensor), axis) not in prepared:
            view = tensor.expand(size, *tensor.shape) if axis is None else tensor
            view = view.movedim(axis, 0) if axis else view
            # A changed tensor gets a copy, since views share one version counter.
            is_changed = slot in op.changed
            copy = view.clone(memory_format=torch.contiguous_format) if is_changed else None
            prepared[id(tensor), axis] = view, copy
        view, copy = prepared[id(tensor), axis]
        if copy is None:
            whole[slot] = view if one.traits & STRIDED else view.contiguous()
        else:
            whole[slot] = copy
    results = target(*whole)
    for view, copy in prepared.values():
        if copy is not None:
            view.copy_(copy)
    return results


def batching_rule(op: Op, target: Any, items_are_independent: bool) -> Kernel:
    """One call for the whole batch where the op allows that, and else one for each item."""
    defaults, can_take_batch = defaults_of(target), functools.lru_cache(None)(op.can_take_batch)
    has_integers = any(one.kind == INTEGERS for one in op.arguments)
    fixed_counts = {} if has_integers else _axes_of_items(op, ())

    def call_item(index: int, axes: Sequence[Any], arguments: Sequence[Any]) -> tuple[Any, ...]:
        # By the identity of the changed tensor, which may be passed twice.
        copies: dict[int, tuple[Any, Any]] = {}

        def item_of(one: Parameter, tensor: Any, axis: int | None) -> Any:
            if axis is None:
                return tensor
            if tensor.shape[axis] == 0:
                return _item_of_empty_batch(tensor, axis)
            view = tensor.select(axis, index)
            if id(tensor) not in changed:
                return view if one.traits & STRIDED else view.contiguous()
            # A copy, also since views share one version counter.
            if id(tensor) not in copies:
                copies[id(tensor)] = view, view.clone(memory_format=torch.contiguous_format)
            return copies[id(tensor)][1]

        changed = {
            id(item) for slot in op.changed for item in op.arguments[slot].items(arguments[slot])
        }
        items = list(arguments)
        for slot, (one, value, own) in enumerate(zip(op.arguments, arguments, axes)):
            pairs = zip(one.items(value), _axes_of(one, value, own))
            if tensors := [item_of(one, *pair) for pair in pairs]:
                items[slot] = tensors if one.traits & LIST else tensors[0]
        results = target(*items)
        for view, copy in copies.values():
            view.copy_(copy)
        return results_of(op, results)

    @untraced
    def rule(size: int, axes: list[Any], arguments: list[Any]) -> Any:
        if op.is_dynamic:
            raise RuntimeError(f"{op.name}: vmap cannot batch a size that depends on the data")
        axes += [None] * (len(defaults) - len(arguments))
        arguments += defaults[len(arguments) :]
        if op.changed:
            _refuse_shared_memory(op, axes, arguments)
        batched = tuple([slot for slot, axis in enumerate(axes) if axis is not None])
        if items_are_independent and can_take_batch(batched):
            counts = fixed_counts or _axes_of_items(op, arguments)
            # If an item lacks an axis, the op would take the batch for it, and mix the items.
            if all(
                arguments[slot] is None or arguments[slot].ndim - (slot in batched) >= count
                for slot, count in counts.items()
            ):
                return _call_with_batch(op, target, size, axes, arguments, [*counts])
        rows = [call_item(index, axes, arguments) for index in range(size or 1)]

        def stack(items: Sequence[Any]) -> Any:
            return torch.stack(items)[:size]

        return returned(
            [
                [*map(stack, zip(*column))] if one.traits & LIST else stack(column)
                for one, column in zip(op.results, zip(*rows))
            ]
        )

    return rule
