"""The bindings' declarations of the C ABI are those of the headers, on every platform."""

import sys

import pytest

from harness import ROOT, need, run

GENERATE = [sys.executable, "-B", ROOT / "runtime/bindings/declarations/generate.py", "--check"]
OTHERS = ["aarch64-linux-gnu", "x86_64-pc-windows-msvc", "arm64-apple-macos", "x86_64-apple-macos"]


def test_they_are_fresh():
    need("clang")
    result = run(*GENERATE)
    assert (result.stdout, result.stderr, result.returncode) == ("", "", 0)


@pytest.mark.slow
@pytest.mark.parametrize("platform", OTHERS)
def test_they_suit_other_platforms(platform):
    need("clang")
    run(*GENERATE, f"--target={platform}", check=True)


def test_a_renamed_constant_makes_them_stale():
    need("clang")
    result = run(*GENERATE, "-DAMBI_ERROR_FILE=AMBI_ERROR_PATH")
    assert (result.stdout.count("is stale"), result.returncode) == (4, 1)
