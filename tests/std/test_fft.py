"""Fourier transforms: their error against NumPy's in f64, and their bits against sim's."""

import functools

import numpy as np
import pytest
from library import assert_same_bits, open_library, random_data

import libambi
from harness import ROOT, need

SMALL_GPU = "sim:warp=64,threads=256,shared=32768,order=1"

# Each case is an entry, a size of float, and the shape of the signal. Batches end inside a tile.
GROUPS = {
    "short": [f"fft f4 5x{n}" for n in (1, 2, 3, 4, 8, 13, 16, 31, 34, 49, 60)],
    "rows": ["fft f4 3x1000", "ifft f4 3x1024", "fft f4 2x1001", "fft f4 1x2187", "fft f4 2x899"],
    "double": ["fft f8 3x1000", "ifft f8 1x4096", "fft f8 70x19", "ifft f8 2x101", "fft f8 1x5000"],
    "split": ["fft f4 1x4096", "ifft f4 1x8192", "fft f4 1x10000"],
    "long": ["fft f4 2x17640", "rfft f4 1x32768"],
    "primes": ["fft f4 3x37", "ifft f4 2x74", "fft f4 2x1009", "ifft f4 1x2053"],
    "real": [f"{entry} f4 3x{n}" for entry in ("rfft", "irfft") for n in (1, 2, 9, 100, 41, 82)],
    "planes": ["fft2 f4 2x12x10", "ifft2 f4 2x37x3", "rfft2 f4 2x5x8", "irfft2 f8 2x6x7"],
    "tall": ["fft2 f4 1x1280x3", "ifft2 f4 1x541x2"],
    "volumes": [f"{entry}3 f4 2x3x4x6" for entry in ("fft", "ifft", "rfft", "irfft")],
}
# A CPU's OpenCL takes a second or two to build each kernel.
ON_A_CPU = ["fft f4 19x60", "irfft f8 3x9"]
MORE_ON_A_CPU = ["irfft f8 3x37", "ifft f4 2x17640", "rfft2 f4 2x17x64", "fft f4 1x2053"]
# Too long for sim: three passes, and a chirp whose squares need 64 bits.
ON_A_GPU = ["fft f4 2x1048576", "ifft f8 1x1594323", "fft f4 1x8388608", "fft f4 2x100003"]


def lanes(array):
    if array.dtype.kind != "c":
        return array
    return array.view(array.real.dtype).reshape(*array.shape, 2)


def has_large_prime(n):
    for factor in range(2, 32):
        while n % factor == 0:
            n //= factor
    return n > 1


class Case:
    def __init__(self, text):
        self.text = text
        self.entry, size, shape = text.split()
        self.kind = self.entry.rstrip("23")
        self.real = np.dtype(size)
        self.complex = np.result_type(self.real, np.complex64)
        batch, *self.lengths = map(int, shape.split("x"))
        stored = [batch, *self.lengths]
        if self.kind == "irfft":
            stored[-1] = stored[-1] // 2 + 1
        self.x = random_data(self.real, (*stored, 2)).view(self.complex)[..., 0]
        if self.kind == "rfft":
            self.x = self.x.real.copy()
        wide = self.x.astype(np.result_type(self.x, np.float64))
        axes = range(1, len(stored))
        self.expected = getattr(np.fft, self.kind + "n")(wide, self.lengths, axes)

    def run(self, call):
        y = np.full(
            self.expected.shape, np.nan, self.real if self.kind == "irfft" else self.complex
        )
        call(self.entry, lanes(self.x), lanes(y))
        return y

    def check(self, y):
        """The bound of docs/transforms.md."""
        bound = np.finfo(self.real).eps * np.sqrt(1 + np.log2(np.prod(self.lengths)))
        bound *= 2 if any(map(has_large_prime, self.lengths)) else 1
        error = np.linalg.norm(y - self.expected) / np.linalg.norm(self.expected)
        assert error <= bound, self.text


@functools.cache
def on_sim(text):
    case = Case(text)
    return case, case.run(open_library("sim").call)


def check_cases(call, texts):
    for text in texts:
        case, from_sim = on_sim(text)
        y = case.run(call)
        case.check(y)
        assert_same_bits(y, from_sim)


def open_gpu(backend):
    need("cuda")
    return open_library(backend)


@pytest.mark.parametrize("group", GROUPS)
def test_on_a_small_gpu(group):
    check_cases(open_library(SMALL_GPU).call, GROUPS[group])


@pytest.mark.parametrize("backend", ["cuda", "opencl"])
@pytest.mark.parametrize("group", GROUPS)
def test_on_a_real_gpu(group, backend):
    check_cases(open_gpu(backend).call, GROUPS[group])


def test_every_device(device):
    check_cases(open_library(device).call, ON_A_CPU)


@pytest.mark.slow
def test_more_on_every_device(device):
    check_cases(open_library(device).call, MORE_ON_A_CPU)


@pytest.mark.slow
def test_every_short_length():
    check_cases(
        open_library("sim:warp=1,shared=49152").call, (f"fft f4 3x{n}" for n in range(1, 150))
    )


@pytest.mark.parametrize("text", ON_A_GPU)
@pytest.mark.parametrize("backend", ["cuda", "opencl"])
def test_long_rows(backend, text):
    std = open_gpu(backend)
    case = Case(text)
    case.check(case.run(std.call))


def source(prelude=""):
    """The transforms as a program of their own, whose private kernels are entries."""
    files = [ROOT / "stdlib/complex.ambi", *sorted(ROOT.glob("stdlib/fft*.ambi"))]
    return prelude + "".join(file.read_text() for file in files)


def test_the_path_for_cpus_on_sim():
    """So little shared memory makes a row of 17640 take four passes."""
    with libambi.compile_source("fft.ambi", source("const IS_CPU = true;\n")) as program:
        call = functools.partial(open_library("sim:shared=16384").call_in, program)
        check_cases(call, [*ON_A_CPU, *GROUPS["planes"], "fft f4 2x17640", "rfft f4 3x9"])


@pytest.mark.parametrize(
    "text", ["fft f4 3x60", "ifft f4 1x8192", "fft f4 2x37", "ifft f4 1x2053", "fft2 f4 2x12x10"]
)
def test_in_place(text):
    case, expected = on_sim(text)
    x = case.x.copy()
    open_library(SMALL_GPU).call(case.entry, lanes(x), lanes(x))
    assert_same_bits(x, expected)


def test_narrow_floats_are_refused():
    with pytest.raises(libambi.AmbiError, match="takes `f32` or `f64`"):
        open_library("sim").make("fft", np.zeros((1, 4, 2), "f2"), dtype="f2", shape=(1, 4, 2))


def test_an_impulse_gives_exact_ones_and_an_empty_batch_nothing():
    std = open_library("sim")
    impulse = np.zeros((1, 360), "c8")
    impulse[0, 0] = 1
    y = std.make("fft", lanes(impulse), dtype="f4", shape=(1, 360, 2))
    np.testing.assert_array_equal(y, lanes(np.ones_like(impulse)))
    for shape in [(0, 37, 2), (3, 0, 2)]:
        assert std.make("ifft", np.zeros(shape, "f4"), dtype="f4", shape=shape).size == 0


@pytest.mark.parametrize("n", [64, 60, 37, 17_640])
def test_an_inverse_fits_where_its_sums_would_not(n):
    spectrum = np.full((1, n, 2), 1e38, "f4")
    y = open_library("sim").make("ifft", spectrum, dtype="f4", shape=spectrum.shape)
    np.testing.assert_allclose(y[0], np.eye(n, 1) * spectrum[0], atol=1e32)


def test_rows_do_not_mix():
    x = random_data("f4", (3, 41, 2))
    x[1, 5, 0] = np.nan
    y = open_library("sim").make("fft", x, dtype="f4", shape=x.shape)
    assert np.isnan(y).any(axis=(1, 2)).tolist() == [False, True, False]


def test_irfft_ignores_the_parts_that_a_real_signal_lacks():
    x = np.array([[[4, np.nan], [0, 0], [0, np.inf]]], "f4")
    assert open_library("sim").make("irfft", x, dtype="f4", shape=(1, 4)).tolist() == [[1] * 4]


@pytest.mark.parametrize(
    "entry, x, y, words",
    [("rfft", (1, 8), (1, 8, 2), "`y`"), ("rfft", (1, 0), (1, 1, 2), "n > 0")],
)
def test_wrong_shapes_are_refused(entry, x, y, words):
    with pytest.raises(libambi.AmbiError, match=words):
        open_library("sim").make(entry, np.zeros(x, "f4"), dtype="f4", shape=y)
