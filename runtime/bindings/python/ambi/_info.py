"""What there is to know of a device."""

from __future__ import annotations

import enum
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from . import _core


class DeviceType(enum.IntEnum):
    """DLPack's."""

    CPU = 1
    CUDA = 2
    CPU_PINNED = 3
    OPENCL = 4
    ROCM = 10
    ROCM_PINNED = 11
    OTHER = 12
    CUDA_MANAGED = 13


GPU_TYPES = {"cuda": DeviceType.CUDA, "hip": DeviceType.ROCM}


class Gpu(NamedTuple):
    """One whose memory and streams Ambi shares with other libraries."""

    type: DeviceType
    ordinal: int

    @property
    def id(self) -> str:
        return f"{'hip' if self.type == DeviceType.ROCM else 'cuda'}:{self.ordinal}"

    @property
    def stream_zero(self) -> int:
        """What DLPack calls it."""
        return 0 if self.type == DeviceType.ROCM else 1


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


def gpu_of(info: DeviceInfo) -> Gpu | None:
    kind = GPU_TYPES.get(info.backend)
    return Gpu(kind, int(info.id.partition(":")[2])) if kind else None


def devices() -> list[DeviceInfo]:
    """CUDA's devices, then OpenCL's, HIP's, `cpu` and `sim`."""
    return [read_info(row) for row in _core.devices()]
