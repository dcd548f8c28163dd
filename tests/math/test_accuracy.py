"""Holds the math functions of every device, in every mode, against the C library's long double."""

import functools
import json
import re
import sys

import accuracy
import numpy as np
import pytest
from accuracy import FUNCTIONS, TYPES

from harness import ROOT, need, run

POINTS = 7000
# The approximations of `fast` promise nothing, but a wrong function is far beyond this.
FAST_TOLERANCE = 2.0**-11

results = functools.cache(accuracy.results)
each_type = pytest.mark.parametrize("type_name", TYPES)


@each_type
@pytest.mark.parametrize("mode", accuracy.MODES)
def test_errors_are_within_bounds(device, mode, type_name):
    beyond = []
    for name, found in results(device, type_name, mode, POINTS).items():
        error, where = accuracy.worst(name, type_name, mode, POINTS, found)
        loose = FAST_TOLERANCE / np.finfo(TYPES[type_name]).eps
        if error > (loose if mode == "fast" else accuracy.bound(name, mode)):
            beyond.append(where)
    assert not beyond, "\n".join(beyond)


@each_type
def test_reproducible_gives_the_bits_that_sim_does_in_any_mode(device, type_name):
    found = results(device, type_name, "reproducible", POINTS)
    expected = results("sim", type_name, "precise", POINTS)
    assert [name for name in found if not accuracy.same_bits(found[name], expected[name])] == []


def test_a_sweep_of_bit_patterns(ambi):
    options = ("stride=100003", "--math", "reproducible", "--device", "sim", "--json")
    worst = json.loads(ambi("run", "tests/math/every_f32.ambi", "sweep", *options).stdout)["worst"]
    assert min(worst) > 0.45 and max(worst) <= accuracy.REPRODUCIBLE_BOUND


def test_every_function_with_a_mode_is_measured():
    table = (ROOT / "compiler/ir/operations.def").read_text()
    assert set(re.findall(r'OPERATION\(\w+, "(\w+)".*\bBY_MODE\b', table)) == set(FUNCTIONS)


def test_the_measure_of_error():
    found = np.array([1 + 2.0**-22, 2.0**-149, -0.0, np.inf, np.nan, np.nan, 3e38], np.float32)
    exact = np.array([1, 0, 0, 1e39, np.nan, 1, np.inf], np.longdouble)
    assert accuracy.ulp_errors(found, exact).tolist() == [2, 1, np.inf, 0, 0, np.inf, np.inf]


def test_the_reference_agrees_with_multiple_precision():
    need("python:mpmath")
    import mpmath

    def exactly(value):
        numerator, denominator = value.as_integer_ratio()
        return mpmath.mpf(numerator) / denominator

    spelt = {
        "exp2": lambda x: 2**x,
        "log2": lambda x: mpmath.log(x, 2),
        "pow": mpmath.power,
        "lgamma": lambda x: mpmath.log(abs(mpmath.gamma(x))),
        "rsqrt": lambda x: 1 / mpmath.sqrt(x),
        "cbrt": lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)),
    }
    with mpmath.workprec(120):
        for name, function in FUNCTIONS.items():
            x, y, exact = accuracy.cases(name, "f64", False, POINTS)
            usable = (abs(exact) > 1e-300) & (abs(exact) < 1e300) & (abs(x) < 1e100)
            usable &= np.isfinite(y) & (x != 0) & ((y != 0) | (function.arity == 1))
            assert usable.sum() > 2000
            for at in np.flatnonzero(usable)[::50]:
                arguments = map(exactly, (x[at], y[at])[: function.arity])
                right = (spelt.get(name) or getattr(mpmath, name))(*arguments)
                assert abs(exactly(exact[at]) / right - 1) < 2.0**-59, (name, x[at], y[at])


@pytest.mark.slow
def test_the_coefficients_are_what_their_script_gives():
    need("python:mpmath")
    printed = run(sys.executable, "tests/math/coefficients.py", check=True).stdout
    assert printed == (ROOT / "stdlib/builtin/coefficients.ambi").read_text()
