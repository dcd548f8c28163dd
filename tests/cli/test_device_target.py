"""`--device` stands for all that the device is, where the command makes code."""

import json

import pytest

from harness import AMBI, STAND_INS, library_path, run

FACTS = """kernel k(in x: i32[n], out y: i32[n]) for i in n {
    const if SHARED_BYTES == 1 << 30 { y[i] = x[x[i]] + 12345; } else { y[i] = 0; }
}"""


@pytest.fixture
def on_stand_in():
    """Its OpenCL device has a gigabyte of local memory, and no `f64`."""
    env = {"LD_LIBRARY_PATH": library_path(STAND_INS)}
    return lambda source, *words: run(AMBI, *words, "-", input=source, env=env)


def test_emit_has_the_devices_properties(on_stand_in):
    assert "12345" in on_stand_in(FACTS, "emit", "--device", "opencl").stdout
    assert "12345" not in on_stand_in(FACTS, "emit", "--target", "opencl").stdout


def test_a_device_without_f64_gets_no_double(on_stand_in):
    result = on_stand_in("kernel k(inout y: f64) { y *= y; }", "emit", "--device", "opencl")
    assert (result.returncode, result.stdout) == (1, "")
    assert "f64" in result.stderr.splitlines()[0]


def test_the_checks_listed_are_the_devices(on_stand_in):
    def checks(*words):
        return json.loads(on_stand_in(FACTS, "check", "--checks", "--json", *words).stdout)[
            "checks"
        ]

    assert (len(checks("--device", "opencl")), len(checks())) == (1, 0)
