"""What Python asks of an array's values. A copy on the host answers, as NumPy would."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from ._core import exactly
from ._types import need_numbers


class Values(NDArrayOperatorsMixin):
    __slots__ = ()

    def numpy(self) -> NDArray[Any]:
        raise NotImplementedError

    def _numbers(self) -> NDArray[Any]:
        copy = self.numpy()
        need_numbers(copy.dtype)
        return copy

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an Array reaches the host only by a copy")
        return exactly(np.asarray, self.numpy(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, /, *inputs: Any, **named: Any) -> Any:
        """Every operator comes here."""
        written = inputs[:1] if method == "at" else named.get("out", ())
        if any(isinstance(array, Values) for array in written):
            raise TypeError("NumPy cannot write to an ambi.Array: use a kernel, or assign to it")
        named = {name: on_host(value) for name, value in named.items()}
        return getattr(ufunc, method)(*map(on_host, inputs), **named)

    def __contains__(self, value: object) -> bool:
        return bool(np.any(self == value))

    def __bool__(self) -> bool:
        return bool(self._numbers())

    def __int__(self) -> int:
        return int(self._numbers())

    def __index__(self) -> int:
        return operator.index(self._numbers())

    def __float__(self) -> float:
        return exactly(float, self._numbers())

    def __complex__(self) -> complex:
        return exactly(complex, self._numbers())

    def __format__(self, specification: str) -> str:
        return format(self._numbers(), specification) if specification else str(self)

    def item(self) -> Any:
        """Waits, and gives the only element as one of Python's values."""
        return exactly(self._numbers().item)

    def tolist(self) -> Any:
        """Waits, and gives the elements as nested lists."""
        return exactly(self._numbers().tolist)


def on_host(value: Any) -> Any:
    return value._numbers() if isinstance(value, Values) else value
