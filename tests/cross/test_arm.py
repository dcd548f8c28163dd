"""The build for Linux on Arm, under qemu."""

import functools
import re

import pytest
from emulated import CROSS, SQUARES, SUM, TOOLS, install_wheel, qemu

from harness import ROOT

arm_ambi = functools.partial(qemu, CROSS / "linux-aarch64/ambi")
QUICK = ("numerics", "groups")
LANGUAGE = [
    pytest.param(path, id=path.stem, marks=[] if path.stem in QUICK else [pytest.mark.slow])
    for path in sorted(ROOT.glob("tests/language/*.ambi"))
    if "at_scale" not in path.stem
]
# A cross compiler knows no `native`.
COMPILER = """#!/bin/sh
for word; do shift; [ "$word" = -mcpu=native ] || set -- "$@" "$word"; done
aarch64-linux-gnu-gcc "$@" && aarch64-linux-gnu-objdump -d "$TMPDIR/kernel.so" >>"$0.code"
"""


@pytest.fixture
def compiler(tmp_path):
    (tmp_path / "cc").write_text(COMPILER)
    (tmp_path / "cc").chmod(0o755)
    return {"AMBI_CC": tmp_path / "cc"}


@pytest.mark.parametrize("device", ["sim", "cpu"])
@pytest.mark.parametrize("path", LANGUAGE)
def test_language(path, device, compiler):
    result = arm_ambi("test", path, "--device", device, env=compiler, check=True)
    assert result.stdout.endswith(" passed, 0 failed\n")


def test_the_cpu_uses_neon(compiler, tmp_path):
    arm_ambi("test", "examples/saxpy.ambi", "--device", "cpu", env=compiler, check=True)
    assert re.search(r"\bf(mul|mla|add)\s+v\d+\.4s", (tmp_path / "cc.code").read_text())


def test_the_output_is_that_of_this_machine(ambi):
    words = ("emit", "examples/saxpy.ambi", "--target", "cuda")
    assert arm_ambi(*words, check=True).stdout == ambi(*words, check=True).stdout


def test_the_wheel_runs(tmp_path):
    example = install_wheel("manylinux_2_28_aarch64", tmp_path / "site")
    python = TOOLS / "linux-aarch64"
    settings = ("-E", f"LD_LIBRARY_PATH={python / 'lib'}", "-E", f"PYTHONPATH={tmp_path / 'site'}")
    options = {"cwd": tmp_path, "env": {"AMBI_DEVICE": "sim"}, "check": True}
    assert qemu(*settings, python / "bin/python3", "-", input=example, **options).stdout == SQUARES
    assert qemu(tmp_path / "site/bin/ambi", *SUM, **options).stdout == "result = 6\n"
