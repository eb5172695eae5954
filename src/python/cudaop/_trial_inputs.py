"""A tuned call's arrays, and keeping trials from changing them."""

from __future__ import annotations

import copy
import struct
import sys
import types
from typing import Any, Iterable, Iterator

from ._closures import reachable
from ._driver import Driver
from ._kernel_arguments import is_cupy, is_jax, is_torch


def is_array(value: Any) -> bool:
    return is_torch(value) or is_cupy(value)


def is_numpy(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("numpy"), "ndarray", ()))


def _parts(value: Any) -> list[Any] | None:
    """What a container or an object holds. None for anything else."""
    if type(value) in (int, float, bool, str) or is_array(value) or is_jax(value):
        return None
    if isinstance(value, (list, tuple, dict)):
        return [*value.values()] if isinstance(value, dict) else [*value]
    # CudaOp's own objects and all other functions hold nothing that a call could change.
    is_ours = type(value).__module__.startswith("cudaop.")
    is_opaque = is_ours or isinstance(value, (type, types.ModuleType, types.FunctionType))
    if is_opaque or hasattr(value, "__cuda_array_interface__"):
        return None
    slots = [name for kind in type(value).__mro__ for name in vars(kind).get("__slots__", ())]
    held = [*getattr(value, "__dict__", {}).values(), *(getattr(value, one, None) for one in slots)]
    return held or None


def leaves(value: Any, seen: set[int] | None = None) -> Iterator[Any]:
    seen = set() if seen is None else seen
    if (parts := _parts(value)) is None:
        yield value
    elif id(value) not in seen:
        seen.add(id(value))
        for part in parts:
            yield from leaves(part, seen)


def _whole_memory(array: Any) -> Any:
    """All that CuPy has allocated with this array, as bytes."""
    cupy, whole = sys.modules["cupy"], array.data.mem
    return cupy.ndarray(whole.size, "u1", cupy.cuda.MemoryPointer(whole, 0))


def _copy_of_array(array: Any, memo: dict[Any, Any]) -> Any:
    """With the strides and the sharing of the original."""
    if is_torch(array):
        memo.setdefault("kept", []).append(detached := array.detach())
        return copy.deepcopy(detached, memo)
    cupy, whole = sys.modules["cupy"], array.data.mem
    if (key := ("memory", whole.ptr)) not in memo:
        memo[key] = _whole_memory(array).copy()
    start = memo[key].data + (array.data.ptr - whole.ptr)
    return cupy.ndarray(array.shape, array.dtype, start, array.strides)


def copied(value: Any) -> Any:
    """Copies the arrays, and the containers and objects that they are in."""
    memo: dict[Any, Any] = {}
    for leaf in leaves(value):
        if id(leaf) not in memo and not is_numpy(leaf):
            memo[id(leaf)] = _copy_of_array(leaf, memo) if is_array(leaf) else leaf
    return copy.deepcopy(value, memo)


class Closures:
    """The GPU arrays that functions refer to. What was in them waits in the host's memory, since
    those may be all of a model's weights."""

    def __init__(self, functions: Iterable[Any]) -> None:
        found = [
            {id(one): one for one in leaves([*reachable(function, set())]) if _is_dense_on_gpu(one)}
            for function in functions
        ]
        self.common = [one for key, one in found[0].items() if all(key in own for own in found)]
        """Those that all the functions refer to, which may hold their results."""
        arrays = [one for own in found for one in own.values()]
        storages = {
            (own := one.untyped_storage()).data_ptr(): own for one in filter(is_torch, arrays)
        }
        wholes = {one.data.mem.ptr: _whole_memory(one) for one in filter(is_cupy, arrays)}
        self._saved = [(one.copy_, one.cpu()) for one in storages.values()]
        self._saved += [(one.set, one.get()) for one in wholes.values()]

    def restore(self) -> None:
        for put_back, contents in self._saved:
            put_back(contents)


def _is_dense_on_gpu(value: Any) -> bool:
    return is_cupy(value) or (is_torch(value) and value.is_cuda and not value.is_sparse)


def holds_an_address(value: Any, cuda: Driver) -> bool:
    if is_array(value) or isinstance(value, (str, float)) or value is None:
        return False
    if hasattr(value, "__cuda_array_interface__"):
        return True
    try:
        data = struct.pack("Q", value) if isinstance(value, int) else bytes(memoryview(value))
    except (TypeError, struct.error):
        return False
    words = struct.unpack_from(f"{len(data) // 8}Q", data)
    return any(word >> 32 and cuda.device_of(word) is not None for word in words)
