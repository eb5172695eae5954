"""Installing conda-forge's packages, with no conda program."""

from __future__ import annotations

import asyncio
import os
import re
import sys
import time
from pathlib import Path
from typing import Any

from .._errors import ToolchainError
from .pip import own_package
from .programs import say


def _megabytes(size: int) -> str:
    return f"{size / 1e6:.0f} MB" if size >= 1e6 else "under 1 MB"


class _Progress:
    """Takes rattler's reports of the downloads for one prefix."""

    def __init__(self, what: str, total: int) -> None:
        self.what, self.total = what, total
        self.received: dict[int, int] = {}
        self.shown_at = time.monotonic()
        self.on_terminal = sys.stderr.isatty()

    def on_populate_cache_start(self, operation: int, _name: str) -> int:
        return operation

    def on_download_start(self, entry: int) -> int:
        return entry

    def on_download_progress(self, entry: int, received: int, _total: int | None) -> None:
        self.received[entry] = received
        if time.monotonic() - self.shown_at < (0.2 if self.on_terminal else 10):
            return
        self.shown_at = time.monotonic()
        line = f"{self.what}: {sum(self.received.values()) / 1e6:.0f} of {_megabytes(self.total)}"
        if self.on_terminal:
            print(f"\r\033[Kcudaop: {line}", end="", file=sys.stderr, flush=True)
        else:
            say(line)

    def on_transaction_complete(self) -> None:
        if self.on_terminal:
            print("\r\033[K", end="", file=sys.stderr, flush=True)

    def __getattr__(self, _other_report: str) -> Any:
        return lambda *_: 0


async def _download(rattler: Any, order: dict[str, Any]) -> None:
    client = rattler.Client.default_client(timeout=120)
    gateway = rattler.Gateway(Path(order["downloads"]) / "conda-index", client=client)
    this_system = rattler.VirtualPackage.detect()

    async def solve(environment: dict[str, Any]) -> list[Any]:
        specs = environment["packages"]
        records = await rattler.solve(
            [order["channel"]], specs, gateway, virtual_packages=this_system
        )
        names = {re.split("[ =<>]", spec)[0] for spec in specs}
        return [
            record
            for record in records
            if environment["with_dependencies"] or record.name.normalized in names
        ]

    plans = [
        (wanted, environment["prefix"], await solve(environment))
        for wanted in order["wanted"]
        for environment in wanted["environments"]
    ]
    for wanted in order["wanted"]:
        size = sum(one.size or 0 for it, _, records in plans if it is wanted for one in records)
        say(f"downloading {wanted['what']} ({_megabytes(size)}) into {order['downloads']}")
    for wanted, prefix, records in plans:
        await rattler.install(
            records,
            prefix,
            cache_dir=Path(wanted["packages"]),
            execute_link_scripts=False,
            show_progress=False,
            client=client,
            reporter=_Progress(wanted["what"], sum(one.size or 0 for one in records)),
        )


def download(order: dict[str, Any]) -> None:
    """rattler checks each package against its SHA-256, and keeps whole ones for the next try."""
    if sys.version_info < (3, 10):
        raise ToolchainError(
            f"downloading needs Python 3.10 or later, which {sys.executable} is not",
            "run `cudaop fetch --python PYTHON NAME` with a newer one; what it gets serves all",
        )
    sys.path.insert(0, str(own_package("py-rattler-0.30", "py-rattler==0.30.*", "30 MB")))
    import rattler

    os.umask(0o022)
    try:
        asyncio.run(_download(rattler, order))
    except Exception as error:  # rattler's errors have no base of their own.
        what = " and ".join(wanted["what"] for wanted in order["wanted"])
        detail = re.sub(r"://[^/@\s]+@", "://", str(error).strip()).replace("\n", "\n    ")
        raise ToolchainError(
            f"cannot download {what} from conda-forge:\n    {detail}",
            "name a version that conda-forge has"
            if type(error).__name__ == "SolverError"
            else "check the network and HTTPS_PROXY, or name a mirror with CUDAOP_CONDA_MIRROR",
        ) from None
