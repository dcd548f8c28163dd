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

# In the order of ambi_kind, from 1: Ambi's name, NumPy's, and DLPack's code and bits.
SCALARS = (
    ("bool", "bool", (6, 8)),
    *((f"i{bits}", f"int{bits}", (0, bits)) for bits in (8, 16, 32, 64)),
    *((f"u{bits}", f"uint{bits}", (1, bits)) for bits in (8, 16, 32, 64)),
    ("f16", "float16", (2, 16)),
    ("bf16", "bfloat16", (4, 16)),
    ("f32", "float32", (2, 32)),
    ("f64", "float64", (2, 64)),
)
KINDS = {name: kind for kind, (_, name, _) in enumerate(SCALARS, 1)}
COMPLEX_LANES = {"complex64": "float32", "complex128": "float64"}
DLPACK_CODES = {name: code for _, name, code in SCALARS} | {
    "complex64": (5, 64),
    "complex128": (5, 128),
}
DLPACK_NAMES = {(*code, 1): name for name, code in DLPACK_CODES.items()}

# NumPy has no bfloat16. Without the ml_dtypes package, this stands for its bits.
BFLOAT16_BITS = np.dtype([("bfloat16", np.uint16)])


@functools.cache
def named(name: str) -> DType:
    if name != "bfloat16":
        return np.dtype(name)
    try:
        found: DType = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
    except ImportError:
        return BFLOAT16_BITS
    return found


@functools.cache
def name_of(dtype: DType) -> str:
    return "bfloat16" if dtype == BFLOAT16_BITS else dtype.name


def as_dtype(given: Any) -> DType:
    return named(given) if isinstance(given, str) else np.dtype(given)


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
    if dtype.base.names and dtype.base != BFLOAT16_BITS:
        return any(holds_floats(dtype.base[name]) for name in dtype.base.names)
    return dtype.base.kind not in "biu"


def from_description(description: Any) -> DType:
    """The dtype of one of the types that `_core.parameter` describes."""
    if isinstance(description, int):
        return named(SCALARS[description - 1][1])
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
    kind, _, lanes = layout_of(as_dtype(argument))
    if kind == STRUCT:
        raise RefusedError("a struct is a compile-time argument by its name, as a string")
    return SCALARS[kind - 1][0] + ("x2" if lanes else "")
