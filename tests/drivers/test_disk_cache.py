"""The disk cache with a real driver, as a user meets it. tests/unit/cache.c has the rest."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import devices, need

MAIN = """
import "helper.ambi" as helper;
kernel apply(inout x: i32[n]) for i in n { x[i] = helper.f(x[i]); }
"""


@pytest.fixture
def apply(ambi, tmp_path):
    need("opencl")
    device = min(name for name in devices() if name != "sim")
    (tmp_path / "main.ambi").write_text(MAIN)

    def apply_with(factor=None):
        if factor:
            helper = f"pub fn f(v: i32) -> i32 {{ return v * {factor}; }}\n"
            (tmp_path / "helper.ambi").write_text(helper)
        arguments = ["run", "main.ambi", "apply", "x=[1,2]", "--device", device]
        env = {"AMBI_CACHE_DIR": tmp_path / "cache"}
        return ambi(*arguments, cwd=tmp_path, env=env, check=True).stdout

    return apply_with


def test_programs_that_differ_only_in_an_import(apply, tmp_path):
    assert [apply(3), apply(5), apply(3)] == ["x = [3, 6]\n", "x = [5, 10]\n", "x = [3, 6]\n"]
    entries = list((tmp_path / "cache").iterdir())
    assert len(entries) == 2

    # A driver would crash on these.
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-100])
    assert apply(5) == "x = [5, 10]\n"


def test_pocls_own_settings_are_in_the_key(ambi, tmp_path):
    need("opencl")
    arguments = "run", "std", "iota[i32]", "n=2", "--device", "opencl:pocl"
    for flags in (None, "-cl-opt-disable", None):
        env = {"AMBI_CACHE_DIR": tmp_path, "POCL_EXTRA_BUILD_FLAGS": flags}
        assert ambi(*arguments, env=env, check=True).stdout == "x = [0, 1]\n"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.slow
def test_64_processes_on_one_empty_cache(apply, tmp_path):
    apply(3)
    next((tmp_path / "cache").iterdir()).unlink()
    (tmp_path / "cache").rmdir()
    with ThreadPoolExecutor(64) as pool:
        assert set(pool.map(apply, [None] * 64)) == {"x = [3, 6]\n"}
    assert len(list((tmp_path / "cache").iterdir())) == 1
