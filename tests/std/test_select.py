"""Selection and histograms against references.c."""

import numpy as np
import pytest
from library import (
    assert_same_bits,
    awkward_data,
    on_devices,
    open_library,
    random_data,
    random_maps,
    varied_data,
)
from references import histogram, new_places, odd_places

from libambi import AmbiError


def check_selection(std, entry, x, places):
    y = x[::-1].copy()
    expected = np.concatenate([x[places], y[len(places) :]])
    assert std.make(entry, x, y, dtype="i8") == len(places)
    np.testing.assert_array_equal(y, expected)


@on_devices("u4", "u1", "i8")
def test_compact(std, dtype):
    for x in varied_data(std, dtype, 9000):
        check_selection(std, "try_compact", x, odd_places(x))


def test_compact_of_structs():
    maps = random_maps(2100)
    check_selection(open_library("sim"), "try_compact_maps", maps, odd_places(maps["shift"]))


@on_devices("f4", "i2", slow_to_build=True)
def test_unique(std, dtype):
    for x in varied_data(std, dtype, 5000):
        check_selection(std, "unique", x, new_places(x))


def check_histogram(std, x, lo, hi, bins):
    counts = std.make("histogram", x, lo, hi, dtype="i8", shape=bins)
    assert_same_bits(counts, histogram(x, lo, hi, bins))


@on_devices("i2", "i1", "u1")
def test_histogram(std, dtype):
    for x in varied_data(std, dtype, 17_000):
        check_histogram(std, x, -100, 20_000 if dtype == "i2" else 120, 77)


@on_devices("f4", "f2", "f8", slow_to_build=True)
def test_histogram_of_floats(std, dtype):
    edges = np.arange(0, 2048, 49, dtype)
    check_histogram(std, edges, 0.0, 49.0 * 40, 40)
    check_histogram(std, np.repeat(edges, 30), 0.0, 2048.0, 2**16)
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
