"""An op as a call through XLA's foreign function interface."""

from __future__ import annotations

import functools
import hashlib
import struct
from typing import Any, Callable, Iterable, Sequence

import jax
import jax.extend.core
import numpy as np

from .._errors import IncompatibleError
from .._native import native_module
from .abi import ANY_DEVICE, CHANGED_VALUE, GRADIENT, INTEGERS, LIST, OUT, REAL, STRING
from .calling import Array, Face, call, plain_value, returned
from .derivative import Derivative
from .jax_batches import launch_batched
from .jax_sharding import as_gradient_of, on_mesh, result_type, varied_alike, varied_like
from .table import Op, is_inexact

_TARGET = "cudaop_2"


@functools.lru_cache(maxsize=None)
def _native() -> Any:
    if jax.__version_info__ < (0, 6):
        raise IncompatibleError("portable ops need JAX 0.6 or later", "pip install --upgrade jax")
    if not (native := native_module()):
        raise IncompatibleError(
            "JAX needs CudaOp's native module, which is missing or does not fit this Python",
            "install CudaOp's wheel, or build CudaOp where Python's headers are",
        )
    for platform, handler in zip(("cpu", "CUDA"), native.xla_handlers()):
        jax.ffi.register_ffi_target(_TARGET, handler, platform=platform)
    return native


class _Plan(Face):
    only_plan = True

    def __init__(self, op: Op, device_type: int) -> None:
        self.op, self.device = op, (device_type, 0)

    def describe(self, array: Any) -> Array:
        return Array(array.dtype.name, array.shape, self.device)

    def allocate(self, wanted: Array) -> tuple[Any, int]:
        dtype = jax.numpy.dtype(wanted.element)
        if jax.dtypes.canonicalize_dtype(dtype) != dtype:
            raise RuntimeError(
                f"{self.op.name} gives {dtype}\nfix: jax.config.update('jax_enable_x64', True)"
            )
        return jax.ShapeDtypeStruct(wanted.shape, dtype), 0


def _encode(op: Op, values: Sequence[Any]) -> bytes:
    """For xla_face.cpp: a word for each parameter, followed by the items of a list or a string."""
    parts = []
    for one, value in zip(op.parameters, values):
        if one.kind <= OUT:
            parts.append(struct.pack("q", len(one.items(value))))
        elif one.kind == INTEGERS:
            parts.append(struct.pack(f"{len(value) + 1}q", len(value), *value))
        elif one.kind == STRING:
            size = len(value.encode())
            parts.append(struct.pack(f"q{(size + 7) // 8 * 8}s", size, value.encode()))
        else:
            parts.append(struct.pack("d" if one.kind == REAL else "q", value))
    return b"".join(parts)


def _is_zero(gradient: Any) -> bool:
    return isinstance(gradient, jax.custom_derivatives.SymbolicZero)


def _is_inexact(array: Any) -> bool:
    return bool(jax.numpy.issubdtype(array.dtype, jax.numpy.inexact))


def _stopped(values: Sequence[Any], slots: Iterable[int], stops: Sequence[int]) -> list[Any]:
    return [
        jax.lax.stop_gradient(value) if slot in stops else value
        for slot, value in zip(slots, values)
    ]


def is_tracing() -> bool:
    """Asking this way starts no backend, which would take a GPU's memory."""
    state = (
        getattr(jax.extend.core, "get_opaque_trace_state", None) or jax.core.get_opaque_trace_state
    )
    with jax.core.eval_context():
        outside = state()
    return bool(state() != outside)


class JaxOp:
    """`find` gives another op of the library, by its name and the types of its results.
    `batched_ops` are those with CUDAOP_BATCHED that are this op, or have it as their backward."""

    def __init__(
        self,
        op: Op,
        library_hash: str,
        derivative: Derivative,
        find: Callable[[str, tuple[str, ...]], JaxOp],
        batched_ops: set[str],
    ) -> None:
        self.batched_ops = batched_ops
        self.op, self.derivative, self.find = op, derivative, find
        # The same in every process, for JAX's cache on disk.
        self.key = hashlib.sha256(f"{library_hash} {op.name}".encode()).digest()[:8]
        _native().add_xla_op(op.table_address, op.address, struct.unpack("q", self.key)[0])
        self.outputs = [*op.changed, *range(len(op.arguments), len(op.parameters))]
        self.compiled = jax.jit(self.traced, static_argnums=0)

    def __call__(self, given: Sequence[Any], like: Any) -> Any:
        op, arrays, constants = self.op, [], []
        for slot, (one, value) in enumerate(zip(op.arguments, given)):
            numbers = jax.tree.leaves(value) if one.kind > OUT else []
            if any(isinstance(number, jax.core.Tracer) for number in numbers):
                raise TypeError(
                    f"{op.name}: {one.name} must be known when JAX traces\n"
                    "fix: mark it as static, or make it a tensor of the op"
                )
            if slot in op.keys:
                if value is None:
                    raise TypeError(f"{op.name}: JAX has no generator, so {one.name} must be a key")
                if value.dtype != np.int32:
                    value = jax.random.bits(value, (4,), np.uint32).view(np.int32)
            arrays.append(None if one.kind > OUT else one.map(lambda item: item, value))
            constants.append(plain_value(op, one, value) if one.kind > OUT else None)
        devices = [] if like is None or isinstance(like, jax.core.Tracer) else like.devices()
        with jax.default_device(next(iter(devices), jax.config.jax_default_device)):
            return returned(self.compiled(_Constants(constants), arrays))

    def arguments(self, constants: _Constants, arrays: Sequence[Any]) -> list[Any]:
        return [array if own is None else own for own, array in zip(constants.values, arrays)]

    def launch(self, arguments: Sequence[Any]) -> list[Any]:
        """The changed arguments, then the results."""
        op = self.op
        values = [*arguments, *call(op, arguments, _Plan(op, ANY_DEVICE), (ANY_DEVICE, 0))]
        inputs = [
            (slot, item)
            for slot, one in enumerate(op.arguments)
            for item in one.items(values[slot])
        ]
        aliased = [place for place, (slot, _) in enumerate(inputs) if slot in op.changed]
        shapes, layout = jax.tree.flatten([values[slot] for slot in self.outputs])
        attribute = np.frombuffer(self.key + _encode(op, values), "u1")

        def foreign_call(*operands: Any) -> list[Any]:
            function = jax.ffi.ffi_call(
                _TARGET,
                [result_type(one, operands) for one in shapes],
                vmap_method="sequential",
                has_side_effect=not self.outputs,
                input_output_aliases={place: output for output, place in enumerate(aliased)},
            )
            return list(function(*operands, call=attribute))

        outputs = on_mesh(op, arguments, [item for _, item in inputs], foreign_call)
        return list(jax.tree.unflatten(layout, outputs))

    def launch_on(self, constants: _Constants, arrays: Sequence[Any]) -> list[Any]:
        def plainly(arrays: Sequence[Any]) -> list[Any]:
            return self.launch(self.arguments(constants, arrays))

        if not self.batched_ops:
            return plainly(arrays)
        return launch_batched(self.op, self.batched_ops != {self.op.name}, plainly, arrays)

    def traced(self, constants: _Constants, arrays: Sequence[Any]) -> list[Any]:
        """What stands outside `differentiable` has JAX's own derivatives."""
        derivative = self.derivative
        arrays = _stopped(arrays, range(len(arrays)), derivative.stopped_inputs)
        arrays = varied_alike(self.op, arrays)
        outputs = self.differentiable(constants, arrays)
        # For a changed argument that may have had a gradient, that is decided in the backward.
        stops = [
            one for one in derivative.stopped_outputs if one not in derivative.unwritten_inputs
        ]
        return _stopped(outputs, self.outputs, stops)

    def differentiable(self, constants: _Constants, arrays: Sequence[Any]) -> list[Any]:
        op, derivative, backward = self.op, self.derivative, self.derivative.backward
        function = jax.custom_vjp(lambda arrays: self.launch_on(constants, arrays))
        types = [one.map(jax.typeof, value) for one, value in zip(op.arguments, arrays)]

        def forward(marked: Sequence[Any]) -> tuple[list[Any], Any]:
            arrays = jax.custom_derivatives.custom_vjp_primal_tree_values(marked)
            outputs = function(arrays)
            values, made = dict(enumerate(arrays)), dict(zip(self.outputs, outputs))
            kept = [
                None
                if role == GRADIENT
                else (made if role == CHANGED_VALUE else {**made, **values})[slot]
                for role, slot in (backward.needs if backward else [])
            ]
            # Only arrays can pass to the backward, and the keys of a dict.
            missing = {
                slot: None
                for slot in derivative.unwritten_inputs
                for item in op.arguments[slot].items(marked[slot])
                if item.perturbed and _is_inexact(item.value)
            }
            return outputs, (kept, missing)

        def pull_back(state: Any, gradients: Sequence[Any]) -> tuple[list[Any]]:
            kept, missing = state
            given = dict(zip(self.outputs, gradients))
            reached = {
                slot
                for slot, value in given.items()
                for one in op.parameters[slot].items(value)
                if not _is_zero(one) and _is_inexact(one)
            }
            # That includes a stopped result which a second derivative reaches through the backward.
            untaken = (
                reached - derivative.takes - {*derivative.stopped_outputs}.intersection(op.changed)
            )
            if (reached and missing) or (untaken and backward):
                raise RuntimeError(derivative.complaint([*missing, *untaken]))
            found = self.run_backward(constants, types, kept, given) if backward else {}
            nothing = [one.map(lambda _: None, own) for one, own in zip(op.arguments, types)]
            return ([found.get(slot, value) for slot, value in enumerate(nothing)],)

        function.defvjp(forward, pull_back, symbolic_zeros=True)
        return list(function(list(arrays)))

    def run_backward(
        self, constants: _Constants, types: list[Any], kept: list[Any], given: dict[int, Any]
    ) -> dict[int, Any]:
        """The gradients by slot. `types` has those of the op's arguments.

        A backward gives torch's complex gradients, of which JAX's are the conjugates.
        """
        op, backward = self.op, self.derivative.backward
        assert backward

        def taken(gradient: Any) -> Any:
            if _is_zero(gradient):
                return varied_like(jax.numpy.zeros(gradient.shape, gradient.dtype), gradient.aval)
            return gradient.conj()

        arrays = [
            op.parameters[slot].map(taken, given[slot]) if role == GRADIENT else value
            for (role, slot), value in zip(backward.needs, kept)
        ]
        elements = {
            slot: own.dtype.name
            for slot, one in enumerate(op.arguments)
            for own in one.items(types[slot])
        }
        wanted = () if backward.is_plain else backward.result_types(ANY_DEVICE, elements)
        numbers = [*constants.values, *[None] * len(op.results)]
        outputs = self.find(backward.op.name, wanted).compiled(
            _Constants([numbers[slot] for _, slot in backward.needs]), arrays
        )
        found = {}
        for slot, value in zip(backward.gives, outputs[len(backward.op.changed) :]):
            if is_inexact(elements.get(slot, "")):
                one = op.arguments[slot]
                pairs = zip(one.items(types[slot]), one.items(value))
                gradients = [as_gradient_of(own, item.conj()) for own, item in pairs]
                found[slot] = gradients if one.traits & LIST else gradients[0]
        return found


class _Constants:
    """The arguments that are no arrays. To jax.jit, 0.0 and -0.0 would be the same."""

    def __init__(self, values: list[Any]) -> None:
        self.values, self.text = values, repr(values)

    def __hash__(self) -> int:
        return hash(self.text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Constants) and self.text == other.text
