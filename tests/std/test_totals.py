"""Sums and means at the ends of their types' ranges, against Python's exact numbers."""

from fractions import Fraction

import numpy as np
import pytest
from library import on_devices, open_library, random_data, widening

from libambi import AmbiError

NARROW = ["u1", "i1", "u2", "i2", "u4", "i4"]
OVERFLOW = r"overflow.*std\.sum\[R = i64\]"


def forms(std, x, y, dtype):
    """Each way to take the inner product, as a function."""
    starts, columns = np.array([0, 0, len(x)]), np.arange(len(x))
    rows = np.stack([0 * x, x])
    yield lambda: std.make(widening("inner", dtype), x, y, dtype=dtype)
    yield lambda: std.make("matvec", rows, y, dtype=dtype, shape=2)[1]
    yield lambda: std.make("spmv", starts, columns, x, y, dtype=dtype, shape=2)[1]
    if (y == 1).all():
        yield lambda: std.make(widening("sum", dtype), x, dtype=dtype)
        yield lambda: std.make("sum_into", x, dtype=dtype)
        yield lambda: std.make("sum_rows", rows, dtype=dtype, shape=2)[1]


def check(std, x, y, dtype):
    exact, limits = sum(a * b for a, b in zip(x.tolist(), y.tolist())), np.iinfo(dtype)
    for form in forms(std, x, y, dtype):
        if limits.min <= exact <= limits.max:
            assert int(form()) == exact
        else:
            with pytest.raises(AmbiError, match=OVERFLOW):
                form()


@pytest.mark.parametrize("dtype", NARROW)
def test_a_total_is_right_or_a_fault(dtype):
    std, limits = open_library("sim"), np.iinfo(dtype)
    least, most = limits.min, limits.max
    for values in (
        [most, 0],
        [most, 1],
        [least, least],
        [most, most, least, least, 2],
        [most] * 40,
    ):
        x = np.array(values, dtype)
        for result in (dtype, "i8", "u8"):
            check(std, x, np.ones_like(x), result)
            check(std, x, x, result)


@on_devices(None, slow_to_build=True)
def test_only_the_total_must_fit(std, _):
    half = random_data("i4", 2100 if std.is_sim else 300_007) | 1
    x = np.concatenate([abs(half), -abs(half), [-5]]).astype("i4")
    check(std, x, np.ones_like(x), "i4")
    check(std, x, abs(x), "i4")
    check(std, abs(x), np.ones_like(x), "i4")


def test_products_that_wrap_64_bits_to_zero():
    x = np.full(4, -(2**31), "i4")
    check(open_library("sim"), x, x, "i4")


def test_what_still_wraps():
    std, x = open_library("sim"), np.full(3, 100, "u1")
    assert std.make("reduce[add]", x, 0, dtype="u1") == 44
    assert std.make("inclusive_scan[add]", x, dtype="u1", shape=3).tolist() == [100, 200, 44]
    assert std.make("sum", np.full(3, 2**63, "u8"), dtype="u8") == 2**63


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_only_the_total_of_floats_must_fit(dtype):
    std, most = open_library("sim"), np.finfo(dtype).max
    x = np.array([most, most, -most, -most, -most], dtype)
    assert std.make("sum", x, dtype=dtype) == -most
    assert std.make("sum", x[:2], dtype=dtype) == np.inf
    assert std.make("inner", x, np.array([most] * 4 + [0.5], dtype), dtype=dtype) == -most / 2


def test_wider_floats():
    std = open_library("sim")
    assert std.make("sum[R = f32]", np.full(3, 60_000, "f2"), dtype="f4") == 180_000
    assert std.make("sum[f32, f64]", np.array([2.0**127, 2.0**127], "f4"), dtype="f8") == 2.0**128


@pytest.mark.parametrize("dtype, result", [("f4", "i8"), ("u1", "f8"), ("i8", "i4")])
def test_a_total_of_another_kind_does_not_compile(dtype, result):
    with pytest.raises(AmbiError, match="a total of floats is a float"):
        open_library("sim").make("sum_into", np.ones(2, dtype), dtype=result)


@on_devices("i8", "u8", "i4", "u1", slow_to_build=True)
def test_a_mean_of_integers_is_the_nearest(std, dtype):
    limits = np.iinfo(dtype)
    ends = [[limits.max] * 3, [limits.min] * 3, [limits.max, limits.min, 2], [0], [0, 0, 1]]
    ties = [[2**53 + 1] * 3, [2**53 + 1] * 5000 + [2**53 + 2]] * (limits.bits == 64)
    drawn = [random_data(dtype, n) for n in (1, 7, 1000)]
    for x in [np.array(values, dtype) for values in ends + ties] + drawn:
        assert std.make("mean", x, dtype="f8") == float(Fraction(sum(x.tolist()), len(x)))


@on_devices("f4", "f8", "f2", slow_to_build=True)
def test_a_mean_of_floats_outlasts_its_sum(std, dtype):
    limits = np.finfo(dtype)
    most, least = float(limits.max), float(limits.smallest_subnormal)
    for values, expected in [
        *(([most] * n, most) for n in (2, 3, 7, 1001)),
        ([most, most, -most, -most, 5], 1),
        ([-most, -most, 0, 0], -most / 2),
        ([least] * 5, least),
        ([-most, -most, np.inf], np.inf),
        ([most, most, np.nan], np.nan),
    ]:
        mean = std.make("mean", np.array(values, dtype), dtype=dtype)
        np.testing.assert_allclose(mean, expected, 2 * float(limits.eps))
