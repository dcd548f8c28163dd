"""Arrays that stay on a device."""

from __future__ import annotations

import functools
import math
import numbers
import operator
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _autograd, _core, _export, _libraries, _literals, _pinned, _printing
from ._axes import Axes, stand_in
from ._context import Context
from ._errors import RefusedError
from ._info import DeviceType
from ._tracing import untraced
from ._types import (
    READ_ONLY,
    STRUCT,
    DType,
    Layout,
    host_view,
    layout_of,
    native,
    need_numbers,
    of_kind,
)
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
    return Array(context, buffer, Axes.row_major(shape, dtype.itemsize), dtype)


def check_alike(target: Array | NDArray[Any], source: Array | NDArray[Any]) -> None:
    if (source.shape, source.dtype) != (target.shape, native(target.dtype)):
        raise ValueError(
            f"cannot copy {source.dtype} of shape {source.shape} "
            f"into {target.dtype} of shape {target.shape}"
        )


@functools.cache
def copier(size: int) -> _core.Launcher:
    """Copies elements of that many bytes between any two layouts."""
    view = f"u8[{size}][...n]"
    text = f"host fn assign(out target: {view}, in source: {view}) {{ copy(target, source); }}"
    return _core.Launcher(_core.compile(b"<Array>", text.encode(), (0, False, False), ()), "assign")


class Array(_core.View, Values):
    """An array in a device's memory. Make one with a `Device` or with `from_dlpack`.

    It is indexed, transposed and assigned to as NumPy's are, and its views share its memory.
    Work on an array is kept in order, even if it moves from one stream to another. Operators
    and conversions wait, and answer as NumPy does for a copy on the host.
    """

    __slots__ = ("_axes", "_context", "_dtype", "_flags", "_lent")

    def __init__(
        self,
        context: Context,
        buffer: _core.Handle,
        axes: Axes,
        dtype: DType,
        flags: int = 0,
        tensor: Any = None,
    ) -> None:
        super().__init__(buffer, *layout_of(dtype).describe(*axes), flags, tensor)
        self._context, self._axes, self._dtype, self._flags = context, axes, dtype, flags

    @property
    def shape(self) -> tuple[int, ...]:
        return self._axes.shape

    @property
    def strides(self) -> tuple[int, ...]:
        """In bytes."""
        return self._axes.strides

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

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
        if _core.recordings and (recording := self._context.recording_stream()):
            return recording
        if replayer := _libraries.capturing(self._context.gpu) or buffer.replayer:
            buffer.replayer = replayer
            _core.lend(buffer, self._context.current_stream(replayer) or buffer.parent)
        return buffer.parent

    def _view(self, axes: Axes | None = None, flags: int = 0) -> Array:
        axes, flags = axes or self._axes, flags | self._flags
        return Array(self._context, self._buffer, axes, self._dtype, flags, self._tensor)

    def _beside(self, shape: tuple[int, ...], kind: int) -> Array:
        """An output, for the extension."""
        return allocate(self._context, self._buffer.parent, shape, of_kind(kind))

    def _copy(self, stream: _core.Handle) -> Array:
        made = allocate(self._context, stream, self.shape, self._dtype)
        self._copy_to(made)
        return made

    def _packed(self) -> Array:
        return self if self._is_contiguous else self.copy()

    @untraced
    def copy(self) -> Array:
        """Queues a row-major copy, on the same device."""
        return self._copy(self._settle())

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Array:
        return self.copy()

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array of rank 0 has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: Any) -> Array:
        """A view, by NumPy's basic indexing. One element is a view of rank 0."""
        return self._view(self._axes.indexed(index))

    @untraced
    def __setitem__(self, index: Any, value: Array | ArrayLike) -> None:
        """Casts and broadcasts as NumPy does. The value may overlap the elements that it sets."""
        if not isinstance(value, Array) or value.dtype != self._dtype:
            given = getattr(value, "dtype", np.dtype(object))
            if given != self._dtype:
                need_numbers(self._dtype)
                need_numbers(given)
            value = _core.exactly(np.asarray, value, self._dtype)
        self[index]._assign(value)

    @property
    def T(self) -> Array:
        return self.transpose()

    def transpose(self, *axes: Any) -> Array:
        """A view with the axes in this order, or else in reverse."""
        order = axes[0] if len(axes) == 1 and not isinstance(axes[0], numbers.Integral) else axes
        is_given = axes and order is not None
        return self._view(self._axes.permuted(order if is_given else range(self.ndim)[::-1]))

    def swapaxes(self, first: int, second: int) -> Array:
        stand_in(self.shape).swapaxes(first, second)
        order = list(range(self.ndim))
        order[first], order[second] = order[second], order[first]
        return self.transpose(order)

    def reshape(self, *shape: Any) -> Array:
        """As NumPy's method: a view if strides can express the shape, and else a copy."""
        lengths = stand_in((self.size,)).reshape(*shape).shape
        axes = self._axes.reshaped(lengths, self._dtype.itemsize)
        return self._view(axes) if axes else self.copy().reshape(lengths)

    @untraced
    def numpy(self) -> NDArray[Any]:
        """Waits, and gives a row-major copy on the host."""
        copy = np.empty(self.shape, self._dtype)
        self.copy_to(copy)
        return copy

    @untraced
    def copy_from(self, source: Array | ArrayLike, *, stream: Stream | None = None) -> None:
        """Takes the values of an array of the same shape and dtype, on the host or any device.

        Given a stream, the copy goes there, and one from pinned memory is only queued.
        """
        if not isinstance(source, Array):
            source = np.asarray(source)
            source = source.astype(native(source.dtype), copy=False)
        check_alike(self, source)
        if pinned := self._pin_for(stream, source):
            self._begin_write()
            near = self if self._is_contiguous else self._copy(self._settle())
            _core.copy(near, pinned, near._settle())
            if near is not self:
                near._copy_to(self)
        else:
            self._assign(source)

    @untraced
    def copy_to(self, target: NDArray[Any], *, stream: Stream | None = None) -> None:
        """Waits, and gives its values to a NumPy array of the same shape and dtype.

        Given a stream, the copy goes there, and one to pinned memory is only queued.
        """
        if not isinstance(target, np.ndarray):
            raise TypeError("copy_to takes a NumPy array; an Array has copy_from")
        check_alike(target, self)
        if not target.flags.writeable:
            raise ValueError("the target is read-only")
        pinned = self._pin_for(stream, target)
        if pinned or (target.flags.c_contiguous and target.dtype.isnative):
            packed = self._packed()
            _core.copy(pinned or host_view(target), packed, packed._settle())
        else:
            target[...] = self.numpy()

    def _pin_for(self, stream: Stream | None, other: Array | NDArray[Any]) -> _core.View | None:
        """Moves to the stream, and gives the other array if a copy need only be queued."""
        if stream is None:
            return None
        if stream._context is not self._context:
            raise ValueError("the stream belongs to another device")
        if not self._context.capturing_stream():
            _core.order(self._buffer, stream._handle)
        is_native = isinstance(other, np.ndarray) and other.dtype.isnative
        return _pinned.view(self._context, np.asarray(other)) if is_native else None

    def _assign(self, source: Array | NDArray[Any]) -> None:
        """From the same dtype, in a shape that broadcasts."""
        if source.shape not in (self.shape, ()):
            Axes(source.shape, source.strides).broadcast(self.shape)
        self._begin_write()
        if isinstance(source, Array) and source._context is self._context:
            source._copy_to(self)
        elif isinstance(source, np.ndarray) and source.size == 1 and self._is_contiguous:
            self._fill(source.tobytes())
        else:
            self._fetch(source)

    def _fill(self, pattern: bytes) -> None:
        count = self.nbytes // len(pattern)
        _core.fill(self._buffer, self._axes.offset, pattern, count, self._settle())

    def _fetch(self, source: Array | NDArray[Any]) -> None:
        """Only contiguous memory can reach the device, where it is then spread out."""
        is_direct = self._is_contiguous and source.shape == self.shape
        near = (
            self
            if is_direct
            else allocate(self._context, self._settle(), source.shape, self._dtype)
        )
        if isinstance(source, Array):
            source._packed()._copy_to(near)
        else:
            _core.copy(near, host_view(np.asarray(source, order="C")), near._settle())
        if not is_direct:
            near._copy_to(self)

    def _copy_to(self, target: Array) -> None:
        """For another device, both must be contiguous and of one shape."""
        stream = self._settle()
        if target._context is not self._context:
            _core.wait_stream(stream)
        if self._is_contiguous and target._is_contiguous and self.shape == target.shape:
            _core.copy(target, self, target._settle())
        else:
            items = [target._opaque(target._axes), self._opaque(self._axes.broadcast(target.shape))]
            entry = copier(self._dtype.itemsize)._prepare(self._context.handle, items)
            _core.run(entry, target._settle(), items, [], False)
        self._settle()

    def _opaque(self, axes: Axes) -> _core.View:
        return _core.View(self._buffer, *Layout(STRUCT, self._dtype.itemsize).describe(*axes), 0)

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
        self._assign(np.ndarray((), self._dtype, pattern))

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

    def _describe(self) -> str:
        state = "closed" if self._source is None else f"on {self._context.info.id}"
        return f"<ambi.Array of {self._dtype}, shape {self.shape}, {state}>"

    def _has_values(self) -> bool:
        """During a capture they cannot be waited for."""
        return self._source is not None and not self._context.capturing_stream()

    @untraced
    def __repr__(self) -> str:
        return _printing.represent(self) if self._has_values() else self._describe()

    @untraced
    def __str__(self) -> str:
        return _printing.values_of(self) if self._has_values() else self._describe()

    def __reduce__(self) -> Any:
        """It is loaded onto the shared device of the same id."""
        return type(self.device).array, (self.device, self.numpy())

    def __dlpack_device__(self) -> tuple[DeviceType, int]:
        return _export.place_of(self._context)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        # The borrower holds only this object, which may be closed meanwhile.
        self._lent, interface = _export.cuda_interface(self)
        return interface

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
