"""NumPy's scalars, which are to mean what Python's do."""

from __future__ import annotations

from typing import Any


def python_scalar(value: Any) -> Any:
    """Python's own number or bool for a scalar of NumPy's, or for an array with no axes."""
    return value.item() if getattr(value, "ndim", None) == 0 and hasattr(value, "item") else value
