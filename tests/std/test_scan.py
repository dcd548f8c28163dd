"""Scans against references.c."""

import numpy as np
import pytest
from library import (
    AFFINE,
    NO_CHANGE,
    assert_same_bits,
    assert_same_values,
    on_devices,
    open_library,
    random_data,
    random_maps,
    varied_data,
)
from references import composed, running_total

from libambi import AmbiError


@on_devices("u4", "i1", "i8")
def test_exclusive_scan(std, dtype):
    for n in std.lengths(12_345) + [2_200_000] * (not std.is_sim):
        x = random_data(dtype, n)
        y = np.ones_like(x)
        std.call("exclusive_scan[add]", x, y, 0)
        assert_same_bits(y, running_total(x) - x)


@on_devices("f4", "f8", "f2")
def test_floats_have_the_same_bits_everywhere(std, dtype):
    for x in varied_data(std, dtype, 12_345):
        expected = running_total(x)
        std.call("try_scan_in_place", x)
        assert_same_values(x, expected)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_that_order_is_as_accurate_as_a_pairwise_sum(dtype):
    x = abs(random_data(dtype, 300_007)) / 16
    exact = np.cumsum(x, dtype=np.longdouble)
    assert (abs(running_total(x) - exact) <= np.log2(len(x)) * np.finfo(dtype).eps * exact).all()


@pytest.mark.parametrize("name", ["sim:order=5", "sim:sync=off"])
def test_more_than_a_block_of_tiles(name):
    x = random_data("i8", 33 * 4096 + 1)
    y = open_library(name).make("inclusive_scan[add]", x, dtype="i8", shape=len(x))
    assert_same_bits(y, running_total(x))


@on_devices(None, slow_to_build=True)
def test_scans_keep_the_order(std, _):
    for n in std.lengths(2100):
        maps, inclusive, exclusive = random_maps(n), np.zeros(n, AFFINE), np.zeros(n, AFFINE)
        std.call("try_scans", maps, inclusive, exclusive)
        assert (inclusive == composed(maps)).all()
        assert (exclusive == np.append(NO_CHANGE, inclusive)[:-1]).all()
    if std.is_sim or std.is_gpu:
        x = random_data("u4", std.lengths(9000)[-1])
        assert (std.make("try_scan_first", x, dtype="u4", shape=len(x)) == x[0]).all()


@on_devices(None, slow_to_build=True)
def test_a_fault_in_the_operator_ends_the_scan(std, _):
    x = np.ones(std.lengths(9000)[-1], "i4")
    x[1] = -1
    with pytest.raises(AmbiError, match="marked"):
        std.call("try_scan_marked", x)
