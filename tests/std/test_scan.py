"""Scans, selection and histograms against NumPy."""

import numpy as np
import pytest
from library import (
    AFFINE,
    NO_CHANGE,
    assert_same_bits,
    awkward_data,
    composed,
    on_devices,
    open_library,
    random_data,
    random_maps,
    varied_data,
)

from libambi import AmbiError


def sklansky(rows):
    width = rows.shape[1]
    if width == 1:
        return rows
    left, right = np.hsplit(sklansky(rows.reshape(-1, width // 2)).reshape(-1, width), 2)
    return np.hstack([left, left[:, -1:] + right])


def scanned_in_blocks(x, width):
    return sklansky(np.append(x, np.zeros(-len(x) % width, x.dtype)).reshape(-1, width))


def shifted(blocks):
    return np.hstack([np.zeros_like(blocks[:, :1]), blocks[:, :-1]])


def prefixes(totals):
    """What precedes each part, in the order of stdlib/prefixes.ambi."""
    if len(totals) <= 1:
        return np.zeros_like(totals)
    blocks = scanned_in_blocks(totals, 32)
    return (prefixes(blocks[:, -1])[:, None] + shifted(blocks)).ravel()[: len(totals)]


@on_devices("u4", "i1", "i8")
def test_exclusive_scan(std, dtype):
    for n in std.lengths(12_345) + [2_200_000] * (not std.is_sim):
        x = random_data(dtype, n)
        y = np.ones_like(x)
        std.call("exclusive_scan[add]", x, y, 0)
        assert_same_bits(y, np.cumsum(x, dtype=dtype) - x)


@on_devices("f4", "f8", "f2")
def test_floats_have_the_same_bits_everywhere(std, dtype):
    for n in std.lengths(12_345)[1:]:
        x = random_data(dtype, n)
        runs = scanned_in_blocks(x, 16 // x.itemsize)
        ends = scanned_in_blocks(runs[:, -1], 32 if dtype == "f2" else 64)
        within = shifted(ends).ravel()[: len(runs), None] + runs
        of_rows = np.repeat(prefixes(ends[:, -1]), ends.shape[1])[: len(runs), None]
        expected = (of_rows + within).ravel()[:n]
        bound = 2 * np.log2(2 * n) * np.finfo(dtype).eps * np.cumsum(abs(x), dtype=np.longdouble)
        assert (abs(expected - np.cumsum(x, dtype=np.longdouble)) <= bound).all()
        std.call("try_scan_in_place", x)
        assert_same_bits(x, expected)


@pytest.mark.parametrize("name", ["sim:order=5", "sim:sync=off"])
def test_more_than_a_block_of_tiles(name):
    x = random_data("i8", 33 * 4096 + 1)
    y = open_library(name).make("inclusive_scan[add]", x, dtype="i8", shape=len(x))
    assert_same_bits(y, np.cumsum(x))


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


def check_selection(std, entry, x, passes):
    y = x[::-1].copy()
    expected = np.concatenate([x[passes], y[passes.sum() :]])
    assert std.make(entry, x, y, dtype="i8") == passes.sum()
    np.testing.assert_array_equal(y, expected)


@on_devices("u4", "u1", "i8")
def test_compact(std, dtype):
    for x in varied_data(std, dtype, 9000):
        check_selection(std, "try_compact", x, x % 2 == 1)


def test_compact_of_structs():
    maps = random_maps(2100)
    check_selection(open_library("sim"), "try_compact_maps", maps, maps["shift"] % 2 == 1)


@pytest.mark.parametrize("name", ["sim", "sim:warp=8"])
def test_unique(name):
    for x in (awkward_data("f4", 5000), np.sort(random_data("i2", 9000)), np.ones(1, "f4")):
        check_selection(open_library(name), "unique", x, np.append(True, x[1:] != x[:-1]))


def check_histogram(std, x, lo, hi, bins):
    inside = x[(x >= lo) & (x < hi)] if x.dtype.kind == "f" else None
    if x.dtype.kind == "f":
        wide = np.float64 if x.dtype == "f8" else np.float32
        places = (inside.astype(wide) - wide(lo)) * wide(bins) / (wide(hi) - wide(lo))
        expected = np.bincount(np.minimum(places.astype("i8"), bins - 1), minlength=bins)
    else:
        expected = np.zeros(bins, "i8")
        for value, count in zip(*(part.tolist() for part in np.unique(x, return_counts=True))):
            if lo <= value < hi:
                expected[(value - lo) * bins // (hi - lo)] += count
    assert_same_bits(std.make("histogram", x, lo, hi, dtype="i8", shape=bins), expected)


@on_devices("i2", "i1", "u1")
def test_histogram(std, dtype):
    for n in std.lengths(17_000):
        check_histogram(std, random_data(dtype, n), -100, 20_000 if dtype == "i2" else 120, 77)


@on_devices("f4", "f2", "f8", slow_to_build=True)
def test_histogram_of_floats(std, dtype):
    edges = np.arange(0, 2048, 49, dtype)
    check_histogram(std, edges, 0.0, 49.0 * 40, 40)
    for bins in (1, 1000, 10_000):
        x = np.append(random_data(dtype, 2000), awkward_data(dtype, 100))
        check_histogram(std, x, -1.0, 1.5, bins)


@pytest.mark.parametrize("dtype", ["i8", "u8"])
@pytest.mark.parametrize(
    "lo, hi, bins", [(-(2**63), 2**63 - 1, 7), (5, 2**32 + 4, 255), (3, 2**62 + 9, 100), (0, 3, 10)]
)
def test_integer_bins_are_exact_at_their_edges(dtype, lo, hi, bins):
    edges = [lo + k * (hi - lo) // bins + near for k in range(bins + 1) for near in (-1, 0, 1)]
    x = np.array([edge % 2**64 for edge in edges], "u8").view(dtype)
    check_histogram(open_library("sim"), x, lo, hi, bins)


def test_histogram_bounds():
    std, x = open_library("sim"), np.array([-3e38, -1e38, 1e38, 2e38, 3e38], "f4")
    assert list(std.make("histogram", x, -3.2e38, 3.2e38, dtype="i8", shape=4)) == [1, 1, 1, 2]
    assert std.make("histogram", x, 0.0, 1.0, dtype="i8", shape=0).size == 0
    for lo, hi in ((1.0, 1.0), (0.0, np.inf), (np.nan, 1.0)):
        with pytest.raises(AmbiError, match="lo < hi"):
            std.make("histogram", x, lo, hi, dtype="i8", shape=4)
