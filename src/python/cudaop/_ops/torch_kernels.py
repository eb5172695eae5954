"""An op's kernels in torch's dispatcher that are written in Python, apart from autograd's."""

from __future__ import annotations

from typing import Any, Callable, Sequence

import torch

from . import torch_internals as internals
from .abi import ANY_DEVICE, COPIED, CPU, CUDA, FLAG, IN, REAL
from .calling import ARITHMETIC, Array, Face, call, returned
from .table import Op
from .torch_internals import defaults_of, untraced

Kernel = Callable[..., Any]
_DEVICE_TYPES = {"cpu": CPU, "cuda": CUDA}
_ARITHMETIC = {**ARITHMETIC, b"<": torch.sym_min, b">": torch.sym_max}
_CASTABLE = ("float32", "float16", "bfloat16")
# For the bits of a set of dispatch keys: those below autograd, and whether the backend comes next.
_below: dict[int, tuple[Any, bool]] = {}


def element_of(tensor: Any) -> str:
    return str(tensor.dtype)[len("torch.") :]


def device_type_of(op: Op, tensor: Any) -> int:
    """A model may be traced on one kind of device, and run on another."""
    kind = _DEVICE_TYPES.get(tensor.device.type, ANY_DEVICE)
    return kind if op.runs_on(kind) else ANY_DEVICE


def _tensors(op: Op, arguments: Sequence[Any]) -> list[Any]:
    """With the one after the arguments, which gives the device to a call that has no other."""
    own = [item for one, value in zip(op.arguments, arguments) for item in one.items(value)]
    return [*own, *arguments[len(op.arguments) :]]


class _Real(Face):
    def __init__(self, op: Op, arguments: Sequence[Any]) -> None:
        self.op = op
        tensors = _tensors(op, arguments)
        self.first = tensors[0] if tensors else torch.empty(0, device="cpu")

    def run(self, arguments: Sequence[Any]) -> Any:
        return returned(call(self.op, arguments, self, self.device(self.first)))

    def device(self, tensor: Any) -> tuple[int, int]:
        return _DEVICE_TYPES.get(tensor.device.type, -1), tensor.device.index or 0

    def describe(self, array: Any) -> Array:
        return Array(
            element_of(array), array.shape, self.device(array), array.data_ptr(), array.stride()
        )

    def allocate(self, wanted: Array) -> tuple[Any, int]:
        tensor = self.first.new_empty(wanted.shape, dtype=getattr(torch, wanted.element))
        return tensor, 0 if self.only_plan else tensor.data_ptr()

    def stream(self, gpu: int) -> int:
        return int(torch.cuda.current_stream(gpu).cuda_stream)


class _Fake(_Real):
    only_plan = is_symbolic = True

    def device(self, tensor: Any) -> tuple[int, int]:
        return device_type_of(self.op, tensor), tensor.device.index or 0

    def describe(self, array: Any) -> Array:
        return Array(element_of(array), array.shape, self.device(array))

    def calculate(self, sign: bytes, a: Any, b: Any) -> Any:
        if sign in _ARITHMETIC:
            return _ARITHMETIC[sign](a, b)
        if sign == b"?":
            return torch.library.get_ctx().new_dynamic_size()
        if sign == b"v":
            return int(a)
        if sign == b"n":
            return a if isinstance(a, int) else internals.size_hint(a)
        if isinstance(a, int) and isinstance(b, int):
            return a == b
        return internals.may_be_true(a == b)


def fake_kernel(op: Op, target: Any, on_trace: Callable[[], None]) -> Kernel:
    defaults = defaults_of(target)
    numbers = sum(one.kind in (REAL, FLAG) for one in op.arguments)

    @untraced
    def kernel(*arguments: Any) -> Any:
        on_trace()
        arguments += defaults[len(arguments) :]
        face = _Fake(op, arguments)
        if numbers:
            internals.specialize_guarded_floats(face.first, numbers)
        return face.run(arguments)

    return kernel


def kernel_through_table(op: Op, target: Any) -> Kernel:
    """For torch 2.9, whose C interface carries no lists and no strings, and for an op that has no
    kernel for that interface."""
    defaults = defaults_of(target)

    @untraced
    def kernel(*arguments: Any) -> Any:
        arguments += defaults[len(arguments) :]
        copied = [
            one.map(torch.Tensor.contiguous, value) if one.traits & COPIED else value
            for one, value in zip(op.arguments, arguments)
        ]
        return _Real(op, arguments).run(copied)

    return kernel


def completing_kernel(op: Op, outer: Any, inner: Any, has_device: bool) -> Kernel:
    """Draws the random keys and settles the device, which leaves the inner op a pure function."""
    defaults = defaults_of(outer)
    packet = outer.overloadpacket
    sees_default = not has_device or internals.follow_default_device(outer, packet)

    @untraced
    def kernel(*given: Any, device: Any = None) -> Any:
        arguments = [*given, *defaults[len(given) :]]
        if len(arguments) > len(op.arguments):  # As CudaOp 0.1 defines the op.
            device = arguments.pop()
        if tensors := _tensors(op, arguments):
            device = tensors[0].device
        elif device is None and not sees_default:
            raise internals.refused("the default device", f"so {op.name} needs device=")
        elif device is None:
            device = "cpu" if op.runs_on(CPU) else "cuda"
        for slot in op.keys:
            if arguments[slot] is None:
                arguments[slot] = torch.randint(
                    -(2**31), 2**31 - 1, (4,), dtype=torch.int32, device=device
                )
        if has_device:
            arguments.append(torch.empty(0, dtype=torch.uint8, device=device))
        return inner(*arguments)

    return kernel


def autocast_kernel(op: Op, target: Any, device: str, policy: str) -> Kernel:
    """Casts to the types of the function with the most inputs of the wanted type."""

    def fits(arguments: Sequence[Any], elements: list[str]) -> bool:
        return all(
            element_of(item) == element
            or (one.kind == IN and element in _CASTABLE and element_of(item) in _CASTABLE)
            for one, value, element in zip(op.arguments, arguments, elements)
            for item in one.items(value)
        )

    def cast(value: Any, slot: int, element: str) -> Any:
        return op.arguments[slot].map(lambda item: item.to(getattr(torch, element)), value)

    @untraced
    def kernel(*given: Any) -> Any:
        wanted = (
            str(torch.get_autocast_dtype(device)).split(".")[1] if policy == "lower" else policy
        )
        choices = [
            elements[: len(op.arguments)]
            for device_type, elements in op.functions
            if device_type == _DEVICE_TYPES[device] and fits(given, elements)
        ]
        best = max(choices, key=lambda one: (one.count(wanted), one.count("float32")), default=[])
        torch.set_autocast_enabled(device, False)
        try:
            arguments = [*map(cast, given, range(len(best)), best)]
            return target(*arguments, *given[len(arguments) :])
        finally:
            torch.set_autocast_enabled(device, True)

    return kernel


def with_shortcut(op: Op, target: Any, kernel: Kernel) -> Kernel:
    """In the installed package, the native module takes the calls that need nothing of `kernel`."""
    if __package__ != "cudaop._ops" or op.result_types or op.stand_in:
        return kernel
    from . import torch_shortcut

    return torch_shortcut.with_shortcut(op.table_address, op.address, defaults_of(target), kernel)


def _refuse_change(op: Op, slot: int, tensor: Any) -> None:
    if tensor.is_inference() and not torch.is_inference_mode_enabled():
        what = "an inference tensor, which cannot be changed outside torch.inference_mode()"
    elif tensor.is_neg() or tensor.is_conj():
        what = "a view whose signs are not in its memory, so it cannot be changed"
    else:
        return
    raise RuntimeError(f"{op.name}: {op.arguments[slot].name} is {what}\nfix: pass a clone")


def kernel_below_autograd(op: Op, target: Any) -> Kernel:
    """Raises the versions of the changed tensors, and goes on down the dispatcher."""

    @untraced
    def kernel(keys: Any, *arguments: Any) -> Any:
        changed = []
        for slot in op.changed:
            for tensor in op.arguments[slot].items(
                arguments[slot] if slot < len(arguments) else None
            ):
                _refuse_change(op, slot, tensor)
                changed.append(tensor)
        bits = internals.key_bits(keys)
        if bits not in _below:
            _below[bits] = internals.keys_below_autograd(keys)
        keys, is_last = _below[bits]
        if is_last:
            results = target.redispatch(keys, *arguments)
        else:
            with internals.below_autograd():
                results = target.redispatch(keys, *arguments)
        if changed:
            torch.autograd.graph.increment_version(changed)
        return results

    return kernel
