"""An op on several devices: how its results vary within shard_map, and how they are sharded.

JAX takes the declared type of a foreign function's result as given, so it is worked out here as
jax.numpy would. The op sees whole arrays here, or within shard_map those of its own device.
"""

from __future__ import annotations

from typing import Any, Callable, Sequence

import jax
from jax.sharding import NamedSharding, PartitionSpec

from .abi import ANY_DEVICE, IN, LIST
from .calling import ARITHMETIC, Array, Face, call
from .table import Op


def _varying_axes(array_type: Any) -> frozenset[Any]:
    """The axes of a shard_map along which its devices may hold different values."""
    manual = getattr(array_type, "manual_axis_type", None)
    return frozenset(manual.varying if manual else getattr(array_type, "vma", ()))


def _varied(array: Any, axes: frozenset[Any]) -> Any:
    """The transpose of this sums a gradient over the devices."""
    if not (missing := tuple(sorted(axes - _varying_axes(jax.typeof(array)), key=str))):
        return array
    if hasattr(jax.lax, "pcast"):
        return jax.lax.pcast(array, missing, to="varying")
    return jax.lax.pvary(array, missing)


def _all_varying_axes(arrays: Any) -> frozenset[Any]:
    return frozenset().union(*(_varying_axes(jax.typeof(one)) for one in jax.tree.leaves(arrays)))


def varied_like(array: Any, other_type: Any) -> Any:
    return _varied(array, _varying_axes(other_type))


def varied_alike(op: Op, arrays: Sequence[Any]) -> Any:
    """Makes the op's arguments vary over the same axes, since any result may depend on any."""
    axes = _all_varying_axes(arrays)
    if any(one.traits & LIST and one.kind != IN for one in op.parameters):
        # The items of such lists may be independent, or not. A gradient would differ between the two.
        pairs = list(zip(op.arguments, arrays))
        shared = [value for one, value in pairs if not (one.traits & LIST and one.shape)]
        for items in zip(*(value for one, value in pairs if one.traits & LIST and one.shape)):
            if _all_varying_axes([shared, items]) != axes:
                raise TypeError(
                    f"{op.name}: the items of its lists vary over different axes of the mesh\nfix: "
                    "call it for each kind of item, or make them alike with jax.lax.pcast"
                )
    return jax.tree.map(lambda array: _varied(array, axes), arrays)


def result_type(shape: Any, arguments: Any) -> Any:
    """A result varies wherever an argument does."""
    if axes := _all_varying_axes(arguments):
        return jax.typeof(_varied(jax.numpy.zeros(shape.shape, shape.dtype), axes))
    return jax.ShapeDtypeStruct(shape.shape, shape.dtype)


class _Axis:
    """A size in a planned call. The axes that the signature gives one name share one of these."""

    def __init__(self, size: int, sharded_over: Any = None) -> None:
        self.size, self.sharded_over = size, sharded_over
        self.same_as = self


def _axis(size: Any) -> _Axis:
    return size.same_as if isinstance(size, _Axis) else _Axis(size)


class _AxisPlan(Face):
    only_plan = is_symbolic = True

    def __init__(self) -> None:
        # Of each array among the arguments, in their order.
        self.arguments: list[list[_Axis]] = []

    def describe(self, array: Any) -> Array:
        own = jax.typeof(array).sharding.spec
        spec = [*getattr(own, "partitions", own), *[None] * array.ndim]
        self.arguments.append([*map(_Axis, array.shape, spec)])
        return Array(array.dtype.name, self.arguments[-1], (ANY_DEVICE, 0))

    def allocate(self, wanted: Array) -> tuple[Any, int]:
        return tuple(wanted.shape), 0

    def calculate(self, sign: bytes, a: Any, b: Any) -> Any:
        if sign == b"?":
            raise RuntimeError("JAX cannot have a size that depends on the data")
        a, b = _axis(a), _axis(b)
        if sign in ARITHMETIC:
            return ARITHMETIC[sign](a.size, b.size)
        if sign == b"=" and a.size == b.size:
            a.sharded_over, b.same_as = a.sharded_over or b.sharded_over, a
        return a.size == b.size if sign == b"=" else a.size


def _axes_of_arrays(op: Op, arguments: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """For each array among the arguments, and among the changed arguments and the results."""
    plan = _AxisPlan()
    results = call(op, arguments, plan, (ANY_DEVICE, 0))
    slots = [slot for slot, one in enumerate(op.arguments) for _ in one.items(arguments[slot])]
    outputs = [axes for slot, axes in zip(slots, plan.arguments) if slot in op.changed]
    outputs += [axes for one, value in zip(op.results, results) for axes in one.items(value)]
    return tuple([[*map(_axis, axes)] for axes in group] for group in (plan.arguments, outputs))  # type: ignore[return-value]


def _spec(axes: Sequence[_Axis]) -> PartitionSpec:
    """An array can use each axis of the mesh only once."""
    entries = []
    used: set[Any] = set()
    for axis in axes:
        over = axis.sharded_over
        names = {*over} if isinstance(over, tuple) else {over}
        entries.append(None if names & used else over)
        used |= names
    return PartitionSpec(*entries)


def _sharded_like(output: Any, argument: Any) -> Any:
    """On an automatic mesh, XLA passes shardings through a choice that it cannot see through."""
    always = jax.lax.optimization_barrier(jax.numpy.bool_(True))
    return jax.numpy.where(always, output, argument.real.astype(output.dtype))


def on_mesh(
    op: Op, arguments: Sequence[Any], operands: list[Any], launch: Callable[..., list[Any]]
) -> list[Any]:
    """Launches on the operands, which are the arrays among the arguments. An axis of an output is
    then sharded as the arguments' axes of the same name are."""
    meshes = (jax.typeof(array).sharding.mesh for array in operands)
    mesh = next((one for one in meshes if not one.empty), None)
    if mesh is None or not (mesh.explicit_axes or (mesh.auto_axes and mesh.size > 1)):
        return launch(*operands)
    operand_axes, output_axes = _axes_of_arrays(op, arguments)
    if mesh.explicit_axes:
        shardings = [NamedSharding(mesh, _spec(axes)) for axes in output_axes]
        with jax.sharding.use_abstract_mesh(mesh):
            whole = jax.sharding.auto_axes(launch, axes=mesh.explicit_axes, out_sharding=shardings)
            return whole(*operands)  # type: ignore[no-any-return]
    outputs = launch(*operands)
    for place, axes in enumerate(output_axes):
        for array, own in zip(operands, operand_axes):
            if axes and own == axes:
                outputs[place] = _sharded_like(outputs[place], array)
    return outputs


def as_gradient_of(primal_type: Any, gradient: Any) -> Any:
    """With the elements and the sharding that JAX wants it to have."""
    gradient = gradient.astype(primal_type.dtype)
    if not primal_type.sharding.mesh.explicit_axes:
        return gradient
    return jax.sharding.reshard(gradient, primal_type.sharding)
