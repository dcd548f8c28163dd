"""Reductions and collectives against references.c."""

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
    widening,
)
from references import composed, first_least, total

from libambi import INFO_WARP, AmbiError

SHAPES = [(0, 5), (3, 0), (70, 3), (37, 17), (5, 131), (3, 1030), (2, 4099), (2, 17_000)]


@on_devices("f4", "f2", "f8", "i1", "u8")
def test_sum(std, dtype):
    for x in varied_data(std, dtype, 33_333):
        expected = total(x.astype("i8") if dtype == "i1" else x)
        assert_same_values(
            std.make(widening("sum", expected.dtype), x, dtype=expected.dtype), expected
        )


@on_devices("f4", "u2", slow_to_build=True)
def test_sum_rows(std, dtype):
    for shape in SHAPES + [(70_000, 40), (20, 70_001)] * (not std.is_sim):
        a = random_data(dtype, shape)
        expected = total(a.astype("u4") if dtype == "u2" else a)
        assert_same_bits(std.make("sum_rows", a, dtype=expected.dtype, shape=len(a)), expected)


@on_devices(None, slow_to_build=True)
def test_reduce_keeps_the_order(std, _):
    for n in std.lengths(4100):
        maps = random_maps(n)
        assert std.make("try_reduce", maps, dtype=AFFINE) == (
            composed(maps)[-1] if n else NO_CHANGE
        )


def test_other_forms():
    std = open_library("sim")
    x = random_data("i2", 20_001)
    assert std.make("try_map_reduce", x, dtype="i8") == np.sum(x.astype("i8") ** 2)
    assert std.make("try_map_reduce", x[:0], dtype="i8") == 0
    assert std.make("mean", x, dtype="f8") == np.mean(x)
    assert std.make("mean", np.full(999, 60_000, "f2"), dtype="f2") == 60_000
    assert std.make("sum_into", x, dtype="i4") == np.sum(x, dtype="i4")
    assert std.make("reduce[max]", x, -32768, dtype="i2") == x.max()
    assert std.make("reduce_into[mul]", x | 1, 1, dtype="i2") == np.prod(x | 1, dtype="i2")
    assert np.signbit(std.make("sum", np.full(5, -0.0, "f4"), dtype="f4"))
    for m, n in SHAPES:
        maps = random_maps(m * n).reshape(m, n)
        totals = std.make("try_reduce_rows", maps, dtype=AFFINE, shape=m)
        assert list(totals) == [composed(row)[-1] if n else NO_CHANGE for row in maps]


def test_a_sum_of_many_levels():
    x = random_data("f8", 70_001)
    assert_same_bits(open_library("sim:warp=1,threads=4").make("sum", x, dtype="f8"), total(x))


@on_devices("f4", "i1", "u8", slow_to_build=True)
def test_argmin_and_argmax(std, dtype):
    for x in varied_data(std, dtype, 2100):
        if len(x):
            mirrored = -x if x.dtype.kind == "f" else ~x
            assert std.make("argmin", x, dtype="i8") == first_least(x)
            assert std.make("argmax", mirrored, dtype="i8") == first_least(x)


@pytest.mark.parametrize(
    "values, least, greatest",
    [([np.nan, 2, 1, 3, 1, 3], 2, 3), ([np.nan] * 3, 0, 0), ([0, -0.0, 0, -0.0], 1, 0)],
)
def test_extremes(values, least, greatest):
    std, x = open_library("sim"), np.array(values, "f4")
    for name, index in (("min", least), ("max", greatest)):
        assert std.make(f"arg{name}", x, dtype="i8") == index
        assert repr(std.make(f"{name}imum", x, dtype="f4")[()]) == repr(x[index])


@pytest.mark.parametrize("name", ["mean", "minimum", "maximum", "argmin", "argmax"])
def test_nothing_is_refused(name):
    with pytest.raises(AmbiError, match="n > 0"):
        open_library("sim").call(name, np.zeros(0, "f4"))


@on_devices("f4", "f2", "i4", slow_to_build=True)
def test_inner_and_matvec(std, dtype):
    wide = "f4" if dtype == "f2" else dtype
    for m, n in SHAPES[3:] if not std.is_sim and not std.is_gpu else SHAPES:
        a, x = random_data(dtype, (m, n)), random_data(dtype, n)
        if dtype == "i4":
            a, x = a >> 22, x >> 22
        expected = total(a.astype(wide) * x).astype(dtype)
        assert_same_bits(std.make("matvec", a, x, dtype=dtype, shape=m), expected)
        if m:
            assert std.make("inner", a[0], x, dtype=dtype) == expected[0]


@on_devices(None)
def test_warp_collectives(std, _):
    maps, totals, scanned = random_maps(64), np.zeros(64, AFFINE), np.zeros(64, AFFINE)
    std.call("try_warp", maps, totals, scanned)
    warp = std.device.number(INFO_WARP)
    expected = np.concatenate([composed(part) for part in maps.reshape(-1, warp)])
    assert (scanned == expected).all()
    assert (totals == np.repeat(expected[warp - 1 :: warp], warp)).all()


@on_devices(192, 1, 37, 1024, slow_to_build=True)
def test_group_collectives(std, threads):
    maps = random_maps(2 * threads).reshape(2, threads)
    totals, scanned = np.zeros_like(maps), np.zeros_like(maps)
    std.call(f"try_group[{threads}]", maps, totals, scanned)
    for turn in range(2):
        assert (scanned[turn] == composed(maps[turn])).all()
        assert (totals[turn] == scanned[turn, -1]).all()


@on_devices(None)
def test_a_group_sum_is_pairwise_and_uniform(std, _):
    x = random_data("f4", 192)
    assert_same_bits(std.make("try_group_sum", x, dtype="f4"), total(x))
