"""Arrays that are not in the machine's byte order, which a call takes through copies."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._types import native


class NativeCopies:
    def __init__(self, values: list[Any]) -> None:
        self.given = {at: value for at, value in enumerate(values) if isinstance(value, np.ndarray)}
        self.copies: dict[int, NDArray[Any]] = {}
        self.written: list[int] = []

    def take(self, index: int, is_written: Callable[[int], bool]) -> NDArray[Any]:
        """A copy would hide an overlap from Ambi, so the very same view has only one."""
        array, copy = self.given[index], None
        for at, other in self.given.items():
            if describe(other) == describe(array):
                copy = self.copies.get(at, copy)
            elif (is_written(index) or is_written(at)) and np.shares_memory(array, other):
                raise BufferError("it overlaps another argument, and one of them may be written")
        self.copies[index] = copy = array.astype(native(array.dtype)) if copy is None else copy
        if is_written(index):
            self.written.append(index)
        view = copy.view()
        view.flags.writeable = array.flags.writeable
        return view

    def give_back(self) -> None:
        for index in self.written:
            self.given[index][...] = self.copies[index]


def describe(array: NDArray[Any]) -> object:
    return array.ctypes.data, array.shape, array.strides, array.dtype
