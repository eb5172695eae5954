"""The streams that a kernel's launch runs on and waits for."""

from __future__ import annotations

import functools
import operator
import sys
from typing import Any, Callable, Sequence

from ._errors import InputError
from ._kernel_arguments import is_cupy, is_torch


def _torchs_stream(device: int) -> Callable[[], int]:
    from ._ops.torch_internals import raw_stream

    return functools.partial(raw_stream, device)


def stream_getter(arguments: Sequence[Any], device: int) -> Callable[[], int]:
    """Gives the current stream of the arguments' framework, or else of any that is in use."""

    def of_torch() -> int:
        torch = sys.modules.get("torch")
        return _torchs_stream(device)() if torch and torch.cuda.is_initialized() else 0

    def of_cupy() -> int:
        cupy = sys.modules.get("cupy")
        return int(cupy.cuda.get_current_stream(device).ptr) if cupy else 0

    if any(is_torch(value) and value.is_cuda for value in arguments):
        return _torchs_stream(device)
    return of_cupy if any(map(is_cupy, arguments)) else lambda: of_torch() or of_cupy()


def stream_handle(stream: Any) -> int:
    torch = sys.modules.get("torch")
    if torch and isinstance(stream, torch.Stream) and not hasattr(stream, "cuda_stream"):
        if stream.device.type != "cuda":
            raise InputError(f"the stream is on {stream.device}", "pass a stream of the GPU")
        fields = ("stream_id", "device_index", "device_type")
        stream = torch.cuda.Stream(**{name: getattr(stream, name) for name in fields})
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    try:
        return operator.index(handle.value or 0 if hasattr(handle, "_type_") else handle)
    except TypeError:
        raise InputError(
            f"{stream!r:.80} is no stream", "pass a stream of torch or CuPy, or its handle"
        ) from None


def other_streams(arguments: Sequence[Any]) -> set[int]:
    """Those that arrays name in their interface, unless the launch follows their framework."""
    with_torch = any(map(is_torch, arguments))
    foreign = (one for one in arguments if not is_torch(one) and (with_torch or not is_cupy(one)))
    return {getattr(one, "__cuda_array_interface__", {}).get("stream") or 0 for one in foreign} - {
        0
    }
