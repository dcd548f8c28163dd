"""The `cpu` device: its compiler, its cache, its threads, and its place among the others."""

import importlib.util
import json
import os
import resource
import shutil
from pathlib import Path

import pytest

from harness import need

SAXPY = ("run", "examples/saxpy.ambi", "saxpy", "a=2", "x=[1,2]", "y=[10,20]")
RESULT = "y = [12, 24]\n"


@pytest.fixture
def saxpy(ambi, tmp_path):
    need("cpu")
    own = {"AMBI_CACHE_DIR": tmp_path / "cache", "AMBI_LOG": 1}
    return lambda **env: ambi(*SAXPY, "--device", "cpu", env={**own, **env})


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_with_no_compiler_it_is_absent_and_says_why(ambi, saxpy, tmp_path):
    bare = {"PATH": tmp_path, "HOME": tmp_path, "VIRTUAL_ENV": None, "CONDA_PREFIX": None}
    listing = json.loads(ambi("devices", "--json", env=bare).stdout)
    assert "cpu" not in [device["id"] for device in listing["devices"]]
    assert "pip install 'ambi[cpu]'" in listing["missing"]["cpu"]
    result = saxpy(AMBI_CC="cc -O2")
    assert result.returncode == 1 and "AMBI_CC is `cc -O2`" in result.stderr


def test_it_comes_before_an_opencl_cpu(ambi):
    need("cpu", "opencl")
    if any(device["is_gpu"] for device in json.loads(ambi("devices", "--json").stdout)["devices"]):
        pytest.skip("a GPU comes first")

    def chosen(**env):
        result = ambi("bench", *SAXPY[1:], "--json", "--runs", 1, env=env, check=True)
        return json.loads(result.stdout)["device"]

    assert (chosen(), chosen(AMBI_CC="absent")) == ("cpu", "opencl:0")


def test_no_shell_sees_the_compilers_path_or_the_temporary_folder(saxpy, tmp_path):
    folder = tmp_path / "a b;$(touch x)'\"é"
    folder.mkdir()
    compiler = script(folder / "c c", 'exec cc "$@"')
    assert saxpy(AMBI_CC=compiler, TMPDIR=folder).stdout == RESULT
    assert list(folder.iterdir()) == [compiler]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("echo no headers >&2; exit 1", "no headers"),
        ("exit 0", "it made no library"),
        ("kill -9 $$", "ended by signal 9"),
    ],
)
def test_a_broken_compiler_is_named_and_not_taken_for_a_bug(saxpy, tmp_path, body, words):
    result = saxpy(AMBI_CC=script(tmp_path / "cc", body))
    assert result.returncode == 1 and words in result.stderr and "bug" not in result.stderr


def test_the_cache_serves_only_the_same_compiler(saxpy, tmp_path):
    compiler = script(tmp_path / "cc", f'echo >> {tmp_path}/runs; exec cc "$@"')
    runs = []
    for age in (0, 0, 1):
        os.utime(compiler, (age, age))
        assert saxpy(AMBI_CC=compiler).stdout == RESULT
        runs.append(len((tmp_path / "runs").read_text()))
    assert runs == [1, 1, 2]


def test_pips_compiler_is_found_and_runs_the_language(ambi, tmp_path):
    need("python:ziglang")
    package = Path(importlib.util.find_spec("ziglang").origin).parent
    bare = {"PATH": tmp_path, "PYTHONPATH": package.parent, "AMBI_CACHE": "off"}
    assert "with " + str(package / "zig") in ambi("devices", env=bare).stdout
    files = [f"tests/language/{name}.ambi" for name in ("cpu", "groups", "numerics")]
    ambi("test", *files, "--device", "cpu", env=bare, check=True)


def test_clang_runs_the_language(ambi):
    need("clang")
    files = [f"tests/language/{name}.ambi" for name in ("cpu", "operations_float", "faults")]
    ambi("test", *files, "--device", "cpu", env={"AMBI_CC": shutil.which("clang")}, check=True)


@pytest.mark.parametrize("threads", [1, 7])
def test_any_number_of_threads_gives_the_same_results(ambi, threads):
    files = ["tests/language/schedules.ambi", "tests/language/faults_at_scale.ambi"]
    ambi("test", *files, "--device", "cpu", env={"AMBI_THREADS": threads}, check=True)


@pytest.mark.parametrize("threads", ["0", "two", "-1", "1025"])
def test_a_wrong_number_of_threads_is_refused(saxpy, threads):
    assert "AMBI_THREADS is a number from 1 to 1024" in saxpy(AMBI_THREADS=threads).stderr


@pytest.mark.parametrize("name", ["cpu", "opencl:portable"])
def test_a_failed_allocation_is_an_error(ambi, name):
    need(name.partition(":")[0])
    buffers = "".join(f"buffer x{i}: u8[n] = 1; assert(x{i}[n - 1] == 1);" for i in range(8))
    source = f"host fn f(n: i64) {{ {buffers} }}"

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    few_threads = {"AMBI_THREADS": 2, "POCL_MAX_PTHREAD_COUNT": 2}
    words = ("run", "-", "f", f"n={200 << 20}", "--device", name)
    result = ambi(*words, input=source, preexec_fn=limit, env=few_threads)
    assert result.returncode == 1 and "cannot allocate" in result.stderr, result.stderr
