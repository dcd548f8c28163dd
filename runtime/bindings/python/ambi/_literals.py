"""Python's numbers, lists, tuples and dictionaries, converted by value to a parameter's type."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._types import BITS_NAMES, STRUCT, DType, layout_of, name_of

MAX_AXES = 12


def pack(value: Any, element: DType, rank: int) -> NDArray[Any]:
    """An array of `rank` dimensions. Raises ValueError where NumPy would truncate or wrap."""
    shape, first = [], value
    for _ in range(rank):
        shape.append(len(sequence(first)))
        first = first[0] if shape[-1] else ()
    packed = np.zeros(shape, element)
    is_complex = rank > 0 and element.shape == (2,) and holds_complex(value, rank)
    store(packed, as_complex(value, rank) if is_complex else value, rank)
    return packed


def holds_complex(value: Any, rank: int) -> bool:
    if rank and is_sequence(value):
        return any(holds_complex(part, rank - 1) for part in value)
    return isinstance(value, (complex, np.complexfloating))


def as_complex(value: Any, rank: int) -> Any:
    """Among complex numbers, a real one has no imaginary part. Alone, it fills both lanes."""
    if rank and is_sequence(value):
        return [as_complex(part, rank - 1) for part in value]
    return (value, 0) if not rank and isinstance(value, numbers.Real) else value


def rank_of(value: Any, element: DType, declared: int) -> int:
    """By the first elements, or if it is empty `declared` at least. Here a tuple is a struct."""
    is_struct, whole, depth = layout_of(element.base).kind == STRUCT, value, 0
    while is_sequence(value) and not (is_struct and isinstance(value, tuple)) and depth < MAX_AXES:
        if not len(value):
            return max(depth + 1, declared)
        value, depth = value[0], depth + 1
    has_lanes = bool(element.shape) and not is_sequence(value) and holds_complex(whole, depth)
    return max(depth + has_lanes - len(element.shape), 0)


def is_sequence(value: Any) -> bool:
    return (
        value.ndim > 0 if isinstance(value, np.ndarray) else isinstance(value, (list, tuple, range))
    )


def sequence(value: Any) -> Any:
    if is_sequence(value):
        return value
    raise ValueError(f"holds {value!r} where a sequence must be")


def parts(value: Any, count: int) -> Any:
    if len(sequence(value)) != count:
        raise ValueError(f"holds {len(value)} values where {count} must be")
    return value


def store(place: NDArray[Any], value: Any, rank: int) -> None:
    if place.ndim == 1 and store_numbers(place, value):
        return
    if place.ndim:
        if rank <= 0 and isinstance(value, (complex, np.complexfloating)):
            value = (value.real, value.imag)
        elif rank <= 0 and isinstance(value, numbers.Real):
            value = (value,) * len(place)
        for index, part in enumerate(parts(value, len(place))):
            store(place[index, ...], part, rank - 1)
    elif place.dtype in BITS_NAMES:
        raise ValueError(f"holds {name_of(place.dtype)} numbers, which need the ml_dtypes package")
    elif place.dtype.names:
        for name, part in zip(place.dtype.names, field_values(value, place.dtype.names)):
            store(place[name], part, 0)
    else:
        place[()] = fit(value, place.dtype)


def store_numbers(row: NDArray[Any], value: Any) -> bool:
    """The common case, at NumPy's speed. It leaves every mistake for `store` to name."""
    if (
        row.dtype.kind not in "iuf"
        or row.dtype.isbuiltin != 1
        or not isinstance(value, (list, tuple, range))
    ):
        return False
    is_float = row.dtype.kind == "f"
    if len(value) != len(row) or set(map(type, value)) - {int, float if is_float else int}:
        return False
    try:
        with np.errstate(over="raise"):
            row[:] = np.array(value, float if is_float else row.dtype)
    except (OverflowError, FloatingPointError):
        return False
    return True


def field_values(value: Any, names: tuple[str, ...]) -> Any:
    if hasattr(value, "_asdict"):
        value = value._asdict()
    elif isinstance(value, np.void) and value.dtype.names:
        value = dict(zip(value.dtype.names, value.item()))
    if not isinstance(value, Mapping):
        return parts(value, len(names))
    if set(value) != set(names):
        raise ValueError(f"has the fields {list(value)} where {list(names)} must be")
    return [value[name] for name in names]


def fit(value: Any, scalar: DType) -> Any:
    is_bool = isinstance(value, (bool, np.bool_))
    if is_bool and scalar.kind == "b":
        return value
    if not is_bool and isinstance(value, numbers.Real):
        fitted = fit_integer(value, scalar) if scalar.kind in "biu" else fit_float(value, scalar)
        if fitted is not None:
            return fitted
    raise ValueError(f"holds {value!r}, which does not fit {name_of(scalar)}")


def fit_integer(value: Any, scalar: DType) -> int | None:
    if not isinstance(value, numbers.Integral) and not float(value).is_integer():
        return None
    low, high = (0, 1) if scalar.kind == "b" else (np.iinfo(scalar).min, np.iinfo(scalar).max)
    return int(value) if low <= int(value) <= high else None


def fit_float(value: Any, scalar: DType) -> Any:
    try:
        wide = float(value)
    except OverflowError:
        return None
    with np.errstate(over="ignore"):
        narrow = scalar.type(wide)
    # A type with no infinity makes a NaN of what is too large.
    fits = all(test(narrow) == test(wide) for test in (math.isinf, math.isnan))
    return narrow if fits else None
