"""Matrix and tile products against sums in f64, within the bound of docs/matrices.md."""

import functools
import json
from pathlib import Path

import numpy as np
import pytest
from library import assert_same_bits, compiled, open_library
from toolchains import emit, nvrtc

import libambi
from harness import AMBI, ROOT, device_choices, need, run

SUPPORT = ROOT / "tests/std/matmul.ambi"
DIGITS = {"f16": 11, "bf16": 8, "f32": 24, "f64": 53}
# Plain sim has NVIDIA's warp, and so follows the layouts of tensor cores. This one has the least.
SMALL_SIM = "sim:warp=64,threads=256,shared=32768,order=1"


def spell(*arguments):
    return f"[{', '.join(str(argument).lower() for argument in arguments)}]"


def noise(kind, *shape):
    """Normal numbers, as f64, that the type holds exactly."""
    fraction, exponent = np.frexp(np.random.default_rng(shape).standard_normal(shape))
    digits = DIGITS[kind]
    return np.ldexp(np.round(np.ldexp(fraction, digits)), np.maximum(exponent, -8) - digits)


def whole_numbers(*shape):
    """So small that every sum is exact, in any order."""
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(np.float64)


def assert_within_bound(actual, a, b, kind, result_kind, alpha=1.0, added=0.0):
    """For f64 it is doubled, since the reference rounds too."""
    expected = alpha * (a @ b) + added
    epsilon = 2 * 2.0**-52 if kind == "f64" else 2.0**-23
    summing = (a.shape[-1] + 2) * epsilon * (abs(alpha) * (abs(a) @ abs(b)) + abs(added))
    rounding = 2.0 ** -DIGITS[result_kind] * (abs(expected) + summing) + 2.0**-25 * (
        result_kind == "f16"
    )
    assert actual.shape == expected.shape
    assert np.all(abs(actual - expected) <= summing + rounding)


def stored(matrix, is_transposed):
    return np.ascontiguousarray(matrix.T if is_transposed else matrix)


@functools.cache
def cpus():
    listing = json.loads(run(AMBI, "devices", "--json").stdout or '{"devices": []}')
    return [d["id"] for d in listing["devices"] if "opencl" in d["id"] and not d["is_gpu"]]


def on_devices(names, *cases, quick=1):
    """A CPU's OpenCL builds slowly, so it gets `quick` cases, and with --slow one more."""
    runs = [
        pytest.param(device, *case, marks=[pytest.mark.slow] * (device in cpus() and i == quick))
        for device in [SMALL_SIM, *device_choices()]
        for i, case in enumerate(cases[: quick + 1] if device in cpus() else cases)
    ]
    return pytest.mark.parametrize(f"device, {names}", runs)


def shapes(std, kind):
    """Empty, tiny, odd and long; and for a GPU, enough to reach each size of tile."""
    small = [(0, 3, 2), (3, 2, 0), (1, 1, 1), (17, 19, 35), (9, 1, 70), (3, 4, 1030)]
    if std.is_sim:
        return small[:-1] if "16" in kind else small
    if not std.is_gpu:
        return [*small, (150, 261, 70)]
    large = [(136, 200, 72), (130, 67, 2100), (1100, 1304, 200), (2999, 3001, 333), (4100, 3, 521)]
    return [*small, *large, (1001, 1, 2111)]


@on_devices(
    "kind, result_kind, transposes_a, transposes_b, skew",
    ("f32", "f32", False, False, 0),
    ("bf16", "f32", True, True, 1),
    ("f16", "f16", False, False, 0),
    ("f16", "f32", True, False, 0),
    ("bf16", "bf16", False, True, 0),
    ("f16", "f64", False, False, 0),
    ("f32", "f16", True, False, 1),
    ("f64", "f64", False, True, 0),
)
def test_gemm(device, kind, result_kind, transposes_a, transposes_b, skew):
    std = open_library(device)
    entry = "gemm_as" + spell(kind, result_kind, transposes_a, transposes_b)

    def gemm(alpha, a, b, beta, old):
        result = old.copy()
        operands = stored(a, transposes_a), stored(b, transposes_b)
        std.call_in(compiled(SUPPORT), entry, alpha, *operands, beta, result, skew)
        return result

    for m, n, k in shapes(std, kind):
        a, b, old = noise(kind, m, k), noise(kind, k, n), noise(result_kind, m, n)
        assert_within_bound(gemm(1.5, a, b, -0.25, old), a, b, kind, result_kind, 1.5, -0.25 * old)
        a, b = whole_numbers(m, k), whole_numbers(k, n)
        result, exact = gemm(2.0, a, b, 0.0, np.full((m, n), np.nan)), 2 * (a @ b)
        assert np.all(abs(result - exact) <= 2.0 ** -DIGITS[result_kind] * abs(exact))


@on_devices(
    "kind, result_kind, transposes_a, transposes_b, skew",
    ("i8", "i32", False, False, 0),
    ("f8e4m3", "f32", False, True, 0),
    ("f32", "f32", True, False, 0),
    ("u8", "i32", True, True, 1),
    ("f8e5m2", "f64", False, False, 1),
    quick=0,
)
def test_bytes_and_tf32(device, kind, result_kind, transposes_a, transposes_b, skew):
    std = open_library(device)
    entry = "gemm_as" + spell(kind, result_kind, transposes_a, transposes_b, True)
    for m, n, k in shapes(std, "16"):
        a, b, old = whole_numbers(m, k), whole_numbers(k, n), whole_numbers(m, n)
        a, b = ((x + 3) * 42 if kind == "u8" else x * 42 if kind == "i8" else x for x in (a, b))
        for beta in 0.0, -2.0:
            result = old.copy()
            operands = stored(a, transposes_a), stored(b, transposes_b)
            std.call_in(compiled(SUPPORT), entry, 3.0, *operands, beta, result, skew)
            np.testing.assert_array_equal(result, 3 * (a @ b) + beta * old)


@pytest.mark.parametrize(
    "types, words",
    [("i32, i32", "floats or 8-bit integers"), ("i8, f32", "integers give `i32`")],
)
def test_other_types_do_not_compile(ambi, types, words):
    result = ambi("emit", "std", "--target", "c", "--entry", f"matmul[{types}]")
    assert result.returncode == 1 and words in result.stderr


@on_devices("dtype", ("f4",), ("f2",), ("f8",))
def test_matmul_and_batches(device, dtype):
    std = open_library(device)
    sizes = [(3, 5, 6, 7), (0, 2, 2, 2), (2, 2, 3, 4 if std.is_sim and dtype == "f2" else 1100)]
    for batch, m, n, k in sizes + [(7, 300, 520, 136), (70_000, 3, 8, 8)] * std.is_gpu:
        a, b = whole_numbers(batch, m, k).astype(dtype), whole_numbers(batch, k, n).astype(dtype)
        expected = (a.astype("f8") @ b.astype("f8") + 0).astype(dtype)
        actual = std.make("batched_matmul", a, b, dtype=dtype, shape=(batch, m, n))
        np.testing.assert_array_equal(actual, expected)
        if batch and std.is_sim:
            actual = std.make("matmul", a[0], b[0], dtype=dtype, shape=(m, n))
            np.testing.assert_array_equal(actual, expected[0])


@pytest.mark.parametrize("device", ["sim", SMALL_SIM])
def test_large_tiles_and_padding_on_sim(device):
    for m, n, k in [(130, 132, 20), (513, 2, 3)]:
        a, b = whole_numbers(m, k).astype("f4"), whole_numbers(k, n).astype("f4")
        actual = open_library(device).make("matmul", a, b, dtype="f4", shape=(m, n))
        np.testing.assert_array_equal(actual, a @ b)


@on_devices("dtype", ("f4",), ("f8",))
def test_same_bits_as_sim(device, dtype):
    std, sim = open_library(device), open_library("sim:warp=1")
    for m, n, k in [(5, 6, 37), (5, 6, 1300)] + [(2000, 2000, 100)] * std.is_gpu:
        a, b = noise("f64", m, k).astype(dtype), noise("f64", k, n).astype(dtype)
        # A sum that underflows to minus zero, and an infinity that no padding may meet.
        a[0], b[:, 0], a[1, -1] = np.finfo(dtype).tiny, -np.finfo(dtype).tiny, np.inf
        actual = std.make("matmul", a, b, dtype=dtype, shape=(m, n))
        expected = sim.make("matmul", a[:5], b[:, :6].copy(), dtype=dtype, shape=(5, 6))
        assert not np.isnan(expected).any()
        assert_same_bits(actual[:5, :6].copy(), expected)
        actual[:], expected[:], a[1, -1] = 1 / 3, 1 / 3, 1
        std.call("gemm", 0.7, a, b, -0.3, actual)
        sim.call("gemm", 0.7, a[:5], b[:, :6].copy(), -0.3, expected)
        assert_same_bits(actual[:5, :6].copy(), expected)


@on_devices("dtype", ("f4",), ("f2",), ("f8",))
def test_a_factor_of_zero_reads_nothing(device, dtype):
    std = open_library(device)
    for m, n, k in [(1, 1, 1), (128, 128, 64), (3, 4, 1030)]:
        a, b = np.full((m, k), np.nan, dtype), np.full((k, n), np.inf, dtype)
        old = -whole_numbers(m, n).astype(dtype)
        result = old.copy()
        std.call("gemm", 0.0, a, b, 2.0, result)
        assert_same_bits(result, old + old)
        result[:] = np.nan
        std.call("gemm", -0.0, a, b, 0.0, result)
        assert_same_bits(result, np.zeros_like(old))


@pytest.mark.parametrize("alpha, k", [(1.0, 1), (0.0, 1), (np.inf, 0)])
def test_a_wide_result_keeps_its_range_and_digits(alpha, k):
    result = np.array([[1e300, 0.1]])
    a, b = np.zeros((1, k), "f4"), np.zeros((k, 2), "f4")
    open_library("sim").call("gemm", alpha, a, b, 1.0, result)
    assert result.tolist() == [[1e300, 0.1]]


def test_mismatched_shapes_are_refused():
    a, result = np.ones((2, 3), "f4"), np.ones((2, 2), "f4")
    with pytest.raises(libambi.AmbiError, match="a_columns"):
        open_library("sim").call("gemm", 1.0, a, np.ones((4, 2), "f4"), 0.0, result)
    assert np.all(result == 1)


@on_devices(
    "m, n, k, transposes_a, transposes_b, threads, dtype, padding",
    (32, 16, 16, False, False, 64, "f2", 8),
    (16, 64, 5, True, True, 128, "f8", 1),
    (32, 48, 32, True, False, 192, "f2", 8),
    (64, 32, 16, False, True, 64, "f2", 0),
    (32, 16, 16, True, True, 64, "f2", 3),
    (32, 16, 7, False, False, 64, "f4", 0),
    quick=0,
)
def test_tile_matmul(device, m, n, k, transposes_a, transposes_b, threads, dtype, padding):
    a, b = whole_numbers(m, k), whole_numbers(k, n)
    tiles = [
        np.pad(stored(*operand), (0, padding), constant_values=np.nan).astype(dtype)
        for operand in ((a, transposes_a), (b, transposes_b))
    ]
    entry = "two_tiles" + spell(m, n, k, transposes_a, transposes_b, threads)
    for skew in (0, 1):
        result = np.ones((m, n))
        open_library(device).call_in(compiled(SUPPORT), entry, *tiles, skew, result)
        np.testing.assert_array_equal(result, 1 + 2 * (a @ b))


@pytest.mark.parametrize(
    "sizes, threads, words",
    [
        ("32, 32, 24", 64, "`a` is too small"),
        ("32, 64, 16", 64, "`b` is too small"),
        ("32, 32, 16", 32, "multiple of 64 threads"),
        ("8, 32, 16", 64, "multiples of 16"),
        ("16, 16, 16", 64, "multiple of 8 sums"),
    ],
)
def test_unfit_tiles_do_not_compile(ambi, sizes, threads, words):
    m, n, _ = sizes.split(", ")
    source = f"""import std;
        kernel unfit(in a: f16[32, 16], in b: f16[24, 32]) groups _ in 1 threads _ in {threads} {{
            var sums: f32[{m} * {n} / GROUP_SIZE];
            std.tile_matmul[{sizes}](a, b, sums);
        }}"""
    result = ambi("check", "-", input=source)
    assert result.returncode != 0
    assert words in result.stderr


def emit_matmul(folder, target, arch, kind):
    options = ["--arch", arch, "--entry", f"matmul[{kind}, f32]"]
    options += ["--assume=small", "--assume=aligned"]
    return emit(Path("std"), folder, target, *options)[0]


@pytest.mark.slow
def test_hopper_kernels_assemble(tmp_path):
    need("ptxas")
    ptx = nvrtc(emit_matmul(tmp_path, "cuda", "sm_90", "bf16"), "-arch=compute_90a")
    assert "wgmma.mma_async" in ptx and "cp.async.cg" in ptx
    (tmp_path / "out.ptx").write_text(ptx)
    run("ptxas", "-arch=sm_90a", "-O0", "out.ptx", cwd=tmp_path, check=True)
