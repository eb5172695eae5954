"""Running something as soon as a module has been imported."""

from __future__ import annotations

import importlib.util
import sys
import threading
from importlib.machinery import ModuleSpec
from typing import Any, Callable


class _Watcher:
    """A finder that finds nothing itself, but extends what the module's own loader does."""

    def __init__(self, name: str, action: Callable[[], None]) -> None:
        self.name, self.action = name, action
        self.thread = threading.local()

    def find_spec(self, name: str, _path: Any = None, _target: Any = None) -> ModuleSpec | None:
        if name != self.name or getattr(self.thread, "is_searching", False):
            return None
        self.thread.is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.thread.is_searching = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_act(module: Any) -> None:
                execute(module)
                if module.__name__ == name and self in sys.meta_path:
                    sys.meta_path.remove(self)
                    self.action()

            spec.loader.exec_module = execute_and_act  # type: ignore[method-assign]
        return spec


def after_import(name: str, action: Callable[[], None]) -> None:
    """The action runs in the thread that imports the module, and must not raise."""
    sys.meta_path.insert(0, _Watcher(name, action))


def when_imported(name: str, action: Callable[[], None]) -> None:
    """The same, but at once if the module is there already."""
    if name in sys.modules:
        action()
    else:
        after_import(name, action)
