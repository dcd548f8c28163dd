"""An Array's values as text, by NumPy's rules and options."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._axes import Axes
from ._literals import MAX_AXES
from ._types import BITS_NAMES

if TYPE_CHECKING:
    from ._array import Array

START = "ambi.Array("


def corners(array: Array, kept: int) -> NDArray[Any]:
    """Fetches only the `kept` elements at each end of each axis, which becomes an axis of two."""
    axes: list[tuple[int, int]] = []
    for length, stride in zip(array.shape, array.strides):
        is_long = length > 2 * kept
        axes += [(2, (length - kept) * stride), (kept, stride)] if is_long else [(length, stride)]
    if len(axes) >= MAX_AXES:
        return array.numpy()
    shape, strides = zip(*axes)
    ends = array._view(Axes(shape, strides, array._axes.offset)).numpy()
    return ends.reshape([min(length, 2 * kept) for length in array.shape])


def is_summarized(array: Array) -> bool:
    return bool(array.ndim and array.size > np.get_printoptions()["threshold"])


def values_of(array: Array, show: Callable[[NDArray[Any]], str] = str) -> str:
    # NumPy leaves out the middle of an axis only if there is one.
    is_cut = is_summarized(array)
    values = corners(array, np.get_printoptions()["edgeitems"] + 1) if is_cut else array.numpy()
    with np.printoptions(threshold=0 if is_cut else None):
        return _core.exactly(show, values)


def represent(array: Array) -> str:
    shape = f", shape={array.shape}" if is_summarized(array) or not array.size else ""
    values = values_of(array, functools.partial(np.array2string, separator=", ", prefix=START))
    named = BITS_NAMES.get(array.dtype, array.dtype)
    return f"{START}{values}{shape}, dtype={named}, device={array.device.id!r})"
