"""An op whose items are independent: one call under vmap, and one for each shard on a mesh."""

from __future__ import annotations

import math
from typing import Any, Callable, Sequence

import jax
from jax.experimental.custom_partitioning import custom_partitioning
from jax.sharding import NamedSharding, PartitionSpec

from .table import Op, Parameter

Launch = Callable[[Sequence[Any]], "list[Any]"]
"""Takes an array or None for each argument, and gives the changed ones and then the results."""


def _entries_of(spec: Any, rank: int) -> tuple[Any, ...]:
    return (*getattr(spec, "partitions", spec), *[None] * rank)[:rank]


class _Shards:
    """One call, for each device with its own part of the batch axes."""

    def __init__(self, op: Op, arrays: Sequence[Any], launch: Launch) -> None:
        self.op, self.launch = op, launch
        self.slots = [slot for slot, array in enumerate(arrays) if array is not None]
        self.operands = [arrays[slot] for slot in self.slots]
        self.inputs = [op.arguments[slot] for slot in self.slots]
        self.outputs = [*(op.arguments[slot] for slot in op.changed), *op.results]
        pairs = zip(self.inputs, self.operands)
        ranks = [array.ndim - one.axes_of_an_item for one, array in pairs if one.has_batch_axes]
        self.rank = max(min(ranks, default=0), 0)
        """The number of batch axes."""

    def _batch_spec(self, specs: Sequence[Any]) -> tuple[Any, ...]:
        """That of the first operand whose batch is sharded."""
        pairs = zip(self.inputs, specs)
        found = [_entries_of(spec, self.rank) for one, spec in pairs if one.has_batch_axes]
        return next(filter(any, found), ())

    @staticmethod
    def _specs(parameters: Sequence[Parameter], batch: tuple[Any, ...]) -> list[PartitionSpec]:
        return [PartitionSpec(*batch * one.has_batch_axes) for one in parameters]

    def _call(self, operands: Sequence[Any], batch: tuple[Any, ...]) -> list[Any]:
        given = dict(zip(self.slots, operands))
        outputs = self.launch([given.get(slot) for slot in range(len(self.op.arguments))])
        names = tuple(jax.tree.leaves(batch))
        return [
            output if one.has_batch_axes or not names else jax.lax.psum(output, names)
            for one, output in zip(self.outputs, outputs)
        ]

    def on_explicit_mesh(self, mesh: Any) -> list[Any] | None:
        """None unless the batch is sharded, and nothing else is."""
        specs = [jax.typeof(array).sharding.spec for array in self.operands]
        for one, array, spec in zip(self.inputs, self.operands, specs):
            if any(_entries_of(spec, array.ndim)[self.rank * one.has_batch_axes :]):
                return None
        if not (batch := self._batch_spec(specs)):
            return None
        wanted = self._specs(self.inputs, batch)
        with jax.sharding.use_abstract_mesh(mesh):
            mapped = jax.shard_map(
                lambda *operands: self._call(operands, batch),
                in_specs=tuple(wanted),
                out_specs=self._specs(self.outputs, batch),
            )
            return list(mapped(*map(jax.sharding.reshard, self.operands, wanted)))

    def on_automatic_mesh(self) -> list[Any]:
        """XLA tells how it has sharded the operands only when it compiles."""

        def batch_of(mesh: Any, operands: Any) -> tuple[Any, ...]:
            batch = self._batch_spec([getattr(one.sharding, "spec", ()) for one in operands])
            sizes = next(it.shape for one, it in zip(self.inputs, operands) if one.has_batch_axes)
            parts = [math.prod(mesh.shape[name] for name in jax.tree.leaves(it)) for it in batch]
            # Shards of unequal sizes would be padded.
            return () if any(size % count for size, count in zip(sizes, parts)) else batch

        def shardings(mesh: Any, parameters: Sequence[Parameter], operands: Any) -> list[Any]:
            specs = self._specs(parameters, batch_of(mesh, operands))
            return [NamedSharding(mesh, spec) for spec in specs]

        def partition(mesh: Any, operands: Any, _results: Any) -> Any:
            return (
                mesh,
                lambda *shards: self._call(shards, batch_of(mesh, operands)),
                shardings(mesh, self.outputs, operands),
                tuple(shardings(mesh, self.inputs, operands)),
            )

        def whole(*operands: Any) -> list[Any]:
            return self._call(operands, ())

        function = custom_partitioning(whole)
        function.def_partition(
            partition=partition,
            infer_sharding_from_operands=lambda mesh, given, _: shardings(
                mesh, self.outputs, given
            ),
            sharding_rule=self._rule(jax.eval_shape(whole, *self.operands)),
        )
        return list(function(*self.operands))

    def _rule(self, outputs: Sequence[Any]) -> str:
        """As einsum's. Only the batch axes have names in common."""
        texts = []
        pairs = zip([*self.inputs, *self.outputs], [*self.operands, *outputs])
        for number, (one, array) in enumerate(pairs):
            shared = self.rank * one.has_batch_axes
            names = [f"b{i}" if i < shared else f"a{number}_{i}" for i in range(array.ndim)]
            texts.append(" ".join(names))
        return ", ".join(texts[: len(self.inputs)]) + " -> " + ", ".join(texts[len(self.inputs) :])


def _on_shards(op: Op, arrays: Sequence[Any], launch: Launch) -> list[Any]:
    shards = _Shards(op, arrays, launch)
    meshes = (jax.typeof(array).sharding.mesh for array in shards.operands)
    mesh = next((one for one in meshes if not one.empty), None)
    outputs = None
    if mesh is not None and mesh.size > 1 and shards.rank > 0 and shards.outputs:
        if mesh.explicit_axes == mesh.axis_names:
            outputs = shards.on_explicit_mesh(mesh)
        elif mesh.auto_axes == mesh.axis_names:
            outputs = shards.on_automatic_mesh()
    return launch(arrays) if outputs is None else outputs


def launch_batched(op: Op, is_backward: bool, launch: Launch, arrays: Sequence[Any]) -> list[Any]:
    def without_vmap(arrays: Sequence[Any]) -> list[Any]:
        if op.can_take_shards(is_backward):
            return _on_shards(op, arrays, launch)
        return launch(arrays)

    def under_vmap(size: int, marks: Sequence[Any], arrays: list[Any]) -> tuple[Any, Any]:
        [is_batched] = marks
        batched = [slot for slot, own in enumerate(is_batched) if any(jax.tree.leaves(own))]
        if op.can_take_batch(batched):
            whole = [
                jax.numpy.broadcast_to(array, (size, *array.shape))
                if one.has_batch_axes and array is not None and slot not in batched
                else array
                for slot, (one, array) in enumerate(zip(op.arguments, arrays))
            ]
            outputs = launch_batched(op, is_backward, launch, whole)
        else:
            axes = jax.tree.map(lambda own: 0 if own else None, is_batched)
            outputs = jax.vmap(launch, [axes], axis_size=size)(arrays)
        return outputs, jax.tree.map(lambda _: True, outputs)

    function = jax.custom_batching.custom_vmap(without_vmap)
    function.def_vmap(under_vmap)
    return list(function(list(arrays)))
