"""What the loaders and the tuner tell each other while a candidate is built."""

from __future__ import annotations

import contextvars
from typing import Any

# Within a tuner's `build`: the tool's answers for all that it has loaded so far. Else None.
answers: contextvars.ContextVar[list[dict[str, Any]] | None] = contextvars.ContextVar(
    "answers", default=None
)


def is_tuning() -> bool:
    return answers.get() is not None


def note(answer: dict[str, Any]) -> None:
    if (noted := answers.get()) is not None:
        noted.append(answer)
