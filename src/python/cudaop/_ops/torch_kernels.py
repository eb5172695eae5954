"""An op's kernels in torch's dispatcher that are written in Python, apart from autograd's."""

from __future__ import annotations

import operator
from typing import Any, Callable, Sequence

import torch

from .abi import ANY_DEVICE, COPIED, CPU, CUDA, IN
from .calling import Array, Face, call, returned
from .table import Op

Kernel = Callable[..., Any]
_DEVICE_TYPES = {"cpu": CPU, "cuda": CUDA}
_ARITHMETIC = {b"+": operator.add, b"-": operator.sub, b"*": operator.mul, b"/": operator.floordiv}
_ARITHMETIC.update({b"<": torch.sym_min, b">": torch.sym_max})
_CASTABLE = ("float32", "float16", "bfloat16")
_C = torch._C
_BACKENDS = (_C.DispatchKey.BackendSelect, _C.DispatchKey.CPU, _C.DispatchKey.CUDA)
# For a set of dispatch keys: those below autograd, and whether the backend comes next.
_below: dict[int, tuple[Any, bool]] = {}


def untraced(function: Kernel) -> Kernel:
    """torch.compile would take a kernel for the user's code where that runs uncompiled."""
    frames = _C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))
    return function


def defaults_of(target: Any) -> tuple[Any, ...]:
    """torch leaves out trailing arguments that have their default values."""
    return tuple(argument.default_value for argument in target._schema.arguments)


def _element(tensor: Any) -> str:
    return str(tensor.dtype)[len("torch.") :]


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
            _element(array), array.shape, self.device(array), array.data_ptr(), array.stride()
        )

    def allocate(self, wanted: Array) -> tuple[Any, int]:
        tensor = self.first.new_empty(wanted.shape, dtype=getattr(torch, wanted.element))
        return tensor, 0 if self.only_plan else tensor.data_ptr()

    def stream(self, gpu: int) -> int:
        return int(torch.cuda.current_stream(gpu).cuda_stream)


class _Fake(_Real):
    only_plan = is_symbolic = True

    def device(self, tensor: Any) -> tuple[int, int]:
        """A model may be traced on one kind of device, and run on another."""
        kind, index = super().device(tensor)
        return kind if self.op.runs_on(kind) else ANY_DEVICE, index

    def describe(self, array: Any) -> Array:
        return Array(_element(array), array.shape, self.device(array))

    def calculate(self, sign: bytes, a: Any, b: Any) -> Any:
        if sign in _ARITHMETIC:
            return _ARITHMETIC[sign](a, b)
        if sign == b"?":
            return torch.library.get_ctx().new_dynamic_size()
        if sign == b"n":
            return a if isinstance(a, int) else a.node.hint or 0
        if isinstance(a, int) and isinstance(b, int):
            return a == b
        from torch.fx.experimental.symbolic_shapes import guard_or_true

        return guard_or_true(a == b)


def fake_kernel(op: Op, target: Any) -> Kernel:
    defaults = defaults_of(target)

    @untraced
    def kernel(*arguments: Any) -> Any:
        arguments += defaults[len(arguments) :]
        return _Fake(op, arguments).run(arguments)

    return kernel


def kernel_through_table(op: Op, target: Any) -> Kernel:
    """For torch 2.9, whose C interface carries no lists and no strings, and for an op with no kernel."""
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

    @untraced
    def kernel(*given: Any) -> Any:
        arguments = [*given, *defaults[len(given) :]]
        device = arguments.pop() if has_device else None
        if tensors := _tensors(op, arguments):
            device = tensors[0].device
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
    keys = _C.DispatchKey
    off = _C.DispatchKeySet(keys.AutocastCPU).add(keys.AutocastCUDA)

    def fits(arguments: Sequence[Any], elements: list[str]) -> bool:
        return all(
            _element(item) == element
            or (one.kind == IN and element in _CASTABLE and _element(item) in _CASTABLE)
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
        with _C._ExcludeDispatchKeyGuard(off):
            arguments = [*map(cast, given, range(len(best)), best)]
            return target(*arguments, *given[len(arguments) :])

    return kernel


def with_shortcut(op: Op, target: Any, kernel: Kernel) -> Kernel:
    """Where CudaOp is installed, its native module takes the calls that need nothing of `kernel`."""
    try:
        from cudaop._ops.torch_shortcut import before_kernel
    except ImportError:
        return kernel
    return before_kernel(op.table_address, op.address, defaults_of(target), kernel)


def kernel_below_autograd(op: Op, target: Any) -> Kernel:
    """Raises the versions of the changed tensors, and goes on down the dispatcher."""
    redispatch = target._handle.redispatch_boxed
    changed = [(slot, op.arguments[slot].items) for slot in op.changed]

    @untraced
    def kernel(keys: Any, *arguments: Any) -> Any:
        raw = keys.raw_repr()
        if raw not in _below:
            keys = keys & _C._after_ADInplaceOrView_keyset
            _below[raw] = keys, keys.highestPriorityTypeId() in _BACKENDS
        keys, is_last = _below[raw]
        if is_last:
            results = redispatch(keys, *arguments)
        else:
            with _C._AutoDispatchBelowADInplaceOrView():
                results = redispatch(keys, *arguments)
        for slot, items in changed:
            if slot < len(arguments):
                _C._increment_version(items(arguments[slot]))
        return results

    return kernel
