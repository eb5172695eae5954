"""Trying several builds of a kernel or an op on a call's own inputs."""

from __future__ import annotations

import contextlib
import ctypes
import itertools
import os
import statistics
import sys
import threading
from typing import Any, Callable, Sequence

from ._candidates import Candidates, build_all
from ._driver import Driver, driver
from ._errors import InputError
from ._kernel_arguments import address_of, is_torch
from ._ops.scalars import python_scalar
from ._streams import stream_getter
from ._tool import Word
from ._trial_inputs import closures_restored, copied, holds_an_address, is_array, leaves
from ._tuning_file import add_choice, read_choices

_TRIALS = 7


def _size_class(value: Any) -> Any:
    if is_array(value):
        return (
            value.dtype,
            value.device.index if is_torch(value) else value.device.id,
            *(n.bit_length() for n in value.shape),
        )
    value = python_scalar(value)
    return (
        value.bit_length() if isinstance(value, int) else value if isinstance(value, str) else None
    )


class Tuned:
    """Call it as what `build` returns. `choices` has the fastest for each kind of call so far."""

    def __init__(self, build: Callable[..., Any], choices: list[dict[str, Any]], file: Word | None):
        self._build, self._choices = build, choices
        self._file = os.path.abspath(file) if file else None
        self._lock = threading.RLock()
        self._built: Candidates | None = None
        self._fastest: dict[Any, Any] = {}
        self.choices: dict[str, dict[str, Any]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Tuned, (self._build, self._choices, self._file)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        values = list(leaves([arguments, keywords]))
        key = tuple(map(_size_class, values))
        function = self._fastest.get(key)
        if function is None:
            with self._lock:
                function = self._fastest.get(key) or self._choose(key, values, arguments, keywords)
        return function(*arguments, **keywords)

    def _none_works(self, failures: dict[int, str]) -> InputError:
        lines = (f"\n  {self._choices[place]}: {why}" for place, why in sorted(failures.items()))
        return InputError("no choice works:" + "".join(lines))

    def _choose(self, key: Any, values: Sequence[Any], *call: Any) -> Any:
        cuda, arrays = driver(""), [*filter(is_array, values)]
        device = next((cuda.device_of(address_of(one)) for one in arrays), None)
        device = cuda.current_device() if device is None else device
        stream = stream_getter(arrays, device)()
        name = ctypes.create_string_buffer(256)
        cuda.call("cuDeviceGetName", name, len(name), device)
        built = self._built or build_all(self._build, self._choices)
        if not built.functions:
            raise self._none_works(built.failures)
        self._built = built
        label = f"{name.value.decode()} {key}"
        places = {repr(self._choices[place]): place for place in built.functions}
        stored = read_choices(self._file).get(f"{built.version} {label}") if self._file else None
        if stored in places:
            place = places[stored]
        elif cuda.is_capturing(stream):
            return next(iter(built.functions.values()))
        else:
            if any(holds_an_address(value, cuda) for value in values):
                raise InputError(
                    "tuning runs on copies of the arrays, and cannot copy what an address points to",
                    "pass arrays of torch or CuPy, and make structs and tensor maps within the built function",
                )
            with cuda.on_device(device):
                place = self._race(built, cuda, device, ctypes.c_void_p(stream), call)
            if self._file:
                add_choice(self._file, f"{built.version} {label}", repr(self._choices[place]))
        self.choices[label] = self._choices[place]
        return self._fastest.setdefault(key, built.functions[place])

    def _race(
        self, built: Candidates, cuda: Driver, device: int, stream: ctypes.c_void_p, call: Any
    ) -> int:
        def milliseconds(function: Any) -> float:
            arguments, keywords = copied(call)
            cuda.call("cuEventRecord", start, stream)
            function(*arguments, **keywords)
            cuda.call("cuEventRecord", end, stream)
            cuda.call("cuEventSynchronize", end)
            return float(cuda.ask(ctypes.c_float, "cuEventElapsedTime", start, end).value)

        times, failures = {}, dict(built.failures)
        with contextlib.ExitStack() as stack:
            start, end = (cuda.ask(ctypes.c_void_p, "cuEventCreate", 0) for _ in range(2))
            for event in (start, end):
                stack.callback(cuda.call, "cuEventDestroy_v2", event)
            stack.enter_context(closures_restored(built.functions.values()))
            if any(map(is_torch, leaves(call))):
                stack.enter_context(sys.modules["torch"].random.fork_rng([device]))
            for place, function in built.functions.items():
                try:
                    times[place] = statistics.median(milliseconds(function) for _ in range(_TRIALS))
                except RuntimeError as error:
                    failures[place] = str(error)
        if not times:
            raise self._none_works(failures)
        return min(times, key=times.__getitem__)


def autotune(
    build: Callable[..., Any], choices: dict[str, Sequence[Any]], *, file: Word | None = None
) -> Tuned:
    """Calls `build` with each combination of `choices`, and uses the function that is fastest.

    That is found for each GPU, element types, and sizes up to a factor of two. `file` keeps it until
    the code is edited. All combinations are built at the first call.
    """
    combinations = [dict(zip(choices, one)) for one in itertools.product(*choices.values())]
    if not combinations:
        raise InputError("there is nothing to choose from", "list at least one value for each name")
    return Tuned(build, combinations, file)
