"""Trying several builds of a kernel or an op on a call's own inputs."""

from __future__ import annotations

import contextlib
import copy
import ctypes
import itertools
import json
import os
import statistics
import struct
import sys
from typing import Any, Callable, Iterator, Sequence

from ._driver import Driver, driver
from ._errors import InputError
from ._kernel_arguments import address_of, is_cupy, is_torch, stream_getter
from ._tool import Word

_TRIALS = 7


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value


def _is_array(value: Any) -> bool:
    return is_torch(value) or is_cupy(value)


def _copied(value: Any, memo: dict[Any, Any]) -> Any:
    """With the strides and the sharing of the original."""
    if isinstance(value, dict):
        return {name: _copied(item, memo) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_copied(item, memo) for item in value)
    if is_torch(value):
        memo.setdefault("kept", []).append(detached := value.detach())
        return copy.deepcopy(detached, memo)
    if not is_cupy(value):
        return value
    cupy, whole = sys.modules["cupy"], value.data.mem
    if whole.ptr not in memo:
        memo[whole.ptr] = cupy.ndarray(whole.size, "u1", cupy.cuda.MemoryPointer(whole, 0)).copy()
    start = memo[whole.ptr].data + (value.data.ptr - whole.ptr)
    return cupy.ndarray(value.shape, value.dtype, start, value.strides)


def _holds_an_address(value: Any, cuda: Driver) -> bool:
    if _is_array(value) or isinstance(value, (str, float)) or value is None:
        return False
    if hasattr(value, "__cuda_array_interface__"):
        return True
    try:
        data = struct.pack("Q", value) if isinstance(value, int) else bytes(memoryview(value))
    except (TypeError, struct.error):
        return False
    words = struct.unpack_from(f"{len(data) // 8}Q", data)
    return any(word >> 32 and cuda.device_of(word) is not None for word in words)


def _size_class(value: Any) -> Any:
    if _is_array(value):
        return (
            value.dtype,
            value.device.index if is_torch(value) else value.device.id,
            *(n.bit_length() for n in value.shape),
        )
    return (
        value.bit_length() if isinstance(value, int) else value if isinstance(value, str) else None
    )


class Tuned:
    """Call it as what `build` returns. `choices` has the fastest for each kind of call so far."""

    def __init__(
        self, build: Callable[..., Any], candidates: list[dict[str, Any]], file: Word | None
    ):
        self._build, self._candidates, self._file = build, candidates, file
        self._built: dict[int, Any] = {}
        self._fastest: dict[Any, Any] = {}
        self.choices: dict[str, dict[str, Any]] = {}

    def _function(self, index: int) -> Any:
        if index not in self._built:
            self._built[index] = self._build(**self._candidates[index])
        return self._built[index]

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        leaves = list(_leaves([arguments, keywords]))
        key = tuple(map(_size_class, leaves))
        function = self._fastest.get(key) or self._choose(key, leaves, arguments, keywords)
        return function(*arguments, **keywords)

    def _stored(self) -> dict[str, str]:
        if not self._file or not os.path.exists(self._file):
            return {}
        try:
            with open(self._file, encoding="utf-8-sig") as file:
                return dict(json.load(file))
        except (ValueError, TypeError) as error:
            raise InputError(f"cannot read {self._file}: {error}", "delete it") from None

    def _choose(self, key: Any, leaves: Sequence[Any], *call: Any) -> Any:
        cuda, arrays = driver(""), [*filter(_is_array, leaves)]
        device = next((cuda.device_of(address_of(one)) for one in arrays), None)
        device = cuda.current_device() if device is None else device
        stream = stream_getter(arrays, device)()
        name = ctypes.create_string_buffer(256)
        cuda.call("cuDeviceGetName", name, len(name), device)
        label, texts = f"{name.value.decode()} {key}", [*map(repr, self._candidates)]
        if (stored := self._stored().get(label)) in texts:
            index = texts.index(stored)
        elif cuda.is_capturing(stream):
            return self._function(next(iter(self._built), 0))
        else:
            if any(_holds_an_address(value, cuda) for value in leaves):
                raise InputError(
                    "tuning runs on copies of the arrays, and cannot copy what an address points to",
                    "pass arrays of torch or CuPy, and make structs and tensor maps within the built function",
                )
            with cuda.on_device(device):
                index = self._race(cuda, device, ctypes.c_void_p(stream), call)
            if self._file:
                choices = {**self._stored(), label: texts[index]}
                with open(staged := f"{os.fspath(self._file)}.{os.getpid()}", "w") as file:
                    json.dump(choices, file, indent=2)
                os.replace(staged, self._file)
        self.choices[label] = self._candidates[index]
        return self._fastest.setdefault(key, self._function(index))

    def _race(self, cuda: Driver, device: int, stream: ctypes.c_void_p, call: Any) -> int:
        def milliseconds(function: Any) -> float:
            arguments, keywords = _copied(call, {})
            cuda.call("cuEventRecord", start, stream)
            function(*arguments, **keywords)
            cuda.call("cuEventRecord", end, stream)
            cuda.call("cuEventSynchronize", end)
            return float(cuda.ask(ctypes.c_float, "cuEventElapsedTime", start, end).value)

        times, failures = {}, []
        with contextlib.ExitStack() as stack:
            start, end = (cuda.ask(ctypes.c_void_p, "cuEventCreate", 0) for _ in range(2))
            for event in (start, end):
                stack.callback(cuda.call, "cuEventDestroy_v2", event)
            if any(map(is_torch, _leaves(call))):
                stack.enter_context(sys.modules["torch"].random.fork_rng([device]))
            for index, candidate in enumerate(self._candidates):
                try:
                    function = self._function(index)
                    times[index] = statistics.median(milliseconds(function) for _ in range(_TRIALS))
                except RuntimeError as error:
                    failures.append(f"\n  {candidate}: {error}")
        if not times:
            raise InputError("no choice works:" + "".join(failures))
        return min(times, key=times.__getitem__)


def autotune(
    build: Callable[..., Any], choices: dict[str, Sequence[Any]], *, file: Word | None = None
) -> Tuned:
    """Calls `build` with each combination of `choices`, and uses the function that is fastest.

    That is found for each GPU, element types, and sizes up to a factor of two. `file` keeps it.
    """
    combinations = [dict(zip(choices, one)) for one in itertools.product(*choices.values())]
    if not combinations:
        raise InputError("there is nothing to choose from", "list at least one value for each name")
    return Tuned(build, combinations, file)
