"""What the tests of the examples share."""

import functools
import json

import numpy as np
import pytest

from harness import AMBI, device_choices, run


@functools.cache
def is_gpu(device):
    report = json.loads(run(AMBI, "devices", "--json", check=True).stdout)
    return any(listed["id"] == device and listed["is_gpu"] for listed in report["devices"])


def large(device, on_cpu, on_gpu):
    """A GPU gets the larger size through either of its drivers."""
    return on_gpu if is_gpu(device) else on_cpu


def slow_to_build(test):
    """Runs the test on every device, but only under --slow where an OpenCL CPU must build it."""
    choices = [
        pytest.param(
            name, marks=[pytest.mark.slow] if "opencl:" in name and not is_gpu(name) else []
        )
        for name in device_choices()
    ]
    return pytest.mark.parametrize("device", choices, indirect=True)(test)


def noise(*shape):
    return np.random.default_rng(shape).random(shape, np.float32)


def samples(h, w, side):
    """The y and x of `side` by `side` evenly spaced points in each pixel: [h, side, w, side]."""
    grid = (np.mgrid[: h * side, : w * side] + 0.5) / side
    return grid.reshape(2, h, side, w, side)
