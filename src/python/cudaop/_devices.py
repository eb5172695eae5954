"""The visible GPUs."""

from __future__ import annotations

from typing import NamedTuple

from . import _tool


class Device(NamedTuple):
    """A visible GPU. Sizes are in bytes. What only NVML can tell is None without it."""

    name: str
    uuid: str
    compute_capability: str
    memory: int
    bf16: bool
    tf32: bool
    driver_cuda_version: str
    driver_version: str | None
    memory_used: int | None
    utilization_percent: int | None
    temperature_celsius: int | None
    power_watts: float | None
    clock_mhz: int | None


def devices() -> list[Device]:
    """The GPUs in CUDA's order. They are asked in another process, so this one can still fork."""
    return [
        Device(*(device[key] for key in Device._fields))
        for device in _tool.ask("devices", [])["devices"]
    ]
