"""Ambi on the machine's OpenCL, behind a mock of the limits of Apple's."""

import pytest

from harness import BUILD, need

HALVES = """
{mode} kernel halve(inout y: f32[n]) for i in n {{ y[i] *= 0.5; }}
test "a subnormal" {{
    buffer y: f32[2] = [3, 0x1p-126];
    halve(y);
    assert(y[0] == 1.5 && y[1] == {expected});
}}
"""


@pytest.fixture
def limited(ambi):
    need("opencl")
    mock = BUILD / "tests/drivers/apple_limits.so"
    settings = {
        "LD_PRELOAD": mock,
        "AMBI_DEVICE": "opencl",
        "AMBI_CACHE": "off",
        "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0",
    }
    return lambda *words, **options: ambi(*words, env=settings, **options)


def test_the_listing_gives_the_limits(limited):
    limits = "group 256, shared memory 32 KiB, no f64, no 64-bit atomics, flushes subnormals"
    assert limits in limited("devices", check=True).stdout.replace("32.0", "32")


@pytest.mark.parametrize(("mode", "expected"), [("", "0"), ("@math(reproducible)", "0x1p-127")])
def test_only_reproducible_keeps_a_subnormal(limited, mode, expected):
    limited("test", "-", input=HALVES.format(mode=mode, expected=expected), check=True)


def test_f64_is_refused_with_its_line(limited):
    source = 'kernel k(inout y: f32) {\n y = f32(f64(y) / 3); }\ntest "t" { buffer y: f32; k(y); }'
    result = limited("test", "-", input=source)
    assert "`f64`" in result.stdout + result.stderr
    assert ":2:" in result.stdout + result.stderr


@pytest.mark.slow
def test_reproducible_is_exact_in_software(limited):
    limited("test", "--math", "reproducible", "tests/drivers/subnormals.ambi", check=True)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["saxpy", "transpose", "life"])
def test_examples_run(limited, name):
    limited("test", f"examples/{name}.ambi", check=True)
