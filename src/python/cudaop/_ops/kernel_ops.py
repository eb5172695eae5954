"""The table of ops whose kernels NVRTC has compiled, which have no library of their own."""

from __future__ import annotations

import ctypes
import functools
import threading
from typing import Any, Callable, Dict

from .._driver import driver, launcher
from .abi import NoteStruct, TableStruct

_TOPICS = [f"CUDAOP_NOTE_{name}" for name in ("BACKWARD", "NO_GRADIENT", "AUTOCAST", "BATCHED")]
_FindKernel = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.POINTER(ctypes.c_void_p))


Module = Dict[str, Any]
"""What the tool says of one compile of one source."""


def _with_contents(module: Module) -> Module:
    with open(module["image"], "rb") as image:
        return {**module, "contents": image.read(), "loaded": {}}


def _is_compiled(kernel: str) -> bool:
    """For one that is not, the tool gives the number of its instance in place of its symbol."""
    return not kernel.isdigit()


class KernelOps:
    """Must last as long as the process. `compile_again` compiles a module's source for a compute
    capability, with the kernel of one instance or for None with all."""

    def __init__(
        self, answer: dict[str, Any], compile_again: Callable[[Module, str, str | None], Module]
    ) -> None:
        self.answer, self.compile_again = answer, compile_again
        # By compute capability and source: its compiles so far.
        self.compiles = {
            (answer["device"], source): [_with_contents(module)]
            for source, module in enumerate(answer["modules"])
        }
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
                cuda = driver(self.answer["driver"])
                capability = cuda.capability(cuda.current_device())
                module = self.module_with(capability, source, number, index)
                context = cuda.ask(ctypes.c_void_p, "cuCtxGetCurrent").value
                if context not in module["loaded"]:
                    module["loaded"][context] = cuda.module(module["contents"])
                symbol = module["ops"][number]["kernels"][index]
                function[0] = cuda.function(module["loaded"][context], symbol)
            return None
        except BaseException as error:
            self.kept.append(
                text := ctypes.create_string_buffer((str(error) or repr(error)).encode())
            )
            return ctypes.addressof(text)

    def module_with(self, capability: str, source: int, number: int, index: int) -> Module:
        """The first compile that has this kernel of this op."""
        compiles = self.compiles.setdefault((capability, source), [])
        for module in compiles:
            if _is_compiled(module["ops"][number]["kernels"][index]):
                return module
        first = self.answer["modules"][source]
        kernel = first["ops"][number]["kernels"][index]
        instance = None if _is_compiled(kernel) else kernel
        compiles.append(_with_contents(self.compile_again(first, capability, instance)))
        return compiles[-1]

    def whole_images(self) -> list[str]:
        """For each source, a file that has all its kernels."""
        return [
            module["image"]
            if all(_is_compiled(kernel) for op in module["ops"] for kernel in op["kernels"])
            else self.compile_again(module, self.answer["device"], None)["image"]
            for module in self.answer["modules"]
        ]
