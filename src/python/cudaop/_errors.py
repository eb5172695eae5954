"""What the package raises. Each message names the cause and the remedy."""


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
