"""references.c on NumPy arrays. Each function widens its data, and narrows the result."""

import ctypes as c
import functools

import numpy as np

from harness import BUILD

NUMBER = np.longdouble


@functools.cache
def library():
    return c.CDLL(str(BUILD / "tests/std/references.so"))


def call(name, *values):
    function = getattr(library(), name)
    function.restype = c.c_size_t
    return function(*(c.c_size_t(v) if isinstance(v, int) else v.ctypes for v in values))


def widened(x, dtype):
    return np.array(x, dtype, order="C")


def narrowed(x, dtype):
    with np.errstate(over="ignore"):
        return x.astype(dtype)


def total(x):
    """Along the last axis; floats pairwise, and f16 in f32."""
    rows, n = int(np.prod(x.shape[:-1])), x.shape[-1]
    totals = np.zeros(x.shape[:-1], "f8" if x.dtype.kind == "f" else "u8")
    if x.dtype.kind == "f":
        call("sum_float_rows", widened(x, "f8"), rows, n, max(x.itemsize, 4), totals)
    else:
        call("sum_integer_rows", widened(x, "u8"), rows, n, totals)
    return narrowed(totals, x.dtype)


def running_total(x):
    y = widened(x, "f8" if x.dtype.kind == "f" else "u8")
    if x.dtype.kind == "f":
        call("scan_floats", y, len(y), x.itemsize)
    else:
        call("scan_integers", y, len(y))
    return narrowed(y, x.dtype)


def composed(maps):
    """Each prefix composed, the first map applied last."""
    prefixes = maps.copy()
    call("scan_maps", prefixes, len(maps))
    return prefixes


def stable_order(keys):
    order = np.zeros(len(keys), "i8")
    call("stable_order", widened(keys, NUMBER), len(keys), order)
    return order


def first_least(x):
    return call("first_least", widened(x, NUMBER), len(x))


def found(name, x):
    indexes = np.zeros(len(x), "i8")
    return indexes[: call(name, x, len(x), indexes)]


def odd_places(x):
    return found("find_odd", widened(x, "u8"))


def new_places(x):
    return found("find_new", widened(x, NUMBER))


def histogram(x, lo, hi, bins):
    counts = np.zeros(bins, "i8")
    if x.dtype.kind == "f":
        bounds = widened(np.array([lo, hi], x.dtype), "f8")
        call("count_floats", widened(x, "f8"), len(x), bounds, bins, max(x.itemsize, 4), counts)
    else:
        bounds = widened(np.array([lo, hi], "i8"), NUMBER)
        call("count_integers", widened(x, NUMBER), len(x), bounds, bins, counts)
    return counts


def transposed(a):
    t = np.zeros(a.shape[::-1], a.dtype)
    call("transpose", a, *a.shape, a.itemsize, t)
    return t


def sparse_product(starts, columns, values, x):
    y = np.zeros(len(starts) - 1)
    terms = widened(columns, "u8"), widened(values, "f8"), widened(x, "f8")
    call("sparse_product", widened(starts, "u8"), len(y), *terms, y)
    return y


def softmax(x):
    y = widened(x, NUMBER)
    call("softmax", y, *x.shape)
    return narrowed(y, "f8")


def philox_stream(seed, dtype, n):
    words = np.zeros(4 * n, "u4")
    call("philox_stream", seed, n, words)
    return words.view(dtype)[:n]
