"""What there is to know of a device."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

from . import _core


@dataclass(frozen=True)
class DeviceInfo:
    """A device's names and limits. `id` is what opens it."""

    id: str
    backend: str
    name: str
    platform: str
    driver: str
    arch: str
    is_gpu: bool
    compute_units: int
    memory_bytes: int
    max_allocation: int
    warp: int
    max_threads: int
    shared_bytes: int
    device_sync: bool
    nvidia_sm: int
    argument_bytes: int
    has_f64: bool
    has_atomics64: bool


@dataclass(frozen=True)
class Counters:
    """What a device holds now, and has done so far. Memory and transfers are in bytes."""

    bytes_held: int
    bytes_idle: int
    allocations: int
    builds: int
    loads: int
    uploaded: int
    downloaded: int


def read_info(row: list[Any]) -> DeviceInfo:
    pairs = zip(fields(DeviceInfo), row)
    values: list[Any] = [bool(value) if field.type == "bool" else value for field, value in pairs]
    return DeviceInfo(*values)


def devices() -> list[DeviceInfo]:
    """CUDA's devices, then OpenCL's, then `sim`."""
    return [read_info(row) for row in _core.devices()]
