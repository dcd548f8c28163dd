"""Pinned host memory, as NumPy's arrays."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._context import Context
from ._types import DType, layout_of


class Pinned:
    """The base of each array in it."""

    def __init__(self, context: Context, size: int) -> None:
        self.context = context
        self.buffer, self.address = _core.create_pinned(context.stream, size)
        self.__array_interface__ = {
            "version": 3,
            "data": (self.address, False),
            "typestr": "|u1",
            "shape": (size,),
        }


def allocate(context: Context, shape: tuple[int, ...], dtype: DType) -> NDArray[Any]:
    layout_of(dtype.base)
    size = math.prod(shape) * dtype.itemsize
    memory = np.asarray(Pinned(context, max(size, 1)))
    return np.ndarray(shape, dtype, memory[:size])


def view(context: Context, array: NDArray[Any]) -> _core.View | None:
    """None unless it is row-major, and in this device's pinned memory."""
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if not isinstance(owner, Pinned) or owner.context is not context:
        return None
    if not array.flags.c_contiguous or not array.size:
        return None
    place = (array.shape, array.strides, array.ctypes.data - owner.address)
    return _core.View(owner.buffer, *layout_of(array.dtype).describe(*place), 0)
