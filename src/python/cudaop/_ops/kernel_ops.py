"""The table of ops whose kernels NVRTC has compiled, which have no library of their own."""

from __future__ import annotations

import ctypes
import functools
import threading
from typing import Any, Callable

from .._driver import driver, launcher
from .._errors import ReloadError
from .abi import NoteStruct, TableStruct

_TOPICS = [f"CUDAOP_NOTE_{name}" for name in ("BACKWARD", "NO_GRADIENT", "AUTOCAST", "BATCHED")]
_FindKernel = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.POINTER(ctypes.c_void_p))


def _with_images(answer: dict[str, Any]) -> dict[str, Any]:
    for module in answer["modules"]:
        with open(module["image"], "rb") as image:
            module["contents"] = image.read()
    return answer


class KernelOps:
    """Must last as long as the process. `build_for` compiles again, for another compute capability."""

    def __init__(self, answer: dict[str, Any], build_for: Callable[[str], dict[str, Any]]) -> None:
        self.first, self.build_for = _with_images(answer), build_for
        self.builds = {answer["device"]: answer}
        # By context and source.
        self.modules: dict[tuple[int, int], ctypes.c_void_p] = {}
        self.lock = threading.Lock()
        self.kept: list[Any] = []
        ops, last_note = [], None
        for source, module in enumerate(answer["modules"]):
            for number, op in enumerate(module["ops"]):
                if op["kernels"]:
                    ops.append(self.make_op(source, number, op))
                    continue
                topic, name, value = op["text"].split(" ", 2)
                self.kept.append(
                    NoteStruct(name.encode(), _TOPICS.index(topic), value.encode(), last_note)
                )
                last_note = ctypes.addressof(self.kept[-1])
        common = TableStruct.from_address(launcher().cudaop_table_of_kernels())
        self.struct = TableStruct.from_buffer_copy(common)
        self.struct.op = type(common.op)(lambda index: ops[index] if index < len(ops) else None)
        self.struct.notes = type(common.notes)(lambda: last_note)
        self.table = ctypes.addressof(self.struct)

    def make_op(self, source: int, number: int, op: dict[str, Any]) -> int:
        count = len(op["kernels"])
        finders = [
            _FindKernel(functools.partial(self.find, source, number, i)) for i in range(count)
        ]
        arguments = op["text"].encode(), bytes(op["types"]), (_FindKernel * count)(*finders)
        self.kept.append(arguments)
        return int(launcher().cudaop_make_op(*arguments, count))

    def find(self, source: int, number: int, index: int, function: Any) -> int | None:
        """Returns the address of an error's text."""
        try:
            with self.lock:
                cuda = driver(self.first["driver"])
                module = self.build(cuda.capability(cuda.current_device()))["modules"][source]
                key = cuda.ask(ctypes.c_void_p, "cuCtxGetCurrent").value, source
                if key not in self.modules:
                    self.modules[key] = cuda.module(module["contents"])
                function[0] = cuda.function(
                    self.modules[key], module["ops"][number]["kernels"][index]
                )
            return None
        except BaseException as error:
            self.kept.append(
                text := ctypes.create_string_buffer((str(error) or repr(error)).encode())
            )
            return ctypes.addressof(text)

    def build(self, capability: str) -> dict[str, Any]:
        if capability not in self.builds:
            other = self.build_for(capability)
            if other["inputs_hash"] != self.first["inputs_hash"]:
                raise ReloadError(
                    f"its sources have changed, so it cannot be compiled for a GPU of {capability}",
                    "load it again",
                )
            self.builds[capability] = _with_images(other)
        return self.builds[capability]
