"""Segmented reductions and scans against the same work on each segment alone."""

import numpy as np
import pytest
from library import (
    AFFINE,
    NO_CHANGE,
    assert_same_bits,
    on_devices,
    open_library,
    random_data,
    random_maps,
)
from references import composed

from libambi import AmbiError


def layouts(std):
    """Lengths, and starts: for no segments, empty ones, one, and lengths of every size."""
    yield from [(0, [0]), (0, [0, 0]), (5, [3]), (1, [0, 0, 1, 1]), (100, [32, 33, 64, 96])]
    for n in [9001] if std.is_sim else [9001, 300_007] + [5_000_011] * std.is_gpu:
        generator = np.random.default_rng(n)
        ends = np.cumsum(((n / 4) ** generator.uniform(0, 1, 900) ** 4).astype(int) - 1) + 37
        yield from [(n, [0, n]), (n, ends[ends < n - 40])]


def segments(starts):
    return map(slice, starts[:-1], starts[1:])


@on_devices("u4", "i1", "i8", slow_to_build=True)
def test_integers(std, dtype):
    for n, starts in layouts(std):
        x, starts = random_data(dtype, n), np.array(starts, "i4")
        totals = std.make("segmented_reduce[add]", x, starts, 3, dtype=dtype, shape=len(starts) - 1)
        expected = [x[s].sum(dtype=dtype, initial=3) for s in segments(starts)]
        assert_same_bits(totals, np.array(expected, dtype))
        scanned = x.copy()
        for s in segments(starts):
            scanned[s] = np.cumsum(x[s], dtype=dtype)
        std.call("try_segments_in_place", x, starts)
        assert_same_bits(x, scanned)


def check_order(std):
    for n, starts in layouts(std):
        maps, starts = random_maps(n), np.array(starts, "u8")
        first = np.array((3, 5), AFFINE)
        totals, scanned = np.zeros(len(starts) - 1, AFFINE), np.full(n, NO_CHANGE)
        expected = scanned.copy()
        std.call("try_segments", maps, starts, totals, scanned)
        for total, s in zip(totals, segments(starts), strict=True):
            prefixes = composed(np.append(first, maps[s]).astype(AFFINE))
            expected[s] = prefixes[:-1]
            assert total == prefixes[-1]
        assert (scanned == expected).all()


def test_the_order_is_kept():
    check_order(open_library("sim"))


@pytest.mark.slow
def test_the_order_is_kept_everywhere(device):
    check_order(open_library(device))


def float_results(name, x, starts):
    std = open_library(name)
    totals = std.make("segmented_reduce[add]", x, starts, 0.0, dtype="f4", shape=len(starts) - 1)
    return totals, std.make("segmented_inclusive_scan[add]", x, starts, dtype="f4", shape=len(x))


@pytest.mark.slow
def test_floats_are_accurate_and_the_same_everywhere(device):
    x, starts = abs(random_data("f4", 70_001)), np.array([0, 7, 1500, 1500, 69_000, 70_001])
    totals, scanned = float_results(device, x, starts)
    for actual, expected in zip((totals, scanned), float_results("sim:warp=8", x, starts)):
        assert_same_bits(actual, expected)
    exact = np.concatenate([np.cumsum(x[s], dtype="f8") for s in segments(starts)])
    np.testing.assert_allclose(scanned, exact, 4e-7)
    np.testing.assert_allclose(totals, [x[s].sum(dtype="f8") for s in segments(starts)], 4e-7)


def test_a_nan_stays_in_its_segment():
    x = np.ones(3000, "f4")
    x[1000] = np.nan
    totals, scanned = float_results("sim", x, np.array([0, 1000, 1001, 3000]))
    np.testing.assert_array_equal(totals, [1000, np.nan, 1999])
    assert np.flatnonzero(np.isnan(scanned)).tolist() == [1000]


@on_devices(None, slow_to_build=True)
def test_bad_starts_are_a_fault(std, _):
    x = np.ones(40, "u4")
    for bad in ([-1, 4], [0, 41], [0, 9, 8, 40], [2**31 - 1, -(2**31)]):
        starts = np.array(bad, "i4")
        with pytest.raises(AmbiError, match="`starts` must ascend"):
            std.make("segmented_reduce[add]", x, starts, 0, dtype="u4", shape=len(bad) - 1)
        with pytest.raises(AmbiError, match="`starts` must ascend"):
            std.call("try_segments_in_place", x, starts)
