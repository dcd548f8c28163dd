"""ROCm's arrays, from stand-ins for PyTorch and CuPy, on the mock of HIP and the emulator."""

import re
import sys
from pathlib import Path

import pytest
import rocm

from harness import run

SCRIPT = Path(__file__).with_name("on_the_mock_of_hip.py")


@pytest.mark.parametrize("check", re.findall(r"^def (\w+)\(\):", SCRIPT.read_text(), re.MULTILINE))
def test_on_the_mock_of_hip(check):
    settings = rocm.emulated("gfx90a", hip=True) | {"HIP_MOCK_DEVICES": 2}
    assert "misused" not in run(sys.executable, SCRIPT, check, env=settings, check=True).stdout
