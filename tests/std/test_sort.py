"""Sorts against references.c."""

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
from references import stable_order

from harness import need


@on_devices("f4", "u4", "i2", "u1", "f2")
def test_sort(std, dtype):
    for keys in varied_data(std, dtype, 1001):
        expected = keys[stable_order(keys)]
        std.call("sort", keys)
        assert_same_bits(keys, expected)


@on_devices("i2", "u4", "f8", "i1", "i8", slow_to_build=True)
def test_argsort(std, dtype):
    longest = 7500 if std.is_sim and dtype == "i2" else std.lengths(1000)[-1]
    for keys in (random_data(dtype, longest), awkward_data(dtype, 900), random_data(dtype, 0)):
        assert_same_bits(std.make("argsort", keys, dtype="i8", shape=len(keys)), stable_order(keys))


def check_pairs(std, keys):
    values, order = np.arange(len(keys), dtype="u4"), stable_order(keys)
    expected = keys[order]
    std.call("sort_pairs", keys, values)
    assert_same_bits(keys, expected)
    assert (values == order).all()


def test_many_tiles():
    check_pairs(open_library("sim:order=2"), random_data("u2", 45_000))


@pytest.mark.parametrize("name", ["cuda", "opencl:nvidia"])
def test_pairs_on_a_gpu(name):
    need("cuda")
    for keys in varied_data(open_library(name), "f4", 1001):
        check_pairs(open_library(name), keys)


def test_large_values():
    keys, maps = random_data("u1", 500), random_maps(500)
    expected = maps[stable_order(keys)]
    open_library("sim").call("try_sort_with_maps", keys, maps)
    assert (maps == expected).all()


@on_devices(None)
def test_sort_by(std, _):
    for n in std.lengths(4200):
        x = random_data("u4", n)
        expected = x[stable_order(x % 64)]
        std.call("try_sort_by", x)
        assert_same_bits(x, expected)


def test_sort_by_of_structs():
    maps = random_maps(1500)
    expected = maps[stable_order(maps["shift"] % 64)]
    open_library("sim").call("try_sort_maps", maps)
    assert (maps == expected).all()


@on_devices(1, 0, 2, 3, 4)
def test_a_senseless_order_loses_nothing(std, kind):
    for n in [9, 700, 4200] + [300_007] * (not std.is_sim):
        x = random_data("u4", n)
        expected = np.sort(x)
        std.call(f"try_sort_senselessly[{kind}]", x)
        assert_same_bits(np.sort(x), expected)


@on_devices(1, 0, 2, 3, 4, slow_to_build=True)
def test_a_senseless_order_loses_nothing_in_a_group(std, kind):
    x = random_data("u4", (37, 3))
    expected = np.sort(x, None)
    std.call(f"try_group_sort_senselessly[{kind}]", x)
    assert_same_bits(np.sort(x, None), expected)


@on_devices(37, 1, 256, slow_to_build=True)
def test_group_sort(std, threads):
    x = random_data("u4", (threads, 3))
    expected = x.ravel()[stable_order(x.ravel() % 64)]
    std.call(f"try_group_sort[{threads}]", x)
    assert_same_bits(x.ravel(), expected)


def test_bf16():
    x = np.random.default_rng(1).integers(-100, 100, 1000).astype("f4")
    ascending = np.zeros_like(x)
    total = open_library("sim").make("try_bf16", x, ascending, dtype="f4")
    assert_same_bits(ascending, np.sort(x))
    assert total == pytest.approx(x.sum(), rel=2**-8)


@on_devices(None, slow_to_build=True)
def test_unaligned_slices_and_no_second_allocation(std, _):
    x = random_data("u4", 4200)
    ascending, y = np.sort(x[1:]), np.zeros_like(x)
    assert std.make("try_slices", x, y, dtype="u8") == np.sum(ascending, dtype="u8")
    assert_same_bits(y[1:], np.cumsum(ascending, dtype="u4"))
    allocations = std.allocations()
    std.make("try_slices", x, y, dtype="u8")
    assert std.allocations() == allocations


def clustered(generator, n):
    """Keys that tie in their high bits at several depths, in runs of many lengths."""
    levels = [generator.integers(0, 3 + 40 * level, n, np.uint64) for level in range(4)]
    return sum(digits << np.uint64(shift) for digits, shift in zip(levels, (62, 38, 19, 0)))


@pytest.mark.parametrize("n", [2, 32, 33, 34, 65, 5000, 200_003])
def test_a_cpus_buckets_are_stable_however_the_keys_lie(n):
    std, generator = open_library("cpu"), np.random.default_rng(n)
    spread = random_data("u8", n)
    outlier = np.append(spread[1:] >> np.uint64(50), np.uint64(2**64 - 1))
    for keys in (spread, clustered(generator, n), outlier, spread >> (spread % np.uint64(64))):
        order = np.argsort(keys, kind="stable")
        found, places = keys.copy(), np.arange(n)
        std.call("sort_pairs", found, places)
        assert_same_bits(found, keys[order])
        assert_same_bits(places, order)
