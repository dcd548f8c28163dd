"""`top_k` and `searchsorted` against a stable sort and NumPy."""

import numpy as np
import pytest
from library import assert_same_bits, awkward_data, on_devices, open_library, random_data
from references import stable_order

from libambi import AmbiError


def ranking(row, largest):
    """NaNs stay last when the rest is negated."""
    reversed_row = -row if row.dtype.kind == "f" else ~row
    return stable_order(reversed_row if largest else row)


def check_top(std, x, k, largest=True):
    values, indexes = np.ones((*x.shape[:-1], k), x.dtype), np.full((*x.shape[:-1], k), -1)
    std.call(f"top_k[LARGEST = {str(largest).lower()}]", x, values, indexes)
    for row in np.ndindex(x.shape[:-1]):
        assert_same_bits(indexes[row], ranking(x[row], largest)[:k])
    assert_same_bits(values, np.take_along_axis(x, indexes, -1))


@on_devices("f4", "f2", "u8", "i1", "f8", slow_to_build=True)
def test_top_k(std, dtype):
    n = 2100 if std.is_sim else 300_007
    ascending = np.sort(random_data(dtype, n))
    rows = [random_data(dtype, n), ascending, ascending[::-1], ascending[:1].repeat(n)]
    check_top(std, np.stack([*rows, awkward_data(dtype, n)]), 9)
    check_top(std, awkward_data(dtype, 2 * 3 * 50).reshape(2, 3, 50), 50)
    check_top(std, random_data(dtype, n), 1)


@pytest.mark.parametrize("dtype", ["f4", "i8"])
def test_the_least(dtype):
    for x in (random_data(dtype, (2, 700)), awkward_data(dtype, 700)):
        check_top(open_library("sim"), x, 20, largest=False)


def test_nans_come_last_either_way():
    x = np.full(600, np.nan, "f4")
    x[[300, 500]] = -np.inf, np.inf
    for largest in (True, False):
        check_top(open_library("sim"), x, 5, largest)


def test_k_at_the_limit_of_shared_memory():
    for k in (512, 513):
        check_top(open_library("sim:shared=16384"), awkward_data("f4", 2200).reshape(2, -1), k)


@pytest.mark.parametrize("dtype", ["f2", "i8"])
def test_a_large_k_of_long_rows(dtype):
    """The best of the ascending row lie in its ragged end."""
    rows = np.stack([awkward_data(dtype, 4703), np.sort(random_data(dtype, 4703))])
    for largest in (True, False):
        check_top(open_library("sim:shared=16384"), rows, 520, largest)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["f4", "i8"])
def test_every_size_of_k(device, dtype):
    std = open_library(device)
    for k in (33, 200, 1024, 2048, 5000):
        check_top(std, random_data(dtype, (2, 5000 if std.is_sim else 200_003)), k)


def test_top_k_of_nothing():
    std = open_library("sim")
    for shape, k in [((0, 5), 2), ((3, 0), 0), ((3, 4), 0)]:
        check_top(std, np.zeros(shape, "f4"), k)
    with pytest.raises(AmbiError, match="k <= n"):
        check_top(std, np.zeros(3, "f4"), 4)


@on_devices("f4", "f2", "u8", "i1", slow_to_build=True)
def test_searchsorted(std, dtype):
    count = 60 if std.is_sim else 40_002
    values = np.append(awkward_data(dtype, count), random_data(dtype, count)).reshape(2, 3, -1)
    for m in (0, 1, 2, 64, 5001):
        for data in (awkward_data(dtype, m), random_data(dtype, m)):
            table = np.sort(data)
            for side, entry in (("left", "searchsorted"), ("right", "searchsorted[RIGHT = true]")):
                found = std.make(entry, table, values, dtype="i8", shape=values.shape)
                assert_same_bits(found, np.searchsorted(table, values, side))


def test_a_table_out_of_order_gives_indexes_in_range():
    table, values = random_data("f4", 37), random_data("f4", 200)
    found = open_library("sim").make("searchsorted", table, values, dtype="i8", shape=200)
    assert found.min() >= 0 and found.max() <= 37
