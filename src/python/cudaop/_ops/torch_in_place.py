"""Keeping an op that changes tensors right under torch.compile.

Inductor drops operations that it takes to do nothing, such as a clone, so that the op gets the
clone's source instead. Later it decides whether the op may change that in place, or needs a copy.
Both steps have blind spots, as has its handling of views and concatenations, which the rule here
covers while the graph is traced.
"""

from __future__ import annotations

from typing import Any, Callable

import torch

from . import torch_internals as internals
from .abi import LIST, OUT
from .table import Op
from .torch_own_ops import own_ops


def _layout(tensor: Any) -> str:
    """As text, since comparing symbolic sizes would tie the graph to their values."""
    return str((tensor.shape, tensor.stride(), tensor.dtype))


def _offset(tensor: Any) -> str:
    return str(tensor.storage_offset())


def _is_joined(node: Any) -> bool:
    """Whether the node is a concatenation, or is computed for one. Padding may become one."""
    joins = (torch.ops.aten.cat.default, torch.ops.aten.constant_pad_nd.default)
    return node.op != "placeholder" and any(one.target in joins for one in (node, *node.users))


def _may_be_misplaced(tensor: Any) -> bool:
    """Whether Inductor might hand the op elements that are not the tensor's alone.

    It counts offsets wrongly if the tensor's is symbolic, if it is part of an input that has one,
    and if it stands for a tensor that has another, as `x[1].clone()` does once the clone is dropped.
    It forgets that a view has another element type than its base. And it lets the parts of a
    concatenation lie within the whole, so that a change to either would show in the other.
    """
    if not _offset(tensor).isdigit():
        return True
    if not (last := internals.node_in_graph(tensor)):
        return True
    # The nodes whose storage it shares, or may come to share.
    pending, seen = [last], {last}
    while pending:
        node = pending.pop()
        value = node.meta.get("val")
        is_tensor = isinstance(value, torch.Tensor)
        if is_tensor and not node.all_input_nodes and _offset(value) != "0":
            return True
        if _is_joined(node):
            return True
        # Inductor drops only torch's own operators.
        if getattr(node.target, "namespace", "aten") not in ("aten", "prims"):
            continue
        for source in node.all_input_nodes:
            earlier = source.meta.get("val")
            if not isinstance(earlier, (torch.Tensor, list, tuple)):
                continue
            if is_tensor and isinstance(earlier, torch.Tensor):
                if internals.share_storage(value, earlier):
                    if value.dtype != earlier.dtype:
                        return True
                elif _layout(value) != _layout(earlier):
                    continue
                elif _offset(value) != _offset(earlier):
                    return True
            if source not in seen:
                seen.add(source)
                pending.append(source)
    return False


def functionalizing_rule(op: Op) -> Callable[..., Any]:
    """For the mode in which changes in place become new values."""
    tensors = [one for one in op.arguments if one.kind < OUT]
    has_others = len(tensors) > 1 or tensors[0].traits & LIST
    touch, copy = own_ops().touch.default, own_ops().copy.default

    def rule(mode: Any, target: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        def run(operator: Any, *values: Any) -> Any:
            return mode.__torch_dispatch__(operator, types, values, {})

        changed = {
            id(tensor): tensor
            for slot in op.changed
            for tensor in op.arguments[slot].items(
                arguments[slot] if slot < len(arguments) else None
            )
        }
        # The op changes a copy of these, which Inductor cannot see through.
        copies = {
            key: run(copy, tensor) for key, tensor in changed.items() if _may_be_misplaced(tensor)
        }
        # In deciding on a copy, Inductor looks at later ops, but not at the op's other arguments.
        # So `touch` goes first, for which this op is a later one.
        rest = [tensor for key, tensor in changed.items() if key not in copies]
        if rest and has_others:
            internals.drop_when_lowering(touch)
            run(touch, rest)
        given = [
            one.map(lambda tensor: copies.get(id(tensor), tensor), value)
            for one, value in zip(op.arguments, arguments)
        ]
        results = mode.__torch_dispatch__(
            target, types, (*given, *arguments[len(given) :]), keywords
        )
        for key, own in copies.items():
            run(torch.ops.aten.copy_.default, changed[key], own)
        return results

    return internals.untraced(rule)
