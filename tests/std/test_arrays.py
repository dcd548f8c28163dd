"""Moving elements, matrices, softmax, and complex and random numbers, against references.c."""

import numpy as np
import pytest
import references
from library import assert_same_bits, on_devices, open_library, random_data

from harness import need
from libambi import INFO_MEMORY_BYTES, AmbiError

SEED = 0xFEDC_BA98_7654_3210


def test_elementwise():
    std, x = open_library("sim"), random_data("i2", 300)
    indexes = np.random.default_rng(0).integers(0, 300, 500, "u4")
    assert_same_bits(std.make("iota", dtype="f4", shape=9), np.arange(9, dtype="f4"))
    assert_same_bits(std.make("try_map", x, dtype="i8", shape=300), x.astype("i8") ** 2)
    assert_same_bits(std.make("gather", x, indexes, dtype="i2", shape=500), x[indexes])
    with pytest.raises(AmbiError, match="index 300 is out of range"):
        std.make("gather", x, np.array([300]), dtype="i2", shape=1)
    with pytest.raises(AmbiError, match="index -1 is out of range"):
        std.call("scatter", x[:1], np.array([-1]), x.copy())


@on_devices("f4", slow_to_build=True)
def test_the_last_of_a_scatter_wins(std, dtype):
    x, y = random_data(dtype, 500), random_data(dtype, 300)
    indexes, expected = np.random.default_rng(0).integers(0, 300, 500, "i4"), y.copy()
    for index, value in zip(indexes, x):
        expected[index] = value
    std.call("scatter", x, indexes, y)
    assert_same_bits(y, expected)


@on_devices("f4", "u1", "f8")
def test_transpose(std, dtype):
    for shape in [(0, 9), (3, 50), (64, 64), (67, 130)] + [(2051, 1030)] * (not std.is_sim):
        a = random_data(dtype, shape)
        t = std.make("transpose", a, dtype=dtype, shape=shape[::-1])
        assert_same_bits(t, references.transposed(a))


@on_devices(30, 0, 3, 10, 200)
def test_spmv(std, longest):
    generator = np.random.default_rng(longest)
    lengths = generator.integers(0, longest + 1, 131)
    starts = np.append(0, np.cumsum(lengths))
    columns = generator.integers(0, 50, starts[-1], "i4")
    values, x = random_data("f4", len(columns)), random_data("f4", 50)
    matrix = starts, columns, values
    y = std.make("spmv", *matrix, x, dtype="f4", shape=131)
    np.testing.assert_allclose(y, references.sparse_product(*matrix, x), atol=1e-4)
    assert_same_bits(y, open_library("sim:warp=4").make("spmv", *matrix, x, dtype="f4", shape=131))
    starts[-1] += 1
    with pytest.raises(AmbiError, match="`starts` must ascend"):
        std.call("spmv", *matrix, x, y)


@on_devices("f4", "f2", "f8", slow_to_build=True)
def test_softmax(std, dtype):
    longest = [(1, 8200 if dtype == "f4" else 1)] if std.is_sim else [(9, 20_000), (5, 70_001)]
    for shape in [(0, 3), (3, 0), (5, 1), (40, 7), (5, 130), (4, 1028), *longest]:
        x = (random_data(dtype, shape) * 3 + 500).astype(dtype)  # NumPy 1 widens f16
        if min(shape) > 3:
            x[0, 1:], x[1, 2], x[2, :], x[3, 0] = -np.inf, np.nan, -np.inf, np.inf
        expected = references.softmax(x)
        limits = np.finfo(dtype)
        y = std.make("softmax", x, dtype=dtype, shape=shape)
        np.testing.assert_allclose(y, expected, 16 * limits.eps, limits.smallest_subnormal)


def test_complex():
    a, b = random_data("f4", (50, 2)), random_data("f4", (50, 2), seed=1)
    results = open_library("sim").make("try_complex", a, b, dtype="f4", shape=(4, 50, 2))
    a, b, results = (part.view("c8")[..., 0] for part in (a, b, results))
    np.testing.assert_allclose(
        results, [a * b, a / b, a.conj(), a.real * np.exp(1j * a.imag)], 1e-6
    )


@pytest.mark.parametrize(
    "dtype, a, b, product, quotient",
    [
        ("f2", 264 + 100j, 264 + 100j, 59_696 + 52_800j, 1),
        ("f2", 60_000, 0.5 + 0.5j, 30_000 + 30_000j, 60_000 - 60_000j),
        ("f4", (17 + 7j) * 2.0**60, (17 + 7j) * 2.0**60, (240 + 238j) * 2.0**120, 1),
        ("f4", 3 * 2.0**126, 0.5 + 0.5j, (3 + 3j) * 2.0**125, (3 - 3j) * 2.0**126),
        ("f8", 3 * 2.0**1022, 0.5 + 0.5j, (3 + 3j) * 2.0**1021, (3 - 3j) * 2.0**1022),
    ],
)
def test_complex_results_that_only_just_fit(dtype, a, b, product, quotient):
    z, expected = np.array([[a, b], [product, quotient]], "c16").view("f8").reshape(2, 2, 2)
    results = open_library("sim").make(
        "try_complex_pair", z.astype(dtype), dtype=dtype, shape=(2, 2)
    )
    np.testing.assert_allclose(results, expected, np.finfo(dtype).eps, np.finfo(dtype).eps)


@on_devices(None)
def test_philox_matches_the_vectors_of_random123(std, _):
    counters = [[0] * 4, [0xFFFFFFFF] * 4, [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344]]
    keys = [[0] * 2, [0xFFFFFFFF] * 2, [0xA4093822, 0x299F31D0]]
    arguments = np.array(counters, "u4"), np.array(keys, "u4")
    assert std.make("try_philox", *arguments, dtype="u4", shape=(3, 4)).tolist() == [
        [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8],
        [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD],
        [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
    ]


@on_devices("u1", "i4", "u8")
def test_random_bits(std, dtype):
    for n in (0, 1, 1003):
        bits = std.make("random_bits", SEED, dtype=dtype, shape=n)
        assert_same_bits(bits, references.philox_stream(SEED, dtype, n))


@on_devices("f4", "f2", "f8")
def test_random_uniform(std, dtype):
    words = references.philox_stream(SEED, "u8" if dtype == "f8" else "u4", 1003)
    digits = np.finfo(dtype).nmant + 1
    expected = ((words >> (8 * words.itemsize - digits)) * 2.0**-digits).astype(dtype)
    assert_same_bits(std.make("random_uniform", SEED, dtype=dtype, shape=1003), expected)


@on_devices("f4", "f8")
def test_random_normal(std, dtype):
    x = std.make("random_normal", SEED, dtype=dtype, shape=4000)
    draws = open_library("sim").make("random_uniform", SEED, dtype=dtype, shape=4000).astype("f8")
    points = np.sqrt(-2 * np.log(1 - draws[::2])) * np.exp(2j * np.pi * (draws[1::2] - 0.5))
    np.testing.assert_allclose(x, points.view("f8"), atol=16 * np.finfo(dtype).eps)
    assert abs(x.mean()) < 0.05 and abs(x.var() - 1) < 0.07
    assert_same_bits(
        x[:999], open_library("sim").make("random_normal", SEED, dtype=dtype, shape=999)
    )


def test_from_the_command(ambi):
    result = ambi("run", "std", "sort[u32]", "keys=[3,1,2]", "--device", "sim", check=True)
    assert result.stdout == "keys = [1, 2, 3]\n"


@pytest.mark.parametrize("name", ["sim", "cuda", "opencl:nvidia"])
def test_a_length_past_32_bits(name):
    """sim shows, at a small length, that the formulas are right."""
    if name != "sim":
        need("cuda")
        if open_library(name).device.number(INFO_MEMORY_BYTES) < 2**35:
            pytest.skip("needs a GPU with 32 GiB")
    open_library(name).call("try_pattern", 8193 if name == "sim" else 2**32 + 8193)


@pytest.mark.parametrize("words, n", [(3, 2100), (20, 300), (70, 150)])
@pytest.mark.parametrize("name", ["sim:threads=256,shared=32768", "cuda"])
def test_wide_elements(name, words, n):
    x = random_data("u4", (n, words))
    ordered, scanned, odd = x.copy(), np.zeros_like(x), np.zeros_like(x)
    turned = np.zeros((10, n // 10, words), "u4")
    arguments = ordered, scanned, odd, turned
    total = open_library(name).make(f"try_wide[{words}]", *arguments, dtype="u4", shape=words)
    assert_same_bits(total, x.sum(axis=0, dtype="u4"))
    assert_same_bits(scanned, x.cumsum(axis=0, dtype="u4") - x)
    assert_same_bits(odd[: np.sum(x[:, 0] % 2)], x[x[:, 0] % 2 == 1])
    assert_same_bits(turned, x.reshape(-1, 10, words).swapaxes(0, 1))
    assert_same_bits(ordered, x[x[:, 0].argsort()])


@pytest.mark.slow
@pytest.mark.parametrize("entry", ["sum[f32]", "inclusive_scan[add, u32]", "sort[u64]"])
def test_nvrtc_builds_it_ahead_of_time(ambi, tmp_path, entry):
    need("nvrtc")
    ambi("build", "std", "--entry", entry, "--arch", "sm_90", "-o", tmp_path / "a.h", check=True)
    assert entry.partition("[")[0] in (tmp_path / "a.h").read_text()
