"""Deciding which builds a matrix needs with one Python, and making them."""

from __future__ import annotations

import json
import time
from pathlib import Path

from .._commands.programs import say
from .._errors import CompileError, Error
from .._install.wheels import holds_packaged_ops
from .._wheelhouse.folder import WheelhouseFolder
from .._wheelhouse.record import Record
from .wheel import JoinedWheel
from .workshop import Workshop


def _major(cuda: str) -> str:
    return cuda.split(".")[0]


class Cells:
    """Packaged ops are joined into one wheel. Any other package gets a wheel for each build."""

    def __init__(self, workshop: Workshop, wheelhouse: WheelhouseFolder) -> None:
        self.workshop, self.wheelhouse = workshop, wheelhouse
        self.table = workshop.table
        self.joined = JoinedWheel(workshop.scratch, self.table.glibc)
        self.done: list[tuple[str, str]] = []
        """The pairs of torch and CUDA. An empty text stands for no torch."""
        self.failures: dict[str, str] = {}
        self.not_on_offer: dict[tuple[str, str], str] = {}

    def _label(self, torch: str, cuda: str) -> str:
        parts = {"Python": self.workshop.python_release, "torch": torch, "CUDA": cuda}
        return ", ".join(f"{name} {version}" for name, version in parts.items() if version)

    def _serves_every_torch(self) -> bool:
        ops = self.joined.ops
        return bool(ops) and not any(op["bound_to_release"] for op in ops)

    def _has_build_for(self, cuda: str) -> bool:
        return any(_major(cuda) == _major(one) for _, one in self.done)

    def _take(self, folder: Path, torch: str) -> list[str]:
        """Returns a line for each thing that the build has given."""
        tree = folder / "tree"
        if holds_packaged_ops(tree):
            return [
                f"{Path(op['manifest']).parent.name}/{op['library']} for {op['architectures']}"
                for op in self.joined.add(tree, torch)
            ]
        record = Record(**json.loads((folder / "record.json").read_bytes()))
        wheel = self.wheelhouse.add(tree, record, folder)
        print(wheel, flush=True)
        return [wheel.name]

    def _attempt(self, torch: str, cuda: str, place: str) -> None:
        """Without `cuda`, it is that of the torch."""
        label = self._label(torch, cuda)
        if self._serves_every_torch() and self._has_build_for(cuda):
            return say(f"{place} {label}: served by an earlier build")
        start = time.monotonic()
        try:
            python, offered = self.workshop.environment(torch, cuda)
            if torch and not offered:
                raise CompileError(
                    "this torch comes without CUDA", "name an index with torch-index"
                )
            if torch and cuda and _major(offered) != _major(cuda):
                self.not_on_offer[torch, cuda] = offered
                return say(f"{place} {label}: left out, as this torch comes for CUDA {offered}")
            say(f"{place} {label}: building")
            with self.workshop.build(python, cuda or offered) as folder:
                results = self._take(folder, torch)
        except Error as error:
            self.failures[label] = str(error).replace("\n", "\n    ")
            return say(f"{place} {label}: failed")
        self.done.append((torch, cuda or offered))
        for result in results:
            say(f"{place} {label}: {result}, in {time.monotonic() - start:.0f} s")
        return None

    def _builds_without_torch(self) -> bool:
        """False if it turns out to need the torches that are listed."""
        for number, cuda in enumerate(self.table.cuda, 1):
            self._attempt("", cuda, f"[{number}/{len(self.table.cuda)}]")
            if self.table.torch and not self.done:
                say("the project does not build without torch, so it is built with each")
                self.failures.clear()
                return False
        return True

    def attempt_all(self) -> None:
        table = self.table
        may_need_no_torch = table.requires_cudaop and table.cuda and not table.requires_torch
        if (may_need_no_torch or not table.torch) and self._builds_without_torch():
            return
        pairs = [(torch, cuda) for torch in table.torch for cuda in table.cuda or [""]]
        pairs = [pair for pair in pairs if pair not in table.excluded]
        for number, (torch, cuda) in enumerate(pairs, 1):
            self._attempt(torch, cuda, f"[{number}/{len(pairs)}]")
        if self.joined.ops and all(op["framework"] != "torch" for op in self.joined.ops):
            for _, cuda in list(self.not_on_offer):
                if not self._has_build_for(cuda):
                    self._attempt("", cuda, "[without torch]")

    def finish(self) -> bool:
        """For a matrix with no failure. Returns whether its wheel serves every Python."""
        # A pair that the index does not offer is a failure only if it leaves a version unserved.
        for (torch, cuda), offered in self.not_on_offer.items():
            cuda_served = self._has_build_for(cuda)
            torch_served = self._serves_every_torch() or any(torch == one for one, _ in self.done)
            if not (cuda_served and torch_served):
                raise CompileError(
                    f"nothing can be built for {f'torch {torch}' if cuda_served else f'CUDA {cuda}'}: "
                    f"the package index has torch {torch} for CUDA {offered}, not {cuda}",
                    "list versions that go together, or name an index with torch-index",
                )
        if not self.done:
            raise CompileError("the matrix excludes every build", "take a pair out of exclude")
        if not self.joined.ops:
            return False
        wheel = self.joined.write(self.wheelhouse.folder)
        print(wheel, flush=True)
        return "-py3-none-" in wheel.name
