"""Deciding which builds a matrix needs, and making them."""

from __future__ import annotations

import tempfile
import time
from pathlib import Path
from typing import Any

from .. import _tool
from .._commands.programs import say
from .._errors import CompileError, Error
from .table import read_table
from .wheel import JoinedWheel
from .workshop import Workshop


def _label(torch: str | None, cuda: str) -> str:
    return f"torch {torch}, CUDA {cuda}" if torch else f"CUDA {cuda}"


def _major(cuda: str) -> str:
    return cuda.split(".")[0]


class _Builds:
    def __init__(self, workshop: Workshop) -> None:
        self.workshop = workshop
        self.table = workshop.table
        self.wheel = JoinedWheel(workshop)
        self.done: list[tuple[str | None, str]] = []
        self.failures: dict[str, str] = {}
        self.not_on_offer: dict[tuple[str, str], str] = {}

    def serves_every_torch(self) -> bool:
        return bool(self.done) and not any(op["bound_to_release"] for op in self.wheel.ops)

    def _is_needless(self, cuda: str) -> bool:
        return self.serves_every_torch() and any(
            _major(cuda) == _major(one) for _, one in self.done
        )

    def _build(self, torch: str | None, cuda: str, folder: Path | None) -> list[dict[str, Any]]:
        workshop = self.workshop
        step = (f"torch{torch}-" if torch else "") + f"cu{cuda}"
        place = workshop.scratch / step
        variables = {"SKBUILD_BUILD_DIR": str(place / "build")}
        if folder:
            variables["PYTHONPATH"] = f"{workshop.environment['PYTHONPATH']}:{folder}"
        # As a hint, one list serves toolkits that know different architectures.
        variables["CUDAARCHS"] = variables["TORCH_CUDA_ARCH_LIST"] = self.table.architectures
        toolchain = _tool.options(
            cuda_root=workshop.toolkit(cuda), glibc=self.table.glibc, python=workshop.python
        )
        pip = [
            "-m",
            "pip",
            "wheel",
            "-v",
            "--no-build-isolation",
            "--no-deps",
            "-w",
            place / "dist",
        ]
        command = [workshop.tool, "run", *toolchain, "--", workshop.python, *pip, workshop.project]
        workshop.run(step, *command, variables=variables)
        [wheel] = (place / "dist").iterdir()
        return self.wheel.add(wheel, torch)

    def attempt(self, torch: str | None, cuda: str, place: str) -> None:
        label = _label(torch, cuda)
        if self._is_needless(cuda):
            return say(f"{place} {label}: served by an earlier build")
        start = time.monotonic()
        try:
            folder = None
            if torch:
                folder, offered = self.workshop.torch(torch, cuda)
                if _major(offered) != _major(cuda):
                    self.not_on_offer[torch, cuda] = offered
                    return say(f"{place} {label}: left out, as this torch comes for CUDA {offered}")
            say(f"{place} {label}: building")
            ops = self._build(torch, cuda, folder)
        except Error as error:
            self.failures[label] = str(error).replace("\nfix: ", "\n    fix: ")
            return say(f"{place} {label}: failed")
        self.done.append((torch, cuda))
        for op in ops:
            variant = Path(op["manifest"]).parent.name
            say(
                f"{place} {label}: {variant}/{op['library']} for {op['architectures']}, "
                f"in {time.monotonic() - start:.0f} s"
            )

    def attempt_all(self) -> None:
        table = self.table
        if not table.requires_torch:
            for number, cuda in enumerate(table.cuda, 1):
                self.attempt(None, cuda, f"[{number}/{len(table.cuda)}]")
                if table.torch and not self.done:
                    say("the project does not build without torch, so it is built with each")
                    self.failures.clear()
                    break
            else:
                return
        pairs = [(torch, cuda) for torch in table.torch for cuda in table.cuda]
        pairs = [pair for pair in pairs if pair not in table.excluded]
        for number, (torch, cuda) in enumerate(pairs, 1):
            self.attempt(torch, cuda, f"[{number}/{len(pairs)}]")
        if self.done and all(op["framework"] != "torch" for op in self.wheel.ops):
            for _, cuda in list(self.not_on_offer):
                if not self._is_needless(cuda):
                    self.attempt(None, cuda, "[without torch]")

    def check_whole(self) -> None:
        """A pair that the index does not offer is a failure only if it leaves a version unserved."""
        for (torch, cuda), offered in self.not_on_offer.items():
            cuda_served = any(_major(cuda) == _major(one) for _, one in self.done)
            torch_served = self.serves_every_torch() or any(torch == one for one, _ in self.done)
            if not self.failures and not (cuda_served and torch_served):
                raise CompileError(
                    f"nothing can be built for {f'torch {torch}' if cuda_served else f'CUDA {cuda}'}: "
                    f"the package index has torch {torch} for CUDA {offered}, not {cuda}",
                    "list versions that go together, or name an index with torch-index",
                )
        if self.failures or not self.done:
            lines = [f"\n  {label}: {text}" for label, text in self.failures.items()]
            raise CompileError(
                f"{len(lines)} of {len(lines) + len(self.done)} builds failed, so there is no wheel"
                + "".join(lines),
                "mend them or take them out of the matrix; the same command then reuses what was compiled",
            )


def build_matrix(order: dict[str, str]) -> None:
    project, output, tool, downloads = (
        Path(order[key]).resolve() for key in ("project", "output", "tool", "downloads")
    )
    table = read_table(project)
    with tempfile.TemporaryDirectory(prefix="cudaop-") as scratch:
        builds = _Builds(Workshop(project, table, tool, downloads, Path(scratch)))
        builds.attempt_all()
        builds.check_whole()
        print(builds.wheel.write(output))
