"""Whether two runs have given the same, but for rounding."""

from __future__ import annotations

import numbers
import sys
from typing import Any, Iterable, Mapping

from ._kernel_arguments import element_of, is_cupy, is_torch

# Sums in another order differ by about this share of an element's size, or of the typical size.
_TOLERANCES = {
    "float64": 1e-8,
    "complex128": 1e-8,
    "float32": 1e-3,
    "complex64": 1e-3,
    "float16": 1e-2,
    "bfloat16": 4e-2,
}
_FOR_NARROWER_TYPES = 0.25
# So many elements are widened at once.
_CHUNK = 1 << 22


def _typical(xp: Any, sizes: Any) -> Any:
    """The median, without zeros and the largest, since most elements may be masked with either."""
    others = sizes[(sizes > 0) & (sizes <= sizes.max() / 2)]
    return xp.median(others) if len(others) else 0


def _share_that_differs(got: Any, wanted: Any, tolerance: float) -> float:
    xp = sys.modules["torch" if is_torch(got) else "cupy" if is_cupy(got) else "numpy"]
    got, wanted, count = got.reshape(-1), wanted.reshape(-1), 0
    wide = xp.complex128 if "complex" in element_of(got) + element_of(wanted) else xp.float64
    for start in range(0, len(got), _CHUNK):
        a, b = got[start : start + _CHUNK], wanted[start : start + _CHUNK]
        is_near = False
        if tolerance or "float8" in element_of(got):
            a, b = (one.to(wide) if is_torch(one) else one.astype(wide) for one in (a, b))
            size = xp.where(xp.isfinite(b), abs(b), 0)
            is_near = abs(a - b) <= tolerance * (size + _typical(xp, size))
        count += int((~((a == b) | ((a != a) & (b != b)) | is_near)).sum())
    return count / max(len(got), 1)


def _tolerance_for(element: str, others: Iterable[str]) -> float:
    """A result is as exact as the narrowest of the call's types, since it may pass through that."""
    if "float" not in element and "complex" not in element:
        return 0
    return max(
        _TOLERANCES.get(element, _FOR_NARROWER_TYPES), *(_TOLERANCES.get(one, 0) for one in others)
    )


def difference(got: Mapping[str, Any], wanted: Mapping[str, Any], tolerance: float | None) -> str:
    """Both have arrays and numbers by their names. Empty if they agree."""
    if got.keys() != wanted.keys():
        return "it gives another number of results"
    elements = [*map(element_of, wanted.values())]
    for name, own in got.items():
        other = wanted[name]
        if isinstance(own, numbers.Number) and isinstance(other, numbers.Number):
            element = "int64" if isinstance(own, int) else "float32"
        elif is_torch(own) == is_torch(other) and getattr(own, "shape", 0) == getattr(
            other, "shape", 1
        ):
            element = element_of(own)
            if element != element_of(other):
                return f"{name} is {element}, not {element_of(other)}"
        else:
            return f"{name} has another shape"
        allowed = _tolerance_for(element, elements) if tolerance is None else tolerance
        if isinstance(own, numbers.Number):
            a, b = complex(own), complex(other)  # type: ignore[call-overload]
            if own != other and not abs(a - b) <= allowed * abs(b):
                return f"{name} is {own}, not {other}"
        elif share := _share_that_differs(own, other, allowed):
            return f"{name} differs in {100 * share:.3g} % of its elements"
    return ""
