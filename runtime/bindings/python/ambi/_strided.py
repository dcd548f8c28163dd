"""Host arrays that are not contiguous. Ambi gets copies, which would hide overlaps from it."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

# The exact answer can take exponential time, though never for ordinary slices.
MOST_OVERLAP_WORK = 100_000


def place_of(array: NDArray[Any]) -> tuple[Any, ...]:
    """Equal for two arrays that are the very same view."""
    return array.ctypes.data, array.shape, array.strides, array.dtype


def may_overlap(first: NDArray[Any], second: NDArray[Any]) -> bool:
    try:
        return np.shares_memory(first, second, MOST_OVERLAP_WORK)  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True


def may_overlap_itself(array: NDArray[Any]) -> bool:
    """No slice or transpose does: each of its axes steps over all that the finer ones span."""
    span = array.itemsize
    for stride, length in sorted(zip(map(abs, array.strides), array.shape)):
        if length > 1 and stride < span:
            return True
        span += stride * (length - 1)
    return False
