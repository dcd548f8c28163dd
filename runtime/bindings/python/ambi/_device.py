"""Devices, streams and events."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _context, _core, _foreign, _pinned, _tuning
from ._array import Array, allocate, as_shape
from ._context import Context
from ._export import CopyNeededError
from ._info import Counters, DeviceInfo
from ._tracing import untraced
from ._types import DType, as_dtype, native

if TYPE_CHECKING:
    from typing import Self


class Device:
    """A device of one's own, with its own streams and memory. `ambi.device` gives a shared one."""

    def __init__(self, name: str | None = None) -> None:
        self._open: Context | None = Context(name)
        self._id = self._open.info.id

    @classmethod
    def _of(cls, context: Context) -> Device:
        made = cls.__new__(cls)
        made._open, made._id = context, context.info.id
        return made

    @property
    def _context(self) -> Context:
        if (context := self._open) is None:
            raise ValueError("the device is closed")
        return context

    @property
    def info(self) -> DeviceInfo:
        return self._context.info

    @property
    def id(self) -> str:
        return self._id

    @property
    def stream(self) -> Stream:
        """The default stream."""
        return Stream._of(self._context, self._context.stream)

    @property
    def counters(self) -> Counters:
        return Counters(*_core.counters(self._context.handle))

    def empty(self, shape: SupportsIndex | Iterable[SupportsIndex], dtype: DTypeLike) -> Array:
        """As `zeros`, whose clearing costs nothing if the first use overwrites the whole array."""
        return self.zeros(shape, dtype)

    @untraced
    def zeros(self, shape: SupportsIndex | Iterable[SupportsIndex], dtype: DTypeLike) -> Array:
        made = self._allocate(as_shape(shape), as_dtype(dtype))
        # Each replay must find zeros too.
        if self._context.capturing_stream():
            made._fill(bytes(1))
        return made

    def _allocate(self, shape: tuple[int, ...], dtype: DType) -> Array:
        return allocate(self._context, self._context.stream, shape, dtype)

    @untraced
    def array(self, values: Array | ArrayLike, dtype: DTypeLike | None = None) -> Array:
        """A copy of an Array of any device, or of `np.asarray(values, dtype)`."""
        if dtype is not None or not isinstance(values, Array):
            values = _core.exactly(np.asarray, values, None if dtype is None else as_dtype(dtype))
        made = self._allocate(values.shape, native(values.dtype))
        made.copy_from(values)
        return made

    def pinned(
        self, shape: SupportsIndex | Iterable[SupportsIndex], dtype: DTypeLike
    ) -> NDArray[Any]:
        """A NumPy array of zeros in pinned memory, which copies faster, and while the host runs."""
        return _pinned.allocate(self._context, as_shape(shape), as_dtype(dtype))

    def load_tuning(self, path: str | os.PathLike[str] | None) -> None:
        """Applies a tuning file, or with None the defaults, in place of any other or `autotune`."""
        _tuning.load(self._context, path)

    def autotune(self, path: str | os.PathLike[str] | None = None, *, tolerance: float = 0) -> None:
        """From now on, tunes each entry that has @tune when it first meets a size class.

        The choices start from the file, if one is named, and are saved there. A candidate's floats
        may differ from those of the defaults by the fraction `tolerance`.
        """
        _tuning.begin(self._context, path, tolerance)

    def wait(self) -> None:
        """Waits for all its streams, and for other libraries' that are current or had launches."""
        self._context.wait()

    def trim(self) -> None:
        """Gives idle memory back to the driver."""
        _core.trim(self._context.handle)

    def close(self) -> None:
        """Lets go of the device, which lasts while any of its arrays, streams or entries does."""
        self._open = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and (self._open or self) is (other._open or other)

    def __hash__(self) -> int:
        return hash(self._id)

    def __repr__(self) -> str:
        return f"<ambi.Device {f'{self.id}: {self.info.name}' if self._open else 'closed'}>"

    def __reduce__(self) -> Any:
        return device, (self.id,)


class Stream:
    """A queue of work that runs in order."""

    def __init__(self, device: Device) -> None:
        self._context = device._context
        self._handle = self._context.keep_track(_core.create_stream(self._context.handle))

    @classmethod
    def _of(cls, context: Context, handle: _core.Handle) -> Stream:
        made = cls.__new__(cls)
        made._context, made._handle = context, handle
        return made

    @property
    def device(self) -> Device:
        return Device._of(self._context)

    @property
    def native(self) -> int:
        """The CUstream, hipStream_t or cl_command_queue; 0 on `cpu` and `sim`."""
        return _core.native_stream(self._handle)

    def wait(self) -> None:
        """Waits for all its work, and raises a kernel's fault."""
        _core.wait_stream(self._handle)

    def after(self, event: Event) -> None:
        """Holds back later work until the event, which may be another device's, is reached."""
        _core.after(self._handle, event._handle)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and self._handle is other._handle

    def __hash__(self) -> int:
        return hash(self._handle)

    def __reduce__(self) -> Any:
        raise TypeError("an ambi.Stream cannot leave its process")


class Event:
    """The point that a stream reaches when all that it now holds is done."""

    def __init__(self, stream: Stream) -> None:
        self._handle = _core.record(stream._handle)

    def is_reached(self) -> bool:
        return _core.is_reached(self._handle, False)

    def wait(self) -> None:
        _core.is_reached(self._handle, True)

    def seconds_since(self, start: Event) -> float:
        """Waits for both, and gives the time between them by the device's clock."""
        return _core.elapsed(start._handle, self._handle)


def device(name: str | None = None) -> Device:
    """The device of this name that the whole process shares. With none, where calls run unless
    they are told otherwise: AMBI_DEVICE, else the best there is."""
    return Device._of(_context.shared(name))


def from_dlpack(array: Any, /, *, device: Device | None = None, copy: bool | None = None) -> Array:
    """Another library's GPU array as an Array in the same memory, on its current stream.

    It is copied if `copy` is true, or to reach another `device`, as an array on the host must be.
    """
    source = array._view() if isinstance(array, Array) else _foreign.borrow(array)
    home = source.device if isinstance(source, Array) else None
    target = device or home
    if target is None:
        raise BufferError("the array is on the host: pass it as it is, or name a device for a copy")
    if isinstance(source, Array) and target == home and not copy:
        return source
    if copy is False:
        raise CopyNeededError(f"the array reaches {target.id} only by a copy")
    return target.array(source)
