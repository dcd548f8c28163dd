"""Each way to install the package, tried in an empty folder with no library path."""

import shutil
import sys

import pytest

from harness import BUILD, ROOT, run

ALONE = {"LD_LIBRARY_PATH": None, "AMBI_BUILD": None, "MAKEFLAGS": None, "AMBI_DEVICE": "sim"}


def built(pattern):
    (path,) = (BUILD / "packages").glob(pattern)
    return path


def git_url(folder):
    """Of a repository that holds the files as they are now, committed or not."""
    for name in ("compiler", "grammar", "runtime", "stdlib", "docs", "tests"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, folder)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost")
    for words in (("init",), ("add", "."), ("commit", "--no-gpg-sign", "-m", "Test")):
        run(*git, *words, check=True)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("way", ["wheel", "sdist", "git"])
def test_it_installs_and_runs_its_example_and_the_command(way, tmp_path):
    patterns = {"wheel": "ambi-*-abi3-*.whl", "sdist": "ambi-[0-9]*.tar.gz"}
    package = git_url(tmp_path / "repository") if way == "git" else built(patterns[way])
    site, empty = tmp_path / "site", tmp_path / "empty"
    empty.mkdir()
    # An sdist needs no generator of parsers. Building without optimization saves a minute.
    building = {"CFLAGS": "-O0", **({"BISON": "false", "RE2C": "false"} if way == "sdist" else {})}
    isolation = ["--no-build-isolation"] * (way == "sdist")
    pip = (sys.executable, "-m", "pip", "install", "--no-deps", "--no-cache-dir", *isolation)
    run(*pip, "--target", site, package, cwd=empty, env={**ALONE, **building}, check=True)

    options = {"cwd": empty, "env": {**ALONE, "PYTHONPATH": site}, "check": True}
    shutil.copy(ROOT / "examples/python/square.py", empty)
    assert run(sys.executable, "square.py", **options).stdout == "[1. 4. 9.]\n"
    where = run(sys.executable, "-c", "import ambi; print(ambi.__file__)", **options).stdout
    assert where.startswith(str(site)) and (site / "ambi/_core.pyi").exists()
    summed = run(site / "bin/ambi", "run", "std", "sum[i32]", "x=[1,2,3]", **options).stdout
    assert summed == "result = 6\n"
