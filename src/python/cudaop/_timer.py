"""How long a call keeps the GPU busy."""

from __future__ import annotations

import contextlib
import ctypes
import statistics
from typing import Any, Callable, Iterator, Sequence

from ._driver import Driver, driver
from ._errors import Error, InputError
from ._kernel_arguments import address_of, is_jax
from ._streams import stream_getter
from ._trial_inputs import is_array, leaves

_L2_CACHE_SIZE = 38
# The GPU is kept busy for so many passes over its cache, while the host makes the call.
_PASSES = 4


def place_of(arrays: Sequence[Any]) -> tuple[int, int]:
    """The GPU and the stream on which a call with these arrays runs."""
    cuda = driver("")
    device = next((cuda.device_of(address_of(one)) for one in arrays), None)
    device = cuda.current_device() if device is None else device
    return device, stream_getter(arrays, device)()


@contextlib.contextmanager
def _cache_cleaner(cuda: Driver, device: int, stream: Any) -> Iterator[Callable[[], None]]:
    """On a GPU whose memory is full, it does nothing."""
    size = ctypes.c_size_t(
        2 * cuda.ask(ctypes.c_int, "cuDeviceGetAttribute", _L2_CACHE_SIZE, device).value
    )
    memory = None
    with contextlib.suppress(Error):
        memory = cuda.ask(ctypes.c_void_p, "cuMemAlloc_v2", size)

    def clean() -> None:
        for _ in range(_PASSES if memory else 0):
            cuda.call("cuMemsetD8Async", memory, 0, size, stream)

    try:
        yield clean
    finally:
        if memory:
            cuda.call("cuMemFree_v2", memory)


@contextlib.contextmanager
def stopwatch(device: int, handle: int) -> Iterator[Callable[[Callable[[], Any]], float]]:
    """Gives a function that makes one call, and returns its seconds on that stream."""
    cuda, stream = driver(""), ctypes.c_void_p(handle)
    with contextlib.ExitStack() as stack:
        stack.enter_context(cuda.on_device(device))
        clean = stack.enter_context(_cache_cleaner(cuda, device, stream))
        start, end = (cuda.ask(ctypes.c_void_p, "cuEventCreate", 0) for _ in range(2))
        for event in (start, end):
            stack.callback(cuda.call, "cuEventDestroy_v2", event)

        def seconds(call: Callable[[], Any]) -> float:
            clean()
            cuda.call("cuEventRecord", start, stream)
            call()
            cuda.call("cuEventRecord", end, stream)
            cuda.call("cuEventSynchronize", end)
            return float(cuda.ask(ctypes.c_float, "cuEventElapsedTime", start, end).value) / 1e3

        yield seconds


def gpu_time(function: Callable[..., Any], *arguments: Any, runs: int = 25) -> float:
    """The seconds that `function(*arguments)` takes on the GPU, as `autotune` measures them.

    That is the median of `runs` calls after one to warm up, each with a cold L2 cache, between events
    on the current stream of torch or CuPy.
    """
    values = [*leaves(arguments)]
    if runs < 1:
        raise InputError(f"cannot time {runs} runs", "give at least one")
    if any(map(is_jax, values)):
        raise InputError(
            "JAX runs on streams of its own", "time the call on arrays of torch or CuPy"
        )
    function(*arguments)
    with stopwatch(*place_of([*filter(is_array, values)])) as seconds:
        return statistics.median(seconds(lambda: function(*arguments)) for _ in range(runs))
