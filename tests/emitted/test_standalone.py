"""The hosts in examples/standalone launch emitted source with no Ambi library."""

import shutil
from pathlib import Path

from toolchains import emit

from harness import ROOT, missing, need, run

EXAMPLE = ROOT / "examples/standalone"


def need_headers(*names):
    need("cc")
    for name in names:
        if run("cc", "-E", "-", input=f"#include <{name}>\n").returncode != 0:
            missing(name)


def check_host(*command):
    assert run(*command, check=True).stdout == "sum = 494802\n"
    faulted = run(*command, 100)
    assert faulted.stdout == "line 3: index 100 is out of range for x (length 100)\n"
    assert faulted.returncode == 1


def test_opencl_host(tmp_path):
    need("opencl")
    need_headers("jansson.h", "CL/cl.h")
    source, _ = emit(EXAMPLE / "gather.ambi", tmp_path, "opencl")
    host = tmp_path / "host"
    flags = ["-Wall", "-Wextra", "-Werror", "-lOpenCL", "-ljansson"]
    run("cc", EXAMPLE / "host_opencl.c", "-o", host, *flags, check=True)
    check_host(host, source, tmp_path / "out.json")


def test_cuda_host(tmp_path):
    need("nvcc")
    need_headers("jansson.h")
    source, _ = emit(EXAMPLE / "gather.ambi", tmp_path, "cuda")
    source.rename(tmp_path / "gather.cu")
    host = tmp_path / "host"
    flags = ["-Werror", "all-warnings", "-I", tmp_path, "-ljansson"]
    flags += ["-L", Path(shutil.which("nvcc")).parents[1] / "lib"]  # where pip puts the runtime
    run("nvcc", EXAMPLE / "host_cuda.cu", "-o", host, *flags, check=True)
    need("cuda")
    check_host(host, tmp_path / "out.json")


def test_c_host(tmp_path):
    need("gcc")
    emit(EXAMPLE / "gather.ambi", tmp_path, "c")[0].rename(tmp_path / "gather.c")
    host = tmp_path / "host"
    flags = ["-O3", "-fopenmp", "-Wall", "-Wextra", "-Werror", "-I", tmp_path]
    run("gcc", EXAMPLE / "host_c.c", "-o", host, *flags, check=True)
    assert run(host, check=True).stdout == "sum = 99000\n"
    assert run(host, 100).stdout == "index 100 is out of range (length 100)\n"
