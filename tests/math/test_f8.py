"""Holds the conversion of every value to the 8-bit floats against a search of their tables."""

import json

import numpy as np
import pytest

FILE = "tests/math/every_f8.ambi"
NAN = 0x7F
# Bits of fraction, the exponent's bias, and the count of finite codes without a sign.
FORMATS = {"f8e4m3": (3, 7, 127), "f8e5m2": (2, 15, 124)}
each_format = pytest.mark.parametrize("kind", FORMATS)


def ties(kind):
    """The numbers halfway from each code to the next."""
    bits, bias, count = FORMATS[kind]
    exponent, fraction = np.divmod(np.arange(count), 2**bits)
    values = ((exponent > 0) + fraction / 2**bits) * 2.0 ** (np.maximum(exponent, 1) - bias)
    return (values[:-1] + values[1:]) / 2


def nearest(kind, x):
    down, up = (np.searchsorted(ties(kind), abs(x), side) for side in ("left", "right"))
    return np.where(np.isnan(x), NAN, np.where(down % 2 == 0, down, up) | np.signbit(x) << 7)


def run(ambi, entry, device):
    return json.loads(ambi("run", FILE, entry, "--device", device, "--json", check=True).stdout)


@pytest.mark.slow
@each_format
@pytest.mark.parametrize("source", ["f16", "bf16", "i16"])
def test_every_value_of_16_bits(ambi, device, source, kind):
    bits = np.arange(65536, dtype=np.uint32)
    short = bits.astype(np.uint16)
    x = {"f16": short.view("f2"), "bf16": (bits << 16).view("f4"), "i16": short.view("i2")}[source]
    with np.errstate(invalid="ignore"):
        wanted = nearest(kind, x.astype(float))
    assert run(ambi, f"codes_of[{source}, {kind}]", device)["codes"] == wanted.tolist()


@pytest.mark.slow
@each_format
def test_every_f32(ambi, device, kind):
    if device.startswith("sim"):
        pytest.skip("sim would take hours")
    halfway = ties(kind).astype(np.float32).view(np.uint32)
    starts = [0, *(halfway + (np.arange(len(halfway)) + 1) % 2).tolist()]
    first = [0] * 256
    first[: len(starts)] = starts
    first[128 : 128 + len(starts)] = [2**31 + start for start in starts]
    first[NAN] = 0xFF800001
    wanted = {"changes": 2 * len(starts) + 2, "first": first}
    assert run(ambi, f"changes_of[{kind}]", device) == wanted
