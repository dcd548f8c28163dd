"""Arrays that stay on a device."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _autograd, _core, _export, _libraries, _literals
from ._context import Context
from ._errors import RefusedError
from ._info import DeviceType
from ._tracing import untraced
from ._types import READ_ONLY, DType, host_view, layout_of
from ._values import Values

if TYPE_CHECKING:
    from typing import Self

    from ._device import Device, Stream


def as_shape(shape: SupportsIndex | Iterable[SupportsIndex]) -> tuple[int, ...]:
    lengths = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
    if min(lengths, default=0) < 0:
        raise ValueError(f"the shape {lengths} has a negative length")
    return lengths


def allocate(context: Context, stream: _core.Handle, shape: tuple[int, ...], dtype: DType) -> Array:
    shape, dtype = shape + dtype.shape, dtype.base
    buffer = _core.create_buffer(stream, math.prod(shape) * dtype.itemsize)
    return Array(context, buffer, shape, dtype)


class Array(_core.View, Values):
    """A contiguous array in a device's memory. Make one with a `Device` or with `from_dlpack`.

    Work on an array is kept in order, even if it moves from one stream to another. Operators
    and conversions wait, and answer as NumPy does for a copy on the host.
    """

    __slots__ = ("_context", "_dtype", "_flags", "_offset", "_shape")

    def __init__(
        self,
        context: Context,
        buffer: _core.Handle,
        shape: tuple[int, ...],
        dtype: DType,
        offset: int = 0,
        flags: int = 0,
        tensor: Any = None,
    ) -> None:
        layout = layout_of(dtype)
        axes = shape + layout.lanes
        super().__init__(
            buffer, offset, layout.kind, layout.size, axes, flags, layout.is_plain, tensor
        )
        self._context, self._shape, self._dtype = context, shape, dtype
        self._offset, self._flags = offset, flags

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        return self.size * self._dtype.itemsize

    @property
    def device(self) -> Device:
        from ._device import Device

        return Device._of(self._context)

    @property
    def stream(self) -> Stream:
        """The stream that used it last."""
        from ._device import Stream

        return Stream._of(self._context, self._settle())

    @property
    def _buffer(self) -> _core.Handle:
        buffer: _core.Handle | None = self._source
        if buffer is None:
            raise ValueError("the array is closed")
        return buffer

    def _settle(self) -> _core.Handle:
        """Gives the stream for its next work. Once a library has captured it in a graph, that is
        the library's current one, where the replays go."""
        buffer = self._buffer
        if replayer := _libraries.capturing(self._context.gpu) or buffer.replayer:
            buffer.replayer = replayer
            _core.lend(buffer, self._context.current_stream(replayer) or buffer.parent)
        return buffer.parent

    def _view(self, shape: tuple[int, ...], start: int = 0, flags: int = 0) -> Array:
        offset = self._offset + start * self._dtype.itemsize
        flags |= self._flags
        return Array(self._context, self._buffer, shape, self._dtype, offset, flags, self._tensor)

    def _copy(self, stream: _core.Handle) -> Array:
        made = allocate(self._context, stream, self._shape, self._dtype)
        self._copy_to(made)
        return made

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("an array of rank 0 has no length")
        return self._shape[0]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: SupportsIndex | slice) -> Array:
        """A row, or a range of rows, in the same memory."""
        rows, row = range(len(self)), self._shape[1:]
        if isinstance(index, bool):
            raise TypeError("an Array's index is an integer or a slice, not a mask")
        if not isinstance(index, slice):
            if not -len(rows) <= operator.index(index) < len(rows):
                raise IndexError(f"index {index} is out of range for the length {len(rows)}")
            return self._view(row, rows[index] * math.prod(row))
        rows = rows[index]
        if rows.step != 1:
            raise IndexError("an Array is contiguous, so a slice of it has no step")
        return self._view((len(rows), *row), rows.start * math.prod(row))

    def reshape(self, *shape: Any) -> Array:
        """The same memory in another shape, which is given as for NumPy's method."""
        return self._view(np.broadcast_to(False, (self.size,)).reshape(*shape).shape)

    @untraced
    def numpy(self) -> NDArray[Any]:
        """Waits, and gives a copy on the host."""
        copy = np.empty(self._shape, self._dtype)
        _core.copy(host_view(copy), self, self._settle())
        return copy

    @untraced
    def copy_from(self, source: Array | ArrayLike) -> None:
        """Takes the values of an array of the same shape and dtype, on the host or any device."""
        if not isinstance(source, Array):
            source = np.asarray(source, order="C")
        if (source.shape, source.dtype) != (self._shape, self._dtype):
            raise ValueError(
                f"cannot copy {source.dtype} of shape {source.shape} "
                f"into {self._dtype} of shape {self._shape}"
            )
        self._begin_write()
        if isinstance(source, Array):
            source._copy_to(self)
        else:
            _core.copy(self, host_view(source), self._settle())

    def _copy_to(self, target: Array) -> None:
        stream = self._settle()
        if target._context is not self._context:
            _core.wait_stream(stream)
        _core.copy(target, self, target._settle())
        self._settle()

    @untraced
    def fill(self, value: Any) -> None:
        """Queues the setting of every element."""
        element = self._dtype
        if element.kind == "c":
            element, value = (
                np.dtype((np.finfo(element).dtype, (2,))),
                _core.exactly(complex, value),
            )
        try:
            pattern = _core.exactly(_literals.pack, value, element, 0).tobytes()
        except ValueError as problem:
            raise ValueError(f"the value {problem}") from None
        self._fill(pattern)

    def _fill(self, pattern: bytes) -> None:
        self._begin_write()
        self._settle()
        _core.fill(self._buffer, self._offset, pattern, self.nbytes // len(pattern))

    def _begin_write(self) -> None:
        if self._flags & READ_ONLY:
            raise ValueError("the array is read-only")
        if self._tensor is not None:
            try:
                _autograd.check_untracked(self._tensor)
            except BufferError as problem:
                raise RefusedError(f"the array's tensor cannot be written: {problem}") from None
            _autograd.note_write(self._tensor)

    def close(self) -> None:
        """Lets go of the memory, which is freed once its other views and its work have ended."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = "closed" if self._source is None else f"on {self._context.info.id}"
        return f"<ambi.Array of {self._dtype}, shape {self._shape}, {state}>"

    def __reduce__(self) -> Any:
        raise TypeError("an ambi.Array stays on its device: pickle its numpy()")

    def __dlpack_device__(self) -> tuple[DeviceType, int]:
        return _export.place_of(self._context)

    @untraced
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Lends CUDA or HIP memory, or gives a copy to a borrower that asks for the CPU."""
        is_versioned = max_version is not None and max_version[0] >= 1
        kind, index = dl_device or self.__dlpack_device__()
        return _export.export(self, stream, is_versioned, (kind, index), copy)
