"""Variances against exact ones, and sums and means of vectors against those of their lanes."""

import statistics

import numpy as np
import pytest
from library import assert_same_bits, assert_same_values, on_devices, open_library, random_data
from references import total

from libambi import AmbiError


def hard_data(dtype, n):
    """Far from zero; with outliers where the sample is taken; constant; and near overflow."""
    x, limits = random_data(dtype, n), np.finfo(dtype)
    spiked = x.copy()
    spiked[(2 * np.arange(32) + 1) * n // 64] = 1000
    yield from (x, x + 1 / (16 * limits.eps), spiked, np.full(n, 0.1, dtype))
    yield from (x * np.sqrt(limits.max) / 2, np.full(n, limits.max), x[:1], x[:2])


@on_devices("f4", "f8", "f2", slow_to_build=True)
def test_variance(std, dtype):
    for x in hard_data(dtype, 1001 if std.is_sim else 20_011):
        actual = std.make("variance", x, dtype=dtype)
        np.testing.assert_allclose(
            actual, statistics.pvariance(x.tolist()), 4 * np.finfo(dtype).eps
        )
        assert_same_bits(actual, open_library("sim").make("variance", x, dtype=dtype))


def test_other_variances():
    std, x = open_library("sim"), np.array([[1, 2], [4, 9]], "i4")
    assert std.make("variance", x + 2**30, dtype="f8") == 9.5
    assert std.make("variance[DDOF = 1]", x, dtype="f8") == 38 / 3
    assert std.make("variance[R = f32]", np.array([-1000, 1000], "f2"), dtype="f4") == 1e6
    assert std.make("variance", np.array([3e38, -3e38, -3e38], "f4"), dtype="f4") == np.inf
    for odd in (np.nan, np.inf):
        for place in (0, 1):
            x = np.ones(64, "f4")
            x[place] = odd
            assert np.isnan(std.make("variance", x, dtype="f4"))
    for entry, n in (("variance", 0), ("variance[DDOF = 1]", 1)):
        with pytest.raises(AmbiError, match="n > "):
            std.make(entry, np.ones(n, "f4"), dtype="f4")


@on_devices(("f4", 2), ("f2", 3), ("f8", 4), slow_to_build=True)
def test_sums_of_vectors(std, case):
    dtype, lanes = case
    name = f"f{8 * np.dtype(dtype).itemsize}x{lanes}"
    for n in (0, 1, 33, 5001 if std.is_sim else 300_007):
        x = random_data(dtype, (n, lanes))
        assert_same_bits(std.make(f"sum[{name}]", x, dtype=dtype, shape=lanes), total(x.T))


def test_each_lane_is_as_if_alone():
    std, most = open_library("sim"), np.finfo("f4").max
    x = np.array([[most, 1e-45, np.nan], [most, 3e-45, 1], [-most, 0, 1]], "f4")
    for entry in ("sum", "mean"):
        alone = np.array([std.make(entry, lane.copy(), dtype="f4") for lane in x.T])
        assert_same_values(std.make(f"{entry}[f32x3]", x, dtype="f4", shape=3), alone)
    for shape in ((2, 3, 70, 2), (2, 0, 2)):
        rows = random_data("f4", shape)
        totals = std.make("sum_rows[f32x2, f32x2]", rows, dtype="f4", shape=(*shape[:-2], 2))
        assert_same_bits(totals, total(rows.swapaxes(-1, -2)))


@pytest.mark.parametrize("dtype, name", [("u1", "u8x3"), ("i4", "i32x3")])
def test_vectors_of_integers(dtype, name):
    std, x = open_library("sim"), random_data(dtype, (10, 70, 3))
    totals = std.make(f"sum[{name}, i64x3]", x, dtype="i8", shape=3)
    assert_same_bits(totals, x.sum((0, 1), dtype="i8"))
    assert_same_bits(std.make(f"mean[{name}]", x, dtype="f8", shape=3), x.mean((0, 1)))
    with pytest.raises(AmbiError, match="overflow"):
        std.make(f"sum[{name}]", x >> 1 & np.iinfo(dtype).max, dtype=dtype, shape=3)
