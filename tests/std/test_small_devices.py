"""All of std on devices with small groups or little shared memory, and on a target with neither f64
nor 64-bit atomics."""

import ctypes as c

import numpy as np
import pytest
from library import USERS, assert_same_bits, compiled, open_library, random_data, random_maps

import libambi
from harness import ROOT

SMALL = [
    "sim:warp=1,threads=1,shared=32768",
    "sim:warp=32,threads=96,shared=32768,order=1",
    "sim:warp=8,threads=24,shared=16384,order=2",
    "sim:warp=32,threads=128,shared=32768",
    "sim:warp=64,shared=65536,sync=off",
    *(
        pytest.param(f"sim:warp={warp},threads={threads},shared={shared}", marks=pytest.mark.slow)
        for warp, threads in [
            (1, 3),
            (32, 32),
            (64, 64),
            (4, 100),
            (32, 255),
            (32, 300),
            (32, 1024),
        ]
        for shared in (16384, 32768)
    ),
]
OPENCL, HAS_F64, HAS_ATOMICS64, MAX_THREADS = 2, 9, 10, 3


def floats(*shape):
    return random_data("f4", shape)


def blank(dtype, *shape):
    return np.zeros(shape, dtype)


def whole(dtype, *shape):
    """Tensor cores add these exactly."""
    return (random_data("i1", shape) // 64).astype(dtype)


def calls():
    words, maps = random_data("u4", 2500), random_maps(600)
    starts = np.array([0, 3, 650, 700])
    return {
        "sum": [floats(20_000), blank("f4")],
        "sum_rows": [floats(9, 70), blank("f4", 9)],
        "try_wide_rows[6]": [random_data("u4", (3, 11, 6)), blank("u4", 3, 6)],
        "matvec": [whole("i4", 3, 1100), whole("i4", 1100), blank("i4", 3)],
        "spmv": [np.arange(0, 201, 50), np.arange(200), floats(200), floats(200), blank("f4", 4)],
        "argmax": [floats(3000), blank("i8")],
        "inclusive_scan[add]": [floats(9000), blank("f4", 9000)],
        "variance": [floats(700), blank("f4")],
        "segmented_reduce[add]": [floats(700), starts, 0.0, blank("f4", 3)],
        "segmented_inclusive_scan[add]": [floats(700), starts, blank("f4", 700)],
        "top_k": [floats(1, 700), blank("f4", 1, 5), blank("i8", 1, 5)],
        "try_compact": [words, blank("u4", 2500), blank("i8")],
        "sort_pairs": [random_data("i2", 2500), words],
        "try_sort_maps": [maps],
        "histogram[u32]": [words, 0, 2**32, blank("i8", 9000)],
        "histogram[u8]": [words.view("u1"), 0, 200, blank("i8", 7)],
        "scatter": [floats(50), np.arange(50) % 9, floats(9)],
        "transpose": [floats(67, 70), blank("f4", 70, 67)],
        "matmul[f32]": [floats(130, 3), floats(3, 132), blank("f4", 130, 132)],
        "matmul[f64]": [whole("f8", 33, 3), whole("f8", 3, 34), blank("f8", 33, 34)],
        "batched_matmul": [whole("f2", 3, 2, 40), whole("f2", 3, 40, 5), blank("f2", 3, 2, 5)],
        "fft": [floats(1, 1860, 2), blank("f4", 1, 1860, 2)],
        "rfft2": [floats(1, 37, 6), blank("f4", 1, 37, 4, 2)],
        "random_normal": [1, blank("f4", 300)],
    }


def results(name, entry, values):
    values = [np.copy(v) if isinstance(v, np.ndarray) else v for v in values]
    open_library(name).call(entry, *values)
    arrays = [v for v in values if isinstance(v, np.ndarray)]
    return [v["shift"].copy() if v.dtype.names else v for v in arrays]


@pytest.fixture(scope="module")
def expected():
    return {entry: results("sim:warp=8", entry, values) for entry, values in calls().items()}


@pytest.mark.parametrize("name", SMALL)
def test_the_bits_are_those_of_a_large_device(name, expected):
    for entry, values in calls().items():
        for actual, wanted in zip(results(name, entry, values), expected[entry], strict=True):
            assert_same_bits(actual, wanted)


@pytest.mark.parametrize("name", SMALL)
@pytest.mark.parametrize("n", [5, 130, 1100])
def test_softmax(name, n):
    x = floats(3, n)
    y = open_library(name).make("softmax", x, dtype="f4", shape=x.shape)
    np.testing.assert_allclose(y, np.exp(x) / np.exp(x).sum(1, keepdims=True), 1e-5)


@pytest.mark.parametrize("warp, threads", [(1, 1), (32, 32)])
def test_tile_matmul(warp, threads):
    a, b, result = whole("f2", 16, 16), whole("f2", 16, 32), blank("f8", 16, 32)
    entry = f"two_tiles[16, 32, 16, false, false, {threads}]"
    program = compiled(ROOT / "tests/std/matmul.ambi")
    open_library(f"sim:warp={warp},threads={threads}").call_in(program, entry, a, b, 0, result)
    np.testing.assert_array_equal(result, 2 * (a @ b))


@pytest.mark.slow
def test_large_tiles_of_tensor_cores_in_little_memory():
    a, b = whole("f2", 130, 40), whole("f2", 40, 136)
    actual = open_library("sim:shared=32768").make("matmul", a, b, dtype="f2", shape=(130, 136))
    np.testing.assert_array_equal(actual, a @ b)


def emit_for_the_least_target(program, entry, arch):
    target = libambi.Handle("target", "ambi_target_create", OPENCL, arch)
    for key, value in ((HAS_F64, 0), (HAS_ATOMICS64, 0), (MAX_THREADS, 256 if arch else 96)):
        libambi.attempt("ambi_target_set", target, key, c.c_uint64(value))
    entries = (c.c_char_p * 1)(entry.encode())
    with target, libambi.Handle("output", "ambi_emit", program, target, entries, c.c_size_t(1), 0):
        pass


ENTRIES = [
    *(
        f"{name}[{kind}]"
        for name in ("sum", "mean", "inner", "histogram", "argmin", "argsort", "unique")
        for kind in ("u8", "i32", "i64", "bf16", "f32")
    ),
    "variance[f16]",
    "mean[i32x2]",
    "top_k[i64]",
    "searchsorted[bf16]",
    "segmented_reduce[add, i64, i64]",
    "segmented_inclusive_scan[add, i64, i64]",
    "scatter[f32, i64]",
    "spmv[i32, i32, i32]",
    "inclusive_scan[add, i64]",
    "transpose[f32]",
    "gemm[f32]",
    "gemm[bf16]",
    "softmax[f16]",
    "random_normal[f32]",
    "random_uniform[bf16]",
    "iota[bf16]",
]


@pytest.mark.parametrize("arch", [None, b"gfx90a"])
def test_nothing_needs_f64_or_64_bit_atomics(arch):
    for entry in ENTRIES:
        emit_for_the_least_target(compiled(), entry, arch)
    for entry in ("try_sort_by", "try_complex", "try_compact[u32]"):
        emit_for_the_least_target(compiled(USERS), entry, arch)
    with pytest.raises(libambi.AmbiError, match="f64"):
        emit_for_the_least_target(compiled(), "sum[f64]", arch)
