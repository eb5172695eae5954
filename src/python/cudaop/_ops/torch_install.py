"""Defining one op in torch, and giving it its kernels."""

from __future__ import annotations

import ctypes
import functools
import os
from typing import Any, Callable

import torch

from . import torch_internals as internals
from .abi import AUTOCAST, BACKWARD, BATCHED, INTEGER, INTEGERS, LIST, NO_GRADIENT
from .derivative import Backward, Derivative
from .table import Op, batched_ops, refusal
from .torch_batching import batching_rule
from .torch_entry import shared
from .torch_gradient import Gradient, has_gradients, has_second_derivative
from .torch_in_place import functionalizing_rule
from .torch_kernels import (
    autocast_kernel,
    completing_kernel,
    fake_kernel,
    kernel_below_autograd,
    kernel_through_table,
    with_shortcut,
)
from .torch_own_ops import own_ops
from .torch_refusal import transform_guard
from .torch_sharding import add_sharding_rule, drop_sharding_rules

# By its name in torch: an op's `form`, `owner`, `table` and `address`, its `notes`, and what torch
# must keep. The frozen copies of all releases read and write these.
entries: dict[str, Any] = shared.setdefault("entries", {})


@functools.lru_cache(maxsize=None)
def _libtorch() -> ctypes.PyDLL:
    return ctypes.PyDLL("libtorch_cpu.so", os.RTLD_NOLOAD)


def operator_named(name: str) -> Any:
    space, short = name.split("::")
    packet = getattr(getattr(torch.ops, space), short, None)
    return packet and packet.default


def _has_device(op: Op) -> bool:
    return op.lacks_device and all(one.name != "device" for one in op.arguments)


def schemas(op: Op, name: str) -> dict[str, str]:
    """By name. An op that is completed before it runs is followed by its inner op."""
    declared = [
        one.type.replace("int", "SymInt") + " " + one.name
        if one.kind in (INTEGER, INTEGERS)
        else f"{one.type} {one.name}"
        for one in op.arguments
    ]
    public = [
        text + f"={one.default}" * bool(one.default) for text, one in zip(declared, op.arguments)
    ]
    results = ", ".join(one.type for one in op.results)
    ending = f") -> {results}" if len(op.results) == 1 else f") -> ({results})"
    if _has_device(op):
        public.append("*, Device? device=None")
        declared.append("Tensor device")
    found = {name: f"{name}({', '.join(public)}{ending}"}
    if _has_device(op) or op.keys:
        found[f"{name}_completed"] = f"{name}_completed({', '.join(declared)}{ending}"
    return found


def define(op: Op, name: str) -> Any:
    """Returns what must be kept for the definition to last."""
    definition = torch.library.Library(name.split("::")[0], "FRAGMENT")
    tags = [torch.Tag.pt2_compliant_tag, *[torch.Tag.dynamic_output_shape] * op.is_dynamic]
    for own, schema in schemas(op, name).items():
        is_random = bool(op.keys) and own == name
        definition.define(
            schema.split("::", 1)[1], tags=[*tags, *[torch.Tag.nondeterministic_seeded] * is_random]
        )
    return definition


def op_of(name: str) -> Op:
    op = Op(entries[name].table, entries[name].address)
    op.stand_in = getattr(entries[name], "stand_in", None)
    return op


def _backward_of(name: str) -> tuple[str, Backward] | None:
    if BACKWARD not in entries[name].notes:
        return None
    backward, table = entries[name].notes[BACKWARD]
    return backward, Backward(op_of(name), op_of(backward), table)


def _uses_as_backward(name: str) -> list[Backward]:
    firsts = [one for one, entry in entries.items() if entry.notes.get(BACKWARD, [""])[0] == name]
    return [pair[1] for pair in map(_backward_of, firsts) if pair]


def _second_derivative_refusal(name: str) -> str:
    """Why no gradient may pass through this op, if it is the backward of another."""
    for backward in _uses_as_backward(name):
        op = backward.forward
        if not has_second_derivative(op, backward):
            return f"{op.name} has no second derivative, as its backward uses a value that has no gradient"
        if BACKWARD not in entries[name].notes:
            return f"{op.name} has no second derivative\nfix: give {backward.op.name} a CUDAOP_BACKWARD of its own"
    return ""


def _typed_name(name: str, result_types: tuple[str, ...]) -> str:
    """A schema cannot ask for the types of results, so there is an operator for each choice."""
    return "_".join([name, "as", *result_types]) if result_types else name


def _add_autograd(op: Op, name: str, target: Any, kernels: Any) -> None:
    pair, stops = _backward_of(name), entries[name].notes.get(NO_GRADIENT, [None])[0]
    derivative = Derivative(op, pair[1] if pair else None, stops)
    if op.changed:
        below = with_shortcut(op, target, kernel_below_autograd(op, target))
        kernels.impl(target, below, "ADInplaceOrView", with_keyset=True)
    if not has_gradients(derivative):
        kernels.impl(target, torch.library.fallthrough_kernel, "Autograd")
        return
    builds = {name: op.address, **({pair[0]: pair[1].op.address} if pair else {})}
    backward = pair[0] if pair else ""
    gradient = Gradient(
        op,
        target,
        derivative,
        refusal=_second_derivative_refusal(name),
        find_backward=functools.lru_cache(None)(
            lambda types: operator_named(_typed_name(backward, types))
        ),
        no_second=_second_derivative_refusal(backward) if pair else "",
        is_replaced=lambda: any(
            entries[one].address != builds[one] or getattr(entries[one], "is_removed", False)
            for one in builds
        ),
    )
    kernels.impl(target, with_shortcut(op, target, gradient.kernel), "Autograd", with_keyset=True)
    if op.changed:
        guard = transform_guard(op, target)
        kernels.impl(target, guard, "FuncTorchDynamicLayerFrontMode", with_keyset=True)


def _add_tracing(op: Op, entry: Any, target: Any, on_trace: Callable[[], None]) -> None:
    """If this torch lacks what compiled code needs in order to be right, tracing is refused."""
    problems = []
    try:
        if not op.results and not op.changed and target not in entry.kept_in_graphs:
            internals.keep_in_graphs(target)
            entry.kept_in_graphs.append(target)
        if op.changed:
            mode, rule = internals.functionalizing_mode(), functionalizing_rule(op)
            torch.library.register_torch_dispatch(target, mode, rule, lib=entry.kernels)
    except RuntimeError as error:
        problems.append(error)

    def traced() -> None:
        if problems:
            raise problems[0]
        on_trace()
        entry.was_traced = True

    internals.register_fake(target, fake_kernel(op, target, traced), entry.kernels)


def _add_native_kernel(op: Op, name: str) -> ctypes.c_void_p:
    handle = ctypes.c_void_p()
    space, key = name.split("::")[0].encode(), b"CompositeExplicitAutograd"
    # torch keeps the third argument, as the name of a file.
    if _libtorch().aoti_torch_library_init_impl(
        space, key, b"cudaop", 0, ctypes.byref(handle)
    ) or _libtorch().aoti_torch_library_impl(
        handle, name.encode(), ctypes.c_void_p(op.torch_kernel)
    ):
        raise refusal("incompatible", f"torch refuses the kernel of {name}")
    return handle


def _add_batching(op: Op, name: str, target: Any) -> None:
    notes = {
        own: {topic: value for topic, (value, _) in entry.notes.items()}
        for own, entry in entries.items()
        if BATCHED in entry.notes
    }
    marked, kernels = batched_ops(name, notes), entries[name].kernels
    internals.register_vmap(target, batching_rule(op, target, bool(marked)), kernels)
    if marked:
        add_sharding_rule(op, target, marked != {name}, kernels)


def _add_kernels(op: Op, name: str, on_trace: Callable[[], None]) -> None:
    entry, own_name = entries[name], _typed_name(name, op.result_types)
    kernels, inner = entry.kernels, list(schemas(op, own_name))[-1]
    target = operator_named(inner)
    if inner != own_name:
        outer = operator_named(own_name)
        for key in ("CompositeImplicitAutograd", "FuncTorchBatched", "FuncTorchVmapMode"):
            kernels.impl(outer, completing_kernel(op, outer, target, _has_device(op)), key)
    _add_tracing(op, entry, target, on_trace)
    _add_batching(op, name, target)
    _add_autograd(op, name, target, kernels)
    if AUTOCAST in entry.notes:
        for device in ("cpu", "cuda"):
            kernel = autocast_kernel(op, target, device, entry.notes[AUTOCAST][0])
            kernels.impl(target, kernel, f"Autocast{device.upper()}")
    has_sequences = any(one.kind >= INTEGERS or one.traits & LIST for one in op.parameters)
    if op.stand_in:
        kernels.impl(target, op.stand_in, "CompositeExplicitAutograd")
    elif not op.torch_kernel or (has_sequences and not hasattr(_libtorch(), "torch_list_size")):
        kernels.impl(target, kernel_through_table(op, target), "CompositeExplicitAutograd")
    else:
        entry.native = _add_native_kernel(op, inner)


def _add_refusal(op: Op, name: str) -> None:
    """torch cannot take a definition back."""

    def refuse(*_arguments: Any, **_keywords: Any) -> None:
        raise RuntimeError(f"an edit has removed {op.name}\nfix: call what has taken its place")

    entries[name].kernels.impl(operator_named(name), refuse, "CompositeImplicitAutograd")


def install(name: str, on_trace: Callable[[], None]) -> None:
    """Gives the op the kernels of its entry. `on_trace` runs whenever it is traced, and may raise."""
    entry, op = entries[name], op_of(name)
    own_ops()
    # The kernel goes first and comes last, so another thread gets an error, and never half an op.
    if entry.native:
        _libtorch().aoti_torch_delete_library_object(entry.native)
    if entry.kernels:
        drop_sharding_rules(entry.kernels)
        internals.destroy_library(entry.kernels)
    entry.kernels, entry.native = torch.library.Library(name.split("::")[0], "FRAGMENT"), None
    if entry.is_removed:
        return _add_refusal(op, name)
    if not all(backward.is_plain for backward in _uses_as_backward(name)):
        for types in {tuple(elements[len(op.arguments) :]) for _, elements in op.functions}:
            if types not in entry.typed_definitions:
                entry.typed_definitions[types] = define(op, _typed_name(name, types))
            _add_kernels(op.giving(types), name, on_trace)
    _add_kernels(op, name, on_trace)
