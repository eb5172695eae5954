"""What the tool runs, as a script: NAME ORDER.

ORDER is a JSON file. The answer or the error goes to a file that it names.
"""

import sys

if __name__ == "__main__" and not getattr(sys.flags, "safe_path", False):
    del sys.path[0]  # This folder's modules must not hide others of their names.

import importlib
import importlib.util
import json
import os
import signal
from pathlib import Path

_COMMANDS = {
    "download": ("_commands.conda", "download"),
    "install": ("_install.command", "install"),
    "wheel": ("_install.command", "wheel"),
    "build-wheel": ("_install.backend", "build_wheel"),
    "list-packages": ("_install.installed", "list_packages"),
    "matrix": ("_matrix.command", "build_matrix"),
}


def _import_own_package() -> None:
    """Whichever interpreter this is, it gets this CudaOp and nothing that lies beside it."""
    spec = importlib.util.spec_from_file_location(
        "cudaop", Path(__file__).parents[1] / "__init__.py"
    )
    assert spec and spec.loader
    sys.modules["cudaop"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["cudaop"])


def _interrupt(number: int, _frame: object) -> None:
    # A terminal's signal comes a second time, from the tool, and must not stop the clearing up.
    signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt(number)


def main() -> int:
    _import_own_package()
    from cudaop._errors import BY_EXIT_STATUS, Error

    module, function = _COMMANDS[sys.argv[1]]
    order = json.loads(Path(sys.argv[2]).read_bytes())
    os.environ["CUDAOP_EXECUTABLE"] = order["tool"]
    os.environ["_CUDAOP_DOWNLOADS"] = order["downloads"]
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    try:
        answer = getattr(importlib.import_module(f"cudaop.{module}"), function)(order)
        Path(order["answer"]).write_text(json.dumps(answer))
    except (Error, OSError) as error:
        Path(order["error"]).write_bytes(str(error).encode(errors="replace"))
        return next((key for key, kind in BY_EXIT_STATUS.items() if isinstance(error, kind)), 1)
    except KeyboardInterrupt as interrupt:
        signal.signal(interrupt.args[0], signal.SIG_DFL)
        signal.raise_signal(interrupt.args[0])
    return 0


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    os._exit(status)  # rattler's threads can crash an interpreter that is shutting down.
