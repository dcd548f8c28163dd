"""Ambi's types as NumPy's and DLPack's."""

from __future__ import annotations

import functools
import importlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import RefusedError

DType = np.dtype[Any]

STRUCT = 16
READ_ONLY, FRESH = 1, 2


class Scalar(NamedTuple):
    name: str
    numpy_name: str
    dlpack_code: tuple[int, int]


# By ambi_kind.
SCALARS = {
    1: Scalar("bool", "bool", (6, 8)),
    **{2 + i: Scalar(f"i{8 << i}", f"int{8 << i}", (0, 8 << i)) for i in range(4)},
    **{6 + i: Scalar(f"u{8 << i}", f"uint{8 << i}", (1, 8 << i)) for i in range(4)},
    10: Scalar("f16", "float16", (2, 16)),
    11: Scalar("bf16", "bfloat16", (4, 16)),
    12: Scalar("f32", "float32", (2, 32)),
    13: Scalar("f64", "float64", (2, 64)),
    17: Scalar("f8e4m3", "float8_e4m3fn", (10, 8)),
    18: Scalar("f8e5m2", "float8_e5m2", (12, 8)),
}
KINDS = {scalar.numpy_name: kind for kind, scalar in SCALARS.items()}
COMPLEX_LANES = {"complex64": "float32", "complex128": "float64"}
DLPACK_CODES = {name: code for _, name, code in SCALARS.values()} | {
    "complex64": (5, 64),
    "complex128": (5, 128),
}
DLPACK_NAMES = {(*code, 1): name for name, code in DLPACK_CODES.items()}

# NumPy lacks these types. Without the ml_dtypes package, a record stands for the bits of each.
BITS = {
    name: np.dtype([(name, bits)])
    for name, bits in (("bfloat16", "u2"), ("float8_e4m3fn", "u1"), ("float8_e5m2", "u1"))
}
BITS_NAMES = {dtype: name for name, dtype in BITS.items()}


@functools.cache
def named(name: str) -> DType:
    if name not in BITS:
        return np.dtype(name)
    try:
        found: DType = np.dtype(getattr(importlib.import_module("ml_dtypes"), name))
    except ImportError:
        return BITS[name]
    return found


@functools.cache
def name_of(dtype: DType) -> str:
    return BITS_NAMES.get(dtype) or dtype.name


def of_kind(kind: int) -> DType:
    return named(SCALARS[kind].numpy_name)


def need_numbers(dtype: DType) -> None:
    if dtype in BITS_NAMES:
        raise TypeError(f"{name_of(dtype)} numbers need the ml_dtypes package")


def native(dtype: DType) -> DType:
    return dtype if dtype.base.isnative else dtype.newbyteorder("=")


def as_dtype(given: Any) -> DType:
    """From whatever NumPy takes for a dtype, or one of PyTorch's."""
    if type(given).__module__ == "torch":
        given = str(given).removeprefix("torch.")
    return native(named(given) if isinstance(given, str) else np.dtype(given))


class Layout(NamedTuple):
    """How an array of some dtype is described to Ambi."""

    kind: int
    size: int
    lanes: tuple[int, ...] = ()

    @property
    def is_plain(self) -> bool:
        return self.kind != STRUCT and not self.lanes

    def describe(
        self, shape: tuple[int, ...], strides: tuple[int, ...], offset: int = 0
    ) -> tuple[int, int, bool, tuple[int, ...], tuple[int, ...], int]:
        """As `_core.View` takes an array."""
        if self.lanes:
            shape, strides = shape + self.lanes, (*strides, self.size)
        return self.kind, self.size, self.is_plain, shape, strides, offset


@functools.cache
def layout_of(dtype: DType) -> Layout:
    name = name_of(dtype)
    if dtype.isnative and not dtype.hasobject:
        if name in KINDS:
            return Layout(KINDS[name], dtype.itemsize)
        if name in COMPLEX_LANES:
            return Layout(KINDS[COMPLEX_LANES[name]], dtype.itemsize // 2, (2,))
        if dtype.names:
            return Layout(STRUCT, dtype.itemsize)
    raise RefusedError(f"Ambi has no type for elements of dtype {dtype}")


def host_view(array: NDArray[Any], flags: int = 0) -> _core.View:
    return _core.View(array, *layout_of(array.dtype).describe(array.shape, array.strides), flags)


def holds_floats(dtype: DType) -> bool:
    if dtype.base.names and dtype.base not in BITS_NAMES:
        return any(holds_floats(dtype.base[name]) for name in dtype.base.names)
    return dtype.base.kind not in "biu"


def from_description(description: Any) -> DType:
    """The dtype of one of the types that `_core.parameter` describes."""
    if isinstance(description, int):
        return of_kind(description)
    kind, size, parts = description
    if kind != STRUCT:
        part = from_description(parts[1])
        return np.dtype((part.base, (parts[0], *part.shape)))
    names, offsets, types = zip(*parts)
    formats = [from_description(field) for field in types]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})


def as_complex(element: DType) -> DType | None:
    """The complex dtype with the layout of a two-lane vector of floats."""
    if element.shape == (2,) and element.base in (np.float32, np.float64):
        return np.dtype(f"c{element.itemsize}")
    return None


def spell(argument: object) -> str:
    """A compile-time argument as Ambi's source has it."""
    if isinstance(argument, (bool, np.bool_)):
        return "true" if argument else "false"
    if isinstance(argument, (str, int, np.integer)):
        return str(argument)
    try:
        kind, _, lanes = layout_of(as_dtype(argument))
    except TypeError:
        raise TypeError(
            "a compile-time argument is a dtype, an int, a bool, or Ambi's own words in a string "
            f'such as "max", and not {argument!r}'
        ) from None
    if kind == STRUCT:
        raise RefusedError("a struct is a compile-time argument by its name, as a string")
    return SCALARS[kind].name + ("x2" if lanes else "")
