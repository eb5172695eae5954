"""Running a tuner's candidates on copies of one call: what each gives, and how long it takes."""

from __future__ import annotations

import contextlib
import numbers
import statistics
import sys
from typing import Any, Callable, Iterator, Sequence

from ._driver import driver
from ._errors import InputError
from ._kernel_arguments import is_cupy, is_torch
from ._timer import stopwatch
from ._trial_inputs import Closures, copied, holds_an_address, is_array, is_numpy, leaves

_RUNS = 7
# All bits set, which is NaN in the floating-point types.
_NONSENSE = 255
# torch serves no larger request from its segments for small blocks.
_LARGEST_SMALL_BLOCK = 1 << 20


def _fill_torchs_free_memory(device: int) -> None:
    """Takes each free block that the next tensors could get, fills it, and gives it back."""
    torch = sys.modules["torch"]

    def filled(size: int) -> Any:
        return torch.full((size,), _NONSENSE, dtype=torch.uint8, device=f"cuda:{device}")

    held = [filled(512)]
    segments = torch.cuda.memory_snapshot()
    pools = [(one["device"], one["stream"], one.get("segment_pool_id")) for one in segments]
    for segment, pool in zip(segments, pools):
        if 0 <= held[0].data_ptr() - segment["address"] < segment["total_size"]:
            sizes = []
            for own in (one for one, other in zip(segments, pools) if other == pool):
                for size in (it["size"] for it in own["blocks"] if it["state"] == "inactive"):
                    is_split = own["segment_type"] == "small" and size > _LARGEST_SMALL_BLOCK
                    sizes += (
                        [_LARGEST_SMALL_BLOCK, size - _LARGEST_SMALL_BLOCK] if is_split else [size]
                    )
            held += map(filled, sorted(sizes, reverse=True))


@contextlib.contextmanager
def _filling_cupys_allocations(stream: int) -> Iterator[None]:
    cupy = sys.modules["cupy"]
    allocate = cupy.cuda.get_allocator()

    def filled(size: int) -> Any:
        memory = allocate(size)
        cupy.cuda.runtime.memsetAsync(memory.ptr, _NONSENSE, size, stream)
        return memory

    with cupy.cuda.using_allocator(filled):
        yield


@contextlib.contextmanager
def _cupys_seed() -> Iterator[None]:
    random = sys.modules["cupy"].random
    before = random.get_random_state()
    random.set_random_state(random.RandomState(0))
    try:
        yield
    finally:
        random.set_random_state(before)


class Trials:
    """Each run finds the arguments, the functions' own arrays and the random numbers as they were,
    and so does the real call afterwards."""

    def __init__(
        self, call: tuple[Any, Any], functions: Sequence[Any], device: int, stream: int
    ) -> None:
        values = [*leaves(call)]
        if any(holds_an_address(value, driver("")) for value in values):
            raise InputError(
                "tuning runs on copies of the arrays, and cannot copy what an address points to",
                "pass arrays of torch or CuPy, and make structs and tensor maps within the built function",
            )
        self.call, self.device, self.stream = call, device, stream
        self.closures = Closures(functions)
        self.has_torch, self.has_cupy = any(map(is_torch, values)), any(map(is_cupy, values))

    @contextlib.contextmanager
    def _undone(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            stack.callback(self.closures.restore)
            if self.has_torch:
                stack.enter_context(sys.modules["torch"].random.fork_rng([self.device]))
            if self.has_cupy:
                stack.enter_context(_cupys_seed())
            yield

    def outcome(self, function: Callable[..., Any]) -> dict[str, Any]:
        """All that one run has given or may have changed, by name.

        Its new arrays start as nonsense. Else what it fails to write could look right, since the
        allocator hands out the memory that holds an earlier result.
        """
        arguments, keywords = copied(self.call)
        with self._undone(), contextlib.ExitStack() as stack:
            if self.has_torch:
                with contextlib.suppress(
                    RuntimeError
                ):  # Other allocators do not list their blocks.
                    _fill_torchs_free_memory(self.device)
            if self.has_cupy:
                stack.enter_context(_filling_cupys_allocations(self.stream))
            found = {}
            for number, one in enumerate(leaves(function(*arguments, **keywords)), 1):
                # A copy, since it may be a view of an array that is about to be restored.
                if is_array(one) or is_numpy(one) or isinstance(one, numbers.Number):
                    own = (
                        one.detach().clone()
                        if is_torch(one)
                        else one.copy()
                        if is_cupy(one)
                        else one
                    )
                    found[f"result {number}"] = own
            for number, one in enumerate(leaves([arguments, keywords]), 1):
                if is_array(one):
                    found[f"argument {number}"] = one
            for number, one in enumerate(self.closures.common, 1):
                found[f"array {number} of its closure"] = (
                    one.detach().cpu() if is_torch(one) else one.get()
                )
            return found

    def seconds(self, function: Callable[..., Any]) -> float:
        def once() -> float:
            arguments, keywords = copied(self.call)
            return timed(lambda: function(*arguments, **keywords))

        with self._undone(), stopwatch(self.device, self.stream) as timed:
            return statistics.median(once() for _ in range(_RUNS))
