"""Runs the `test` blocks of the files here, and checks what needs a device to be refused."""

import re
from pathlib import Path

import numpy as np
import pytest

BENCHMARK = "tests/bench/backward.ambi"
FILES = sorted(Path(__file__).parent.glob("*.ambi"))


def test_rules(ambi):
    ambi("test", *FILES, "--device", "sim", check=True)


@pytest.mark.slow
def test_rules_on_each_device(ambi, device):
    ambi("test", *FILES, "--device", device, check=True)


def test_an_entry_with_no_rule_is_refused_at_its_call(ambi, tmp_path):
    path = tmp_path / "sorted.ambi"
    path.write_text(
        "import std;\n@differentiable(x)\nhost fn sorted(inout x: f32[n]) {\n    std.sort(x);\n}\n"
    )
    result = ambi("run", path, "sorted_backward", "x=[2,1]", "d_x=[1,0]", "--device", "sim")
    assert result.returncode
    assert ":4:5: error: cannot differentiate `sorted`: `std.sort` has no gradient" in result.stderr


BY_HAND = {
    "stencil": ("d_u", "k=0.1", "u=random:5x7", "d_v=random:5x7"),
    "swiglu": ("d_gate", "gate=random:9", "up=random:9", "d_y=random:9"),
    "forces": ("d_at", "at=random:6", "d_force=random:6"),
    "layer_norm": ("d_x", "x=random:3x7", "gain=random:7", "d_y=random:3x7"),
}


@pytest.mark.parametrize("name", BY_HAND)
def test_the_benchmarks_agree_with_their_rules_by_hand(ambi, tmp_path, name):
    result, *words = BY_HAND[name]
    found = []
    for suffix in ("backward", "by_hand"):
        given = [f"_{w}" if w.startswith("u=") and suffix == "by_hand" else w for w in words]
        saving = "--save", f"{result}={tmp_path}/{suffix}.npy", "--device", "sim"
        ambi("run", BENCHMARK, f"{name}_{suffix}", *given, *saving, check=True)
        found.append(np.load(tmp_path / f"{suffix}.npy"))
    assert np.abs(found[0]).max() > 0.01
    np.testing.assert_allclose(*found, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", ["stencil", "swiglu", "forces"])
def test_these_gather_and_keep_no_checkpoints(ambi, name):
    words = "--target", "cuda", "--entry", f"{name}_backward"
    code = ambi("emit", BENCHMARK, *words, check=True).stdout
    assert not re.search(r"atomicAdd|__shared__|checkpoints", code)
