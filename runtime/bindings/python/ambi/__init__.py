"""Ambi: kernels that give one answer on every device.

>>> program = ambi.compile("kernel ramp(out y: i32[n]) for i in n { y[i] = i32(i); }")
>>> program.ramp(n=4)
array([0, 1, 2, 3], dtype=int32)
"""

import typing as _typing

from . import _core
from ._array import Array
from ._device import Device, Event, Stream, device, from_dlpack
from ._emit import Emitted, emit
from ._entry import Entry
from ._errors import (
    CompileError,
    CompileWarning,
    DeviceError,
    Diagnostic,
    Error,
    Fault,
    FileError,
    OutOfMemoryError,
    RefusedError,
)
from ._graph import Graph
from ._info import Counters, DeviceInfo, devices
from ._program import Program, compile, compile_file, compile_std

__version__ = _core.version
__all__ = [
    "Array",
    "CompileError",
    "CompileWarning",
    "Counters",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "Diagnostic",
    "Emitted",
    "Entry",
    "Error",
    "Event",
    "Fault",
    "FileError",
    "Graph",
    "OutOfMemoryError",
    "Program",
    "RefusedError",
    "Stream",
    "compile",
    "compile_file",
    "compile_std",
    "device",
    "devices",
    "emit",
    "from_dlpack",
    "std",
]

std: Program
"""The standard library, which is compiled when it is first used."""

# Tracebacks, help and pickles then have the public names.
for _name in set(__all__) - {"std"}:
    globals()[_name].__module__ = __name__


def load_ipython_extension(shell: _typing.Any) -> None:
    """`%load_ext ambi` adds the cell magic `%%ambi`."""
    from ._notebook import register

    register(shell)


if not _typing.TYPE_CHECKING:

    def __dir__() -> list[str]:
        return sorted({*globals(), "std"})

    def __getattr__(name: str) -> Program:
        if name != "std":
            raise AttributeError(f"module 'ambi' has no attribute {name!r}")
        return globals().setdefault("std", compile_std())
