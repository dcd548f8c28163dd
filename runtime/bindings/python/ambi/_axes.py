"""Where an array's elements lie, and NumPy's rules for the views of it."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import numpy as np


class Axes(NamedTuple):
    """Strides are in bytes, as is the offset of the element whose indexes are all 0."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0

    @classmethod
    def row_major(cls, shape: tuple[int, ...], size: int, offset: int = 0) -> Axes:
        strides: tuple[int, ...] = ()
        for length in reversed(shape):
            strides, size = (size, *strides), size * length
        return cls(shape, strides, offset)

    def reach(self, size: int) -> tuple[int, int]:
        """The offset of the lowest element, and the bytes from there to the end of the highest."""
        if 0 in self.shape:
            return self.offset, 0
        spans = [stride * (length - 1) for length, stride in zip(self.shape, self.strides)]
        return self.offset + sum(min(span, 0) for span in spans), sum(map(abs, spans)) + size

    def indexed(self, index: Any) -> Axes:
        shape, strides, offset = [], [], self.offset
        axes = zip(self.shape, self.strides)
        for part in spell_out(index, len(self.shape)):
            length, stride = (1, 0) if part is None else next(axes)
            if part is None or isinstance(part, slice):
                taken = range(length)[part or slice(None)]
                shape.append(len(taken))
                strides.append(stride * taken.step if len(taken) > 1 else stride)
                offset += stride * taken.start
            else:
                offset += stride * position(part, length)
        # An empty slice may start outside the memory.
        return Axes(tuple(shape), tuple(strides), self.offset if 0 in shape else offset)

    def permuted(self, order: Any) -> Axes:
        shape = stand_in(self.shape).transpose(order).shape
        return Axes(shape, tuple(self.strides[axis] for axis in order), self.offset)

    def reshaped(self, shape: tuple[int, ...], size: int) -> Axes | None:
        """None if no strides give the same elements in the same order."""
        if 0 in shape:
            return Axes.row_major(shape, size, self.offset)
        runs, strides, left, stride = self.runs(), [], 1, size
        for length in reversed(shape):
            if left == 1 and length > 1:
                left, stride = runs.pop()
            if left % length:
                return None
            strides.append(stride)
            left, stride = left // length, stride * length
        return Axes(shape, tuple(reversed(strides)), self.offset)

    def runs(self) -> list[tuple[int, int]]:
        """The length and stride of each axis, once neighbours that act as one are merged."""
        runs: list[tuple[int, int]] = []
        for length, stride in zip(self.shape, self.strides):
            if length > 1:
                merges = runs and runs[-1][1] == length * stride
                runs.append((length * runs.pop()[0] if merges else length, stride))
        return runs

    def broadcast(self, shape: tuple[int, ...]) -> Axes:
        """As for an assignment, which also drops first axes of length 1."""
        given = dict(enumerate(zip(self.shape, self.strides), len(shape) - len(self.shape)))
        moving = {axis: pair for axis, pair in given.items() if pair[0] != 1}
        if any(axis < 0 or length != shape[axis] for axis, (length, _) in moving.items()):
            raise ValueError(f"cannot broadcast the shape {self.shape} to {shape}")
        strides = [moving[axis][1] if axis in moving else 0 for axis in range(len(shape))]
        return Axes(shape, tuple(strides), self.offset)


def stand_in(shape: tuple[int, ...]) -> Any:
    """An array that takes no memory, on which NumPy checks arguments in its own words."""
    return np.broadcast_to(False, shape)


def spell_out(index: Any, rank: int) -> list[Any]:
    """With whole slices in place of the `...`, which is implied at the end."""
    parts = list(index) if isinstance(index, tuple) else [index]
    dots = [at for at, part in enumerate(parts) if part is ...]
    used = sum(part is not None for part in parts) - len(dots)
    if len(dots) > 1:
        raise IndexError("an index may have only one `...`")
    if used > rank:
        raise IndexError(f"{used} indexes are too many for an array of rank {rank}")
    at = dots[0] if dots else len(parts)
    parts[at : at + 1] = [slice(None)] * (rank - used)
    return parts


def position(index: Any, length: int) -> int:
    if isinstance(index, (bool, np.bool_, list, tuple)) or getattr(index, "shape", None):
        raise TypeError("an Array's index is an integer, a slice, None or ..., not a mask or array")
    at = operator.index(index)
    if not -length <= at < length:
        raise IndexError(f"index {at} is out of range for the length {length}")
    return at % length
