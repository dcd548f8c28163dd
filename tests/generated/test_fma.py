"""`fma` on 16-bit floats rounds once, even where a device must compute it in `f32`."""

import numpy as np
import pytest
from judge import open_device

import libambi

SOURCE = """kernel fused(in a: T[n], in b: T[n], in c: T[n], out y: u16[n]) for i in n {
    let sum = fma(a[i], b[i], c[i]);
    y[i] = is_nan(sum) ? 0xFFFF : bitcast[u16](sum);
}"""


def operands(count):
    """Few bits in the factors make ties likely. Their exponents reach past both ends."""
    random = np.random.default_rng(1)
    a, b, c = random.integers(0, 1 << 16, (3, count), dtype=np.uint16)
    b &= np.uint16(0xFFFF) << random.integers(0, 10, count, dtype=np.uint16)
    c &= random.choice(np.uint16([0xFFFF, 0xFFFF, 0x80FF, 0x8000]), count)
    return a, b, c


@pytest.mark.parametrize("kind", ["f16", "bf16"])
def test_a_device_agrees_with_sim(device, kind):
    if device == "sim":
        pytest.skip("tests/unit/ holds sim to MPFR")
    count = 300_000
    expected, found = np.zeros((2, count), np.uint16)
    with libambi.compile_source("fused.ambi", f"const T = {kind};\n{SOURCE}") as program:
        for name, y in (("sim:races=off", expected), (device, found)):
            with open_device(name).prepare(program, "fused") as entry:
                open_device(name).call(entry, *operands(count), y)
    np.testing.assert_array_equal(found, expected)


def test_it_needs_no_f64(ambi):
    source = f"const T = bf16;\n{SOURCE}"
    assert "double" not in ambi("emit", "-", "--target", "opencl", input=source, check=True).stdout
