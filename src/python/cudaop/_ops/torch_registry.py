"""Defining a library's ops in torch, and replacing them with those of a later build."""

from __future__ import annotations

import ctypes
import functools
import hashlib
import os
import sys
import types
import warnings
from typing import Any

import torch

from .abi import AUTOCAST, BACKWARD, INTEGER, INTEGERS, LIST, NO_GRADIENT
from .table import Backward, Op, check_names, notes_in, ops_in, refusal
from .torch_batching import batching_rule
from .torch_gradient import Gradient, has_gradients, has_second_derivative
from .torch_kernels import (
    autocast_kernel,
    completing_kernel,
    fake_kernel,
    kernel_below_autograd,
    kernel_through_table,
    with_shortcut,
)
from .torch_refusal import define_own_ops, transform_guard

# Every library brings its own copy of these modules, of any release, and all copies share this.
# By name, an op's `form`, `owner`, `table` and `address`, its `notes`, and what torch must keep.
_shared = vars(sys.modules.setdefault("_cudaop_ops_2", types.ModuleType("_cudaop_ops_2")))
_entries: dict[str, Any] = _shared.setdefault("entries", {})


@functools.lru_cache(maxsize=None)
def _libtorch() -> ctypes.PyDLL:
    return ctypes.PyDLL("libtorch_cpu.so", os.RTLD_NOLOAD)


def operator_named(name: str) -> Any:
    space, short = name.split("::")
    packet = getattr(getattr(torch.ops, space), short, None)
    return packet and packet.default


def _has_device(op: Op) -> bool:
    return op.lacks_device and all(one.name != "device" for one in op.arguments)


def _schemas(op: Op, name: str) -> dict[str, str]:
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
        public.append("Device? device=None")
        declared.append("Tensor device")
    schemas = {name: f"{name}({', '.join(public)}{ending}"}
    if _has_device(op) or op.keys:
        schemas[f"{name}_completed"] = f"{name}_completed({', '.join(declared)}{ending}"
    return schemas


def _form(op: Op, name: str) -> tuple[Any, ...]:
    """What torch cannot change once it is defined."""
    return *_schemas(op, name).values(), op.is_dynamic


def _check(op: Op, name: str, owner: str, earlier: Op | None) -> None:
    for schema in _schemas(op, name).values():
        try:
            torch._C.parse_schema(schema)
        except (RuntimeError, ValueError) as error:
            cause = f"cannot register {op.name}: torch refuses {schema}: {error}"
            raise refusal("input", cause) from None
    entry = _entries.get(name)
    if entry and entry.owner != owner and entry.address != op.address:
        raise refusal(
            "taken",
            f"{name} belongs to {entry.owner}, so {owner} cannot define it",
            "open it with cudaop.ops(), or give the op another name",
        )
    form = _form(earlier, name) if earlier else entry.form if entry else None
    if form != _form(op, name) and (form or any(map(operator_named, _schemas(op, name)))):
        raise refusal(
            "reload",
            f"{name} is already defined in another form, and torch cannot replace operators",
            "restart Python, give the op another name, or call it through cudaop.ops()",
        )
    if earlier:
        warnings.warn(f"{owner} defines {op.name} twice; the later one counts", stacklevel=1)


def _define(op: Op, name: str) -> Any:
    definition = torch.library.Library(name.split("::")[0], "FRAGMENT")
    tags = [torch.Tag.pt2_compliant_tag, *[torch.Tag.dynamic_output_shape] * op.is_dynamic]
    for own, schema in _schemas(op, name).items():
        is_random = bool(op.keys) and own == name
        definition.define(
            schema.split("::", 1)[1], tags=[*tags, *[torch.Tag.nondeterministic_seeded] * is_random]
        )
    if not op.results and not op.changed:  # It can only check or print, and must not be pruned.
        from torch._higher_order_ops import effects

        effects._register_effectful_op(operator_named(own), effects._EffectType.ORDERED)
    return definition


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


def _op_of(name: str) -> Op:
    return Op(_entries[name].table, _entries[name].address)


def _backward_of(name: str) -> tuple[str, Backward] | None:
    if BACKWARD not in _entries[name].notes:
        return None
    backward, table = _entries[name].notes[BACKWARD]
    return backward, Backward(_op_of(name), _op_of(backward), table)


def _second_derivative_refusal(name: str) -> str:
    """Why no gradient may pass through this op, if it is the backward of another."""
    for first, entry in _entries.items():
        if entry.notes.get(BACKWARD, [None])[0] == name and (pair := _backward_of(first)):
            op, backward = _op_of(first), pair[1]
            if not has_second_derivative(op, backward):
                return f"{op.name} has no second derivative, as its backward uses a value that has no gradient"
            if BACKWARD not in _entries[name].notes:
                return f"{op.name} has no second derivative\nfix: give {backward.op.name} a CUDAOP_BACKWARD of its own"
    return ""


def _add_autograd(op: Op, name: str, target: Any, kernels: Any) -> None:
    is_meant = NO_GRADIENT in _entries[name].notes
    pair, refused = _backward_of(name), _second_derivative_refusal(name)
    if op.changed:
        below = with_shortcut(op, target, kernel_below_autograd(op, target))
        kernels.impl(target, below, "ADInplaceOrView", with_keyset=True)
    if not has_gradients(op, is_meant, bool(pair)):
        kernels.impl(target, torch.library.fallthrough_kernel, "Autograd")
        return
    if (op.changed or refused) and "own_ops" not in _shared:
        _shared["own_ops"] = define_own_ops()
    builds = {name: op.address, **({pair[0]: pair[1].op.address} if pair else {})}
    gradient = Gradient(
        op,
        target,
        is_meant=is_meant,
        refusal="" if is_meant else refused,
        backward=pair[1] if pair else None,
        call_backward=pair and operator_named(pair[0]),
        no_second=_second_derivative_refusal(pair[0]) if pair else "",
        is_replaced=lambda: any(_entries[one].address != builds[one] for one in builds),
    )
    kernels.impl(target, with_shortcut(op, target, gradient.kernel), "Autograd", with_keyset=True)
    if op.changed:
        guard = transform_guard(op, target)
        kernels.impl(target, guard, "FuncTorchDynamicLayerFrontMode", with_keyset=True)


def _install(name: str) -> None:
    entry, op = _entries[name], _op_of(name)
    # The kernel goes first and comes last, so another thread gets an error, and never half an op.
    if entry.native:
        _libtorch().aoti_torch_delete_library_object(entry.native)
    if entry.kernels:
        entry.kernels._destroy()
    kernels = entry.kernels = torch.library.Library(name.split("::")[0], "FRAGMENT")
    inner = list(_schemas(op, name))[-1]
    target, entry.native = operator_named(inner), None
    if inner != name:
        outer = operator_named(name)
        for key in ("CompositeImplicitAutograd", "FuncTorchBatched", "FuncTorchVmapMode"):
            kernels.impl(outer, completing_kernel(op, outer, target, _has_device(op)), key)
    torch.library.register_fake(inner, fake_kernel(op, target), lib=kernels)
    torch.library.register_vmap(inner, batching_rule(op, target), lib=kernels)
    _add_autograd(op, name, target, kernels)
    if AUTOCAST in entry.notes:
        for device in ("cpu", "cuda"):
            kernel = autocast_kernel(op, target, device, entry.notes[AUTOCAST][0])
            kernels.impl(target, kernel, f"Autocast{device.upper()}")
    has_sequences = any(one.kind >= INTEGERS or one.traits & LIST for one in op.parameters)
    if not op.torch_kernel or (has_sequences and not hasattr(_libtorch(), "torch_list_size")):
        kernels.impl(target, kernel_through_table(op, target), "CompositeExplicitAutograd")
    else:
        entry.native = _add_native_kernel(op, inner)
    notes = sorted((topic, value) for topic, (value, _) in entry.notes.items())
    entry.traced = repr((name, op.parameters, op.functions, notes))


def _tag_compiled_code() -> None:
    """torch.compile's caches on disk know an op by its name, but hold its shapes and backward."""
    traced = sorted(entry.traced for entry in _entries.values() if not entry.is_one_build)
    traced += os.environ.get("CUDAOP_MISSING_GRADIENT", "")
    if not traced:
        return
    config = torch.compiler.config
    digest = hashlib.sha256("".join(traced).encode()).hexdigest()[:16]
    tag = config.cache_key_tag.split("+cudaop:")[0] + "+cudaop:" + digest
    # In later releases an assignment holds for one thread.
    config.cache_key_tag = config._config["cache_key_tag"].default = tag


def in_namespace(name: str, suffix: str) -> str:
    return name.replace("::", suffix + "::")


def register(
    table: int,
    owner: str,
    suffix: str = "",
    *,
    is_one_build: bool = False,
    unfinished: bool = False,
) -> None:
    """Makes the table's ops those that torch calls, in their namespaces with `suffix` added.

    Only a library of the same `owner` replaces them. With `is_one_build`, none will.
    """
    # torch cannot take a definition back, so everything is checked first.
    ops: dict[str, Op] = {}
    for op in ops_in(table):
        _check(op, in_namespace(op.name, suffix), owner, ops.get(op.name))
        ops[op.name] = op
    names = {name: name for name in _entries} | {name: in_namespace(name, suffix) for name in ops}
    notes = {
        name: own
        for name, own in notes_in(table).items()
        if not unfinished or {name, own.get(BACKWARD, name)} <= set(names)
    }
    for name, own in notes.items():
        check_names(name, own, names)
        if BACKWARD in own:
            op, backward = (ops.get(one) or _op_of(one) for one in (name, own[BACKWARD]))
            Backward(op, backward, table)
            own[BACKWARD] = names[own[BACKWARD]]

    before = {name: (entry.address, dict(entry.notes)) for name, entry in _entries.items()}
    for op in ops.values():
        name = names[op.name]
        if name not in _entries:
            _entries[name] = types.SimpleNamespace(
                form=_form(op, name),
                definition=_define(op, name),
                owner=owner,
                is_one_build=is_one_build,
                table=table,
                notes={},
                kernels=None,
                native=None,
                traced="",
            )
        entry = _entries[name]
        # What other libraries say of it stays.
        entry.notes = {topic: note for topic, note in entry.notes.items() if note[1] != entry.table}
        entry.table, entry.address = table, op.address
    for name, own in notes.items():
        if name in ops or not suffix:
            _entries[names[name]].notes.update((topic, (own[topic], table)) for topic in own)

    changed = {
        name for name, one in _entries.items() if before.get(name) != (one.address, one.notes)
    }
    for name, entry in _entries.items():
        pair = {name, entry.notes.get(BACKWARD, [name])[0]}
        changed |= pair if pair & changed else set()
    for name in changed:
        _install(name)
    if changed:
        _tag_compiled_code()
    # Compiled code holds the old backward, and in its CUDA graphs the old kernels.
    if changed & set(before) and "torch._dynamo" in sys.modules:
        torch.compiler.reset()


def register_opened(table: int, path: bytes, unfinished: int) -> None:
    """What a library calls. While it is `unfinished`, a note may name an op that is yet to come."""
    register(table, os.path.basename(os.fsdecode(path)), unfinished=bool(unfinished))
