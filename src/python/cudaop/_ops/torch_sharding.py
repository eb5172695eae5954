"""An op whose items are independent, on DTensors: each rank works on its own part of the batch."""

from __future__ import annotations

import functools
import math
import sys
from typing import Any, Sequence

import torch

from .abi import IN, OUT, STRIDED
from .after_import import when_imported
from .calling import results_of, returned
from .table import Op
from .torch_internals import defaults_of, untraced

_MODULE = "torch.distributed.tensor"
# That is slow to import, so the rules wait here until somebody has done it. By operator.
_waiting: dict[Any, tuple[Any, Any]] = {}


def _batch_of(op: Op, tensors: dict[int, Any]) -> tuple[Sequence[Any], list[Any]]:
    """The sizes of the batch axes, and their placements. On each axis of the mesh, those follow
    a changed tensor, and else the first whose batch is sharded there."""
    dtensor = sys.modules[_MODULE]
    batched = []
    for slot in sorted(tensors, key=lambda slot: slot not in op.changed):
        if (one := op.arguments[slot]).has_batch_axes:
            tensor = tensors[slot]
            batched.append((tensor, tensor.shape[: max(tensor.ndim - one.axes_of_an_item, 0)]))
    placements = [dtensor.Replicate()] * next(iter(tensors.values())).device_mesh.ndim
    # The op itself refuses whole tensors whose shapes do not fit.
    if not batched or any(sizes != batched[0][1] for _, sizes in batched):
        return (), placements
    for tensor, sizes in batched[:1] if op.changed else reversed(batched):
        for axis, own in enumerate(tensor.placements):
            if type(own) is dtensor.Shard and own.dim % tensor.ndim < len(sizes):
                placements[axis] = dtensor.Shard(own.dim % tensor.ndim)
    return batched[0][1], placements


def _on_shards(op: Op, is_backward: bool, target: Any, arguments: list[Any]) -> Any:
    dtensor = sys.modules[_MODULE]
    tensors = {
        slot: value.detach()
        for slot, (one, value) in enumerate(zip(op.arguments, arguments))
        if one.kind < OUT and value is not None
    }
    meshes: set[Any] = {getattr(tensor, "device_mesh", None) for tensor in tensors.values()}
    if len(meshes) != 1 or not op.can_take_shards(is_backward):
        raise RuntimeError(
            f"{op.name} takes DTensors only if all its tensors are on one mesh, each has a shape, and "
            "none is a list or a random key\nfix: call it on the results of to_local() or full_tensor()"
        )
    [mesh], (batch, sharded) = meshes, _batch_of(op, tensors)
    for slot, tensor in tensors.items():
        one = op.arguments[slot]
        wanted = sharded if one.has_batch_axes else [dtensor.Replicate()] * mesh.ndim
        if one.kind != IN and list(tensor.placements) != wanted:
            raise RuntimeError(
                f"{op.name} cannot change {one.name} where it lies\nfix: redistribute it to {wanted}"
            )
        local = (tensor.redistribute(mesh, wanted) if one.kind == IN else tensor).to_local()
        arguments[slot] = (
            local.contiguous() if one.kind == IN and not one.traits & STRIDED else local
        )

    summed = [dtensor.Partial() if own.is_shard() else own for own in sharded]
    results = []
    for one, local in zip(op.results, results_of(op, target(*arguments))):
        shape = torch.Size(
            [*batch, *local.shape[len(batch) :]] if one.has_batch_axes else local.shape
        )
        strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        placements = sharded if one.has_batch_axes else summed
        results.append(
            dtensor.DTensor.from_local(local, mesh, placements, shape=shape, stride=strides)
        )
    return returned(results)


def _register_waiting() -> None:
    while _waiting:
        target, (rule, library) = _waiting.popitem()
        torch.library.register_torch_dispatch(
            target, sys.modules[_MODULE].DTensor, rule, lib=library
        )


@functools.lru_cache(maxsize=None)
def _watch_for_dtensor() -> None:
    when_imported(_MODULE, _register_waiting)


def add_sharding_rule(op: Op, target: Any, is_backward: bool, library: Any) -> None:
    defaults = defaults_of(target)

    @untraced
    def rule(_class: Any, _operator: Any, _types: Any, arguments: Any, _keywords: Any) -> Any:
        with torch.no_grad():  # Autograd has seen the call already.
            return _on_shards(op, is_backward, target, [*arguments, *defaults[len(arguments) :]])

    _waiting[target] = rule, library
    _watch_for_dtensor()
    if _MODULE in sys.modules:
        _register_waiting()


def drop_sharding_rules(library: Any) -> None:
    """For a library of kernels that is about to be destroyed."""
    for target in [target for target, (_, own) in _waiting.items() if own is library]:
        del _waiting[target]
