"""Ambi's errors and warnings, as Python's."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

SEVERITIES = ("error", "warning", "note", "fault")


@dataclass(frozen=True)
class Diagnostic:
    """One message. `text` is all of it, with its place, the source line and its notes."""

    severity: str
    message: str
    file: str | None
    line: int
    column: int
    text: str


class Error(Exception):
    """Any failure of Ambi's. Its text is the whole message."""

    diagnostics: tuple[Diagnostic, ...] = ()


class CompileError(Error):
    """The source has a mistake, or needs what the device lacks."""


class Fault(Error):
    """Running code faulted. The device still works."""


class RefusedError(Error, ValueError):
    """The arguments do not suit the entry, which did not run."""


class DeviceError(Error):
    """The device or its driver is missing, has failed, or cannot do this."""

    _is_misfit = False


class OutOfMemoryError(Error, MemoryError):
    """The host or the device is out of memory."""


class FileError(Error, OSError):
    """A file could not be read."""


class CompileWarning(UserWarning):
    """The source compiles, but probably not as was meant."""


UNSUPPORTED = 6
BY_STATUS = {
    1: CompileError,
    2: Fault,
    3: RefusedError,
    UNSUPPORTED: DeviceError,
    7: DeviceError,
    8: DeviceError,
    9: OutOfMemoryError,
    10: FileError,
}


def read_diagnostics(rows: list[tuple[Any, ...]]) -> tuple[Diagnostic, ...]:
    return tuple(Diagnostic(SEVERITIES[severity], *rest) for severity, *rest in rows)


def from_status(status: int, message: str, rows: list[tuple[Any, ...]]) -> Error:
    """The extension calls this for each failure."""
    error = BY_STATUS.get(status, Error)(message)
    error.diagnostics = read_diagnostics(rows)
    if isinstance(error, DeviceError):
        error._is_misfit = status == UNSUPPORTED
    return error
