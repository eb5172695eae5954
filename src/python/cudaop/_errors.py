"""What the package raises. Each message names the cause and the remedy."""

from __future__ import annotations

import contextlib
from typing import Iterator


class Error(RuntimeError):
    """The base of the others, and a failure of the system such as a full disk.

    `cause` says what is wrong, and `fix` what to do about it, or is empty.
    """

    def __init__(self, cause: str = "", fix: str = "") -> None:
        super().__init__(f"{cause}\nfix: {fix}" if fix else cause)
        self.cause = cause
        self.fix = fix


class InputError(Error, ValueError):
    """An argument is wrong."""


class ToolchainError(Error):
    """No toolkit, compiler or framework fits."""


class CompileError(Error):
    """A compiler or the linker failed. The message holds its output."""


class CompileForbiddenError(Error):
    """The op is not in the cache, and compiling is switched off."""


class IncompatibleError(Error):
    """The library cannot run in this process or on this GPU."""


class CacheError(Error):
    """The cache folder cannot be used."""


class ReloadError(Error):
    """The framework cannot replace code that this process has already loaded."""


BY_EXIT_STATUS = {
    2: InputError,
    3: ToolchainError,
    4: CompileError,
    5: CompileForbiddenError,
    6: IncompatibleError,
    7: CacheError,
}


def _unmarked_kind(error: Exception) -> type[Error]:
    """Older libraries raise a bare RuntimeError, but each function of their script has its own."""
    import traceback

    import torch

    place = traceback.extract_tb(error.__traceback__)[-1]
    function = place.name if place.filename == "<string>" else None
    if function == "check_op":  # Its other error follows torch's refusal of the schema.
        return InputError if error.__suppress_context__ else ReloadError
    if function == "<module>":
        return IncompatibleError if torch.__version__ < "2.9" else InputError
    return InputError if function in ("add_op", "plan_backward") else IncompatibleError


@contextlib.contextmanager
def typed_errors() -> Iterator[None]:
    """The code that registers ops also runs without this package, so it marks its errors instead."""
    try:
        yield
    except Error:
        raise
    except RuntimeError as error:
        if hasattr(error, "cudaop_refusal"):
            kind, cause, fix = error.cudaop_refusal
            kinds = {"input": InputError, "reload": ReloadError, "taken": ReloadError}
            raise kinds.get(kind, IncompatibleError)(cause, fix) from None
        raise _unmarked_kind(error)(*str(error).rsplit("\nfix: ", 1)) from None
