"""Runs the `test` blocks of each file here on every device, and on sim at several warp widths."""

import re
from pathlib import Path

import pytest

from harness import ROOT, device_choices

FILES = sorted(Path(__file__).parent.glob("*.ambi"))
SIMS = ["sim:warp=1", "sim:warp=8", "sim:warp=64", "sim:facts=on"]


@pytest.mark.parametrize("device", [*device_choices(), *SIMS], indirect=True)
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_file(ambi, path, device):
    result = ambi("test", path.relative_to(ROOT), "--device", device, check=True)
    assert re.search(r"^[1-9]\d* passed, 0 failed\n\Z", result.stdout, re.MULTILINE), result.stdout
