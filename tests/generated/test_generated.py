"""A short seeded run of generated programs on every device, and tests of the tools behind it."""

import re
import sys

import judge
import numpy as np
import pytest
from programs import generate
from tree import reduce, render

from harness import run

COMPARE = (sys.executable, "tests/generated/compare.py")


def test_a_device_agrees_with_sim(device, tmp_path):
    options = ("--kernels", 400) if device == "sim" else ("--kernels", 30, "--device", device)
    result = run(*COMPARE, *options, "--out", tmp_path, check=True)
    counted = re.search(rf"^{device}\S*: (\d+) kernels", result.stdout, re.MULTILINE)
    assert int(counted[1]) >= options[1]


@pytest.mark.slow
def test_a_device_agrees_with_sim_at_greater_length(device, tmp_path):
    options = ("--kernels", 2000) if device == "sim" else ("--kernels", 200, "--device", device)
    run(*COMPARE, "--seed", 2, *options, "--jobs", 2, "--out", tmp_path, check=True, timeout=600)


@pytest.mark.parametrize("count", [3, pytest.param(24, marks=pytest.mark.slow)])
def test_reductions_agree_with_sim(device, count, tmp_path):
    options = ("--family", "reductions", "--kernels", count, "--jobs", 2, "--out", tmp_path)
    run(*COMPARE, *options, *("--device", device) * (device != "sim"), check=True, timeout=600)


@pytest.mark.parametrize("count", [2, pytest.param(12, marks=pytest.mark.slow)])
def test_tile_kernels_agree_with_sim(device, count, tmp_path):
    options = ("--family", "tiles", "--kernels", count, "--jobs", 2, "--out", tmp_path)
    device = "sim:warp=32" if device == "sim" else device
    run(*COMPARE, *options, "--device", device, check=True, timeout=600)


def test_a_wrong_line_a_wrong_bit_a_stray_write_and_a_wrong_fault_are_noticed():
    program = generate(1, 0)
    source, body = render(program.root), program.may_fault.index(False)
    expected, found = judge.run(program, source, judge.REFERENCE, [body, body])
    assert expected.status == 0 and expected.arrays[2].any()
    assert judge.judge(program, expected, found) is None
    found.printed.append("line")
    assert judge.judge(program, expected, found)[0] == "other text"
    found.arrays[2][program.outputs[2].start] ^= np.uint64(1)
    assert judge.judge(program, expected, found)[0] == "other bits"
    found.arrays[0][0] = 1
    assert judge.judge(program, expected, found)[0] == "a write outside an argument"
    here, there = (judge.Outcome(2, f"a.ambi:{line}:1: fault: x") for line in (1, 2))
    assert "fault" in judge.judge(program, here, there)[0]


def test_reduction_keeps_what_matters_and_little_else():
    root = generate(1, 0).root
    before = render(root)
    reduce(root, lambda: "max(" in render(root), seconds=20)
    assert "max(" in render(root) and len(render(root)) < len(before) / 2
