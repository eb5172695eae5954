"""An op as a call through XLA's foreign function interface."""

from __future__ import annotations

import functools
import hashlib
import struct
from typing import Any, Callable, Sequence

import jax
import numpy as np

from .._errors import IncompatibleError
from .._native import native_module
from .abi import ANY_DEVICE, CHANGED_VALUE, GRADIENT, INTEGERS, LIST, OUT, REAL, STRING
from .calling import Array, Face, call, plain_value, returned
from .table import Backward, Op, report_missing_gradient

_TARGET = "cudaop_2"


@functools.lru_cache(maxsize=None)
def _native() -> Any:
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


class JaxOp:
    """`backward` gives the op's backward, and that as a JaxOp."""

    def __init__(
        self,
        op: Op,
        library_hash: str,
        is_meant: bool,
        backward: Callable[[], tuple[Backward, JaxOp] | None],
    ) -> None:
        self.op, self.is_meant, self.backward = op, is_meant, backward
        # The same in every process, for JAX's cache on disk.
        self.key = hashlib.sha256(f"{library_hash} {op.name}".encode()).digest()[:8]
        _native().add_xla_op(op.table_address, op.address, struct.unpack("q", self.key)[0])
        self.outputs = [*op.changed, *range(len(op.arguments), len(op.parameters))]
        self.compiled = jax.jit(self.differentiable, static_argnums=0)

    def __call__(self, given: Sequence[Any], like: Any) -> Any:
        op, arrays, constants = self.op, [], []
        for slot, (one, value) in enumerate(zip(op.arguments, given)):
            if one.kind > OUT and isinstance(value, jax.core.Tracer):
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
        outputs = jax.ffi.ffi_call(
            _TARGET,
            [jax.ShapeDtypeStruct(one.shape, one.dtype) for one in shapes],
            vmap_method="sequential",
            has_side_effect=not self.outputs,
            input_output_aliases={place: output for output, place in enumerate(aliased)},
        )(*(item for _, item in inputs), call=np.frombuffer(self.key + _encode(op, values), "u1"))
        return list(jax.tree.unflatten(layout, outputs))

    def differentiable(self, constants: _Constants, arrays: Sequence[Any]) -> list[Any]:
        op, pair = self.op, self.backward()
        if self.is_meant and not pair:
            arrays = [
                value if slot in op.changed else jax.lax.stop_gradient(value)
                for slot, value in enumerate(arrays)
            ]

        function = jax.custom_vjp(lambda arrays: self.launch(self.arguments(constants, arrays)))

        def forward(marked: Sequence[Any]) -> tuple[list[Any], Any]:
            if not pair:
                report_missing_gradient(op, is_error=True)
            assert pair
            missing = [
                slot
                for slot, (one, value) in enumerate(zip(op.arguments, marked))
                if slot not in pair[0].gives and any(item.perturbed for item in one.items(value))
            ]
            if missing and (not self.is_meant or set(missing) & set(op.changed)):
                names = " and ".join(op.arguments[slot].name for slot in missing)
                report_missing_gradient(op, names, is_error=True)
            arrays = jax.custom_derivatives.custom_vjp_primal_tree_values(marked)
            outputs = function(arrays)
            values, made = dict(enumerate(arrays)), dict(zip(self.outputs, outputs))
            kept = [
                None
                if role == GRADIENT
                else (made if role == CHANGED_VALUE else {**made, **values})[slot]
                for role, slot in pair[0].needs
            ]
            return outputs, (kept, [jax.tree.map(lambda _: (), value) for value in arrays])

        def pull_back(state: Any, gradients: Sequence[Any]) -> tuple[list[Any]]:
            assert pair
            (backward, backward_op), (kept, layout) = pair, state
            given = dict(zip(self.outputs, gradients))
            for slot in set(given) - backward.takes:
                one = op.parameters[slot]
                if not self.is_meant and not all(map(_is_zero, one.items(given[slot]))):
                    raise RuntimeError(
                        f"the backward of {op.name} takes no gradient of {one.name}\n"
                        "fix: put jax.lax.stop_gradient around it"
                    )

            def dense(one: Any) -> Any:
                return jax.numpy.zeros(one.shape, one.dtype) if _is_zero(one) else one

            arrays = [
                op.parameters[slot].map(dense, given[slot]) if role == GRADIENT else value
                for (role, slot), value in zip(backward.needs, kept)
            ]
            numbers = [*constants.values, *[None] * len(op.results)]
            outputs = backward_op.compiled(
                _Constants([numbers[slot] for _, slot in backward.needs]), arrays
            )
            found = dict(zip(backward.gives, outputs[len(backward.op.changed) :]))
            return (
                [
                    None
                    if value is None
                    else found.get(slot, [None] * len(value) if one.traits & LIST else None)
                    for slot, (one, value) in enumerate(zip(op.arguments, layout))
                ],
            )

        function.defvjp(forward, pull_back, symbolic_zeros=True)
        return list(function(list(arrays)))


class _Constants:
    """The arguments that are no arrays. To jax.jit, 0.0 and -0.0 would be the same."""

    def __init__(self, values: list[Any]) -> None:
        self.values, self.text = values, repr(values)

    def __hash__(self) -> int:
        return hash(self.text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Constants) and self.text == other.text
