"""The built-ins of geometry over the whole range of each type, against long double, whose range no
step can leave."""

import functools
from pathlib import Path

import numpy as np
import pytest

import libambi
from harness import device_choices

# The digits of each type, and the exponents of its least number and of the first that is too large.
FORMATS = {
    "f16": (11, -24, 16),
    "bf16": (8, -133, 128),
    "f32": (24, -149, 128),
    "f64": (53, -1074, 1024),
}
RESULTS = np.dtype(
    [(name, "f8", 3) for name in ("cross", "normalize", "mix", "smoothstep")]
    + [(name, "f8") for name in ("dot", "length", "distance")]
)
COUNT = 3000


def ulp(kind, x):
    digits, least, _ = FORMATS[kind]
    exponent = np.where(x == 0, least, np.maximum(np.frexp(x)[1] - digits, least))
    return np.ldexp(np.longdouble(1), exponent)


def truncated(kind, x):
    return np.trunc(x / ulp(kind, x)) * ulp(kind, x)


@functools.cache
def operands(kind):
    """Vectors of a like size, which is often at an end of the range or at its square root."""
    _, least, limit = FORMATS[kind]
    generator = np.random.default_rng(1)
    sizes = generator.choice([least + 6, least // 2, 0, limit // 2 + 1, limit], (COUNT, 1, 1))
    sizes[::4] = generator.integers(least, limit, sizes[::4].shape)
    exponents = sizes - generator.choice([0, 0, 0, 1, 2, 5, 30], (COUNT, 3, 3))
    values = np.ldexp(generator.uniform(-1, 1, (COUNT, 3, 3)).astype(np.longdouble), exponents)
    values[::2, 2] = generator.choice([0, 1, 0.5, 0.1, 0.3, 0.99, 1e-4, -0.7, 3], (COUNT // 2, 3))
    values[::10, 1] = values[::10, 0]
    return truncated(kind, values)


def run(name, kind, values):
    source = Path(__file__).with_name("geometry.ambi")
    results = np.zeros(len(values), RESULTS)
    packed = values.astype("f8").reshape(len(values), -1)
    with (
        libambi.Device(name) as device,
        libambi.compile_source(source.name, source.read_text()) as program,
        device.prepare(program, f"geometry[{kind}]") as entry,
    ):
        device.call(entry, packed, results)
    return results


def references(a, b, t):
    """Each exact result, the size to which its error is relative, and how many ULP are allowed."""
    left, right = np.roll(a, -1, 1) * np.roll(b, -2, 1), np.roll(a, -2, 1) * np.roll(b, -1, 1)
    length, distance = np.sqrt((a * a).sum(1)), np.sqrt(((a - b) ** 2).sum(1))
    unit, share = a / length[:, None], np.clip((t - a) / (b - a), 0, 1)
    step = share * share * (3 - 2 * share)
    mixed = np.where(a == b, a, (1 - t) * a + t * b)
    return {
        "cross": (left - right, abs(left) + abs(right), 1.5),
        "dot": ((a * b).sum(1), abs(a * b).sum(1), 2),
        "length": (length, length, 2),
        "distance": (distance, distance, 2.5),
        "normalize": (unit, unit, 3),
        "mix": (mixed, abs((1 - t) * a) + abs(t * b), 2),
        "smoothstep": (step, step, 8),
    }


@pytest.mark.parametrize("kind", FORMATS)
def test_a_result_that_fits_is_accurate(kind):
    results = run("sim", kind, operands(kind))
    with np.errstate(all="ignore"):
        expected = references(*operands(kind).swapaxes(0, 1))
    for name, (exact, size, allowed) in expected.items():
        bound = allowed * ulp("f64" if kind == "f64" else "f32", size)
        if "16" in kind:
            bound += ulp(kind, exact) / 2
        fits = abs(exact) + bound < np.ldexp(np.longdouble(1 - 2**-8), FORMATS[kind][2])
        assert fits.mean() > 0.5
        assert (abs(results[name][fits] - exact[fits]) <= bound[fits]).all(), name


@pytest.mark.parametrize("kind", FORMATS)
def test_mix_is_monotonic_and_exact_at_its_ends(kind):
    half = ulp(kind, np.longdouble(0.5))
    steps = [-1, 0, 0.25, 0.5 - half / 2, 0.5, 0.5 + half, 0.75, 1 - half, 1, 1 + 2 * half, 2]
    values = np.repeat(operands(kind)[:500], len(steps), 0)
    values[:, 2] = np.tile(steps, 500)[:, None]
    mixed = run("sim", kind, values)["mix"].reshape(500, len(steps), 3).swapaxes(0, 1)
    a, b, _ = operands(kind)[:500].swapaxes(0, 1)
    assert (mixed[steps.index(0)] == a).all() and (mixed[steps.index(1)] == b).all()
    assert (mixed[1:] >= mixed[:-1])[:, a <= b].all() and (mixed[1:] <= mixed[:-1])[:, a >= b].all()


@pytest.mark.parametrize("device", [d for d in device_choices() if d != "sim"], indirect=True)
@pytest.mark.parametrize("kind", FORMATS)
def test_the_bits_are_the_same_everywhere(device, kind):
    actual, expected = (run(name, kind, operands(kind)).view("f8") for name in (device, "sim"))
    np.testing.assert_array_equal(actual, expected)
    assert (np.signbit(actual) == np.signbit(expected))[expected == 0].all()
