"""Calls the standard library on NumPy arrays, and chooses the devices, lengths and data to try."""

import ctypes as c
import functools
import os
from pathlib import Path

import numpy as np
import pytest

import libambi
from harness import device_choices, need_device

KINDS = dict(
    zip(
        ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "bf16", "f4", "f8"],
        range(1, 14),
    )
)
SIGNED, UNSIGNED, FLOAT, HOST, STRUCT = 1, 2, 3, 5, 16
ALLOCATIONS = 2
USERS = Path(__file__).with_name("users.ambi")

# Between them, these take every path that a GPU can.
SIMS = [
    "sim:warp=1,threads=256,shared=32768",
    "sim:warp=8,order=1",
    "sim:warp=64,threads=256,shared=32768,sync=off",
    "sim:order=7,shared=49152",
]
SLOW_SIMS = ["sim:warp=64,order=1", "sim:sync=off,order=3", "sim:threads=256,shared=32768,order=1"]


def widening(entry, dtype):
    """The entry with that type of result, which is never inferred for a returned value."""
    dtype = np.dtype(dtype)
    return f"{entry}[R = {dtype.kind}{8 * dtype.itemsize}]"


def as_argument(value):
    if isinstance(value, int):
        return libambi.Arg(kind=SIGNED if value < 2**63 else UNSIGNED, value=value)
    if isinstance(value, float):
        return libambi.Arg(kind=FLOAT, value=int(np.float64(value).view(np.int64)))
    assert value.flags.c_contiguous
    return libambi.Arg(
        kind=HOST,
        type=KINDS.get(value.dtype.str[1:], STRUCT),
        rank=value.ndim,
        data=value.ctypes.data,
        element_size=value.itemsize,
        shape=value.shape,
    )


@functools.cache
def compiled(path=None):
    """The program in that file, or std itself."""
    if path is None:
        return libambi.Handle("program", "ambi_compile_std", None)
    return libambi.compile_source(path.name, path.read_text())


class Library:
    """`call` runs an entry of std, or of users.ambi if its name starts with `try_`."""

    def __init__(self, name):
        self.name = name
        self.device = libambi.Device(name)
        # An emulated card is as slow as sim, so it gets the same sizes.
        is_emulated = "AMD_ARCH" in os.environ
        self.is_sim = name.startswith("sim") or is_emulated
        self.is_gpu = bool(self.device.number(libambi.INFO_IS_GPU)) and not is_emulated

    def call(self, entry, *values):
        self.call_in(compiled(USERS if entry.startswith("try_") else None), entry, *values)

    def call_in(self, program, entry, *values):
        arguments = (libambi.Arg * len(values))(*map(as_argument, values))
        count = c.c_size_t(len(values))
        libambi.attempt("ambi_call", self.device, program, entry.encode(), arguments, count)

    def make(self, entry, *values, dtype, shape=()):
        """Calls an entry whose last parameter is its result, which starts as junk."""
        result = np.empty(shape, dtype)
        result.reshape(-1).view(np.uint8)[:] = 0xA5
        self.call(entry, *values, result)
        return result

    def lengths(self, longest_on_sim):
        """Small ones, some drawn with a seed, and the longest last."""
        longer = [] if self.is_sim else [65536, 300_007] + [5_000_011] * self.is_gpu
        generator = np.random.default_rng([longest_on_sim, *self.name.encode()])
        limit, count = (longest_on_sim / 2, 1) if self.is_sim else (200_000, 12)
        drawn = (limit ** generator.uniform(0.3, 1, count)).astype(int).tolist()
        return [0, 1, 2, 33, 1000, *drawn, longest_on_sim, *longer]

    def allocations(self):
        return libambi.library().ambi_device_counter(self.device, ALLOCATIONS)


@functools.cache
def open_library(name):
    need_device(name)
    return Library(name)


def on_devices(*cases, slow_to_build=False):
    """Runs a test as `test(std, case)`. Every device gets the first case. The others are for plain
    sim, cpu and GPUs, since a build on a CPU's OpenCL is slow."""

    def decorate(test):
        def run(device, case):
            std = open_library(device)
            for each in cases[case : None if std.is_gpu and case == 0 else case + 1]:
                test(std, each)

        runs = [(device, 0) for device in SIMS]
        for device in device_choices():
            is_slow = slow_to_build and device.startswith("opencl")
            runs.append(pytest.param(device, 0, marks=[pytest.mark.slow] * is_slow))
        runs += [("sim", case) for case in range(1, len(cases))]
        runs += [pytest.param("cpu", case, marks=pytest.mark.slow) for case in range(1, len(cases))]
        runs += [pytest.param(device, 0, marks=pytest.mark.slow) for device in SLOW_SIMS]
        run.__name__ = test.__name__
        return pytest.mark.parametrize("device, case", runs)(run)

    return decorate


def random_data(dtype, shape, seed=0):
    generator = np.random.default_rng([seed, *np.atleast_1d(shape)])
    if np.dtype(dtype).kind == "f":
        return generator.standard_normal(shape).astype(dtype)
    limits = np.iinfo(dtype)
    return generator.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def awkward_data(dtype, n):
    """Few distinct values, with the extremes, and for floats both zeros and several NaNs."""
    if np.dtype(dtype).kind == "f":
        limits = np.finfo(dtype)
        values = np.array([np.nan, -np.nan, np.nan, np.inf, -np.inf, 0, -0.0, 1, -1], dtype)
        values.view(f"u{values.itemsize}")[2] += 1
        values = np.append(values, [limits.min, limits.max, limits.smallest_subnormal])
    else:
        limits = np.iinfo(dtype)
        values = np.array([limits.min, limits.max, 0, 1, limits.max // 2 + 1], dtype)
    return np.random.default_rng(n).choice(values, n)


def varied_data(std, dtype, longest_on_sim):
    """Random data of each length, and then sorted, reversed, constant and awkward data."""
    for n in std.lengths(longest_on_sim):
        yield random_data(dtype, n)
    n = 700 if std.is_sim else 70_001
    ascending = np.sort(random_data(dtype, n))
    yield from (ascending, ascending[::-1].copy(), np.full(n, ascending[1]), awkward_data(dtype, n))


def assert_same_bits(actual, expected):
    expected = np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if actual.tobytes() != expected.tobytes():
        np.testing.assert_array_equal(actual, expected)
        pytest.fail("the values are equal, but their bits are not")


def assert_same_values(actual, expected):
    """The same bits, but for those of a NaN that arithmetic made."""
    assert_same_bits(
        *(
            np.where(x == x, x, x.dtype.type(np.nan)) if x.dtype.kind == "f" else x
            for x in (actual, expected)
        )
    )


# Maps x -> scale * x + shift, of users.ambi. They compose associatively but do not commute, and
# their layout has padding.
AFFINE = np.dtype([("scale", "u8"), ("shift", "u4")], align=True)
NO_CHANGE = np.array((1, 0), AFFINE)


def random_maps(n):
    maps = np.zeros(n, AFFINE)
    maps["scale"], maps["shift"] = random_data("u8", n) | np.uint64(1), random_data("u4", n)
    return maps
