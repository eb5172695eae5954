"""What a tuner tells calls apart by."""

from __future__ import annotations

from typing import Any, Callable, Sequence

from ._kernel_arguments import element_of, is_cupy, is_jax, is_torch
from ._ops.scalars import python_scalar
from ._trial_inputs import leaves


def _of_number(value: Any) -> Any:
    value = python_scalar(value)
    return (
        value.bit_length() if isinstance(value, int) else value if isinstance(value, str) else None
    )


def _described(value: Any, size_of: Callable[[int], str]) -> str:
    if is_torch(value):
        strides = () if value.is_contiguous() else value.stride()
    elif is_cupy(value):
        strides = (
            () if value.flags.c_contiguous else [one // value.itemsize for one in value.strides]
        )
    elif is_jax(value):
        strides = ()
    else:
        own = _of_number(value)
        return (
            _at_most(1 << own >> 1) if isinstance(own, int) else "_" if own is None else repr(own)
        )
    text = f"{element_of(value)}[{', '.join(map(size_of, value.shape))}]"
    return text + f" with strides [{', '.join(map(size_of, strides))}]" * bool(strides)


def _at_most(size: int) -> str:
    """The same for all sizes between two powers of two."""
    return f"<{1 << int(size).bit_length()}"


def kind_of_call(values: Sequence[Any]) -> str:
    """Calls of one kind share their timings. It is the same in all frameworks."""
    return ", ".join(_described(value, _at_most) for value in values)


def shapes_of_call(values: Sequence[Any]) -> str:
    """The same with the arrays' own sizes and alignments. A choice that is right for some may be
    wrong for others."""
    return ", ".join(_described(value, str) + _misalignment(value) for value in values)


def _misalignment(value: Any) -> str:
    rest = (value.data_ptr() if is_torch(value) else value.data.ptr if is_cupy(value) else 0) % 16
    return f" at 16 n + {rest}" * bool(rest)


def _key_function(value: Any) -> Callable[[Any], Any]:
    if is_torch(value):
        return lambda one: (
            one.dtype,
            one.device,
            one.shape,
            one.stride(),
            one.storage_offset() % 16,
        )
    if is_cupy(value):
        return lambda one: (
            one.dtype,
            one.data.device_id,
            one.shape,
            one.strides,
            one.data.ptr % 16,
        )
    if is_jax(value):
        return lambda one: ("jax", one.dtype, one.shape)
    if isinstance(value, (int, float, str)) or value is None:
        return _of_number
    return lambda one: tuple(_of_number(it) if it is one else key_of(it) for it in leaves(one))


_key_functions: dict[type, Callable[[Any], Any]] = {}


def key_of(value: Any) -> Any:
    """An argument's part of `shapes_of_call`, and its device, in a form that is quick to make."""
    if type(value) not in _key_functions:
        _key_functions[type(value)] = _key_function(value)
    return _key_functions[type(value)](value)
