"""The header from `ambi emit --launcher`, compiled in each language and run where it can be."""

import shutil
from pathlib import Path

import pytest
import rocm
from toolchains import emit

from harness import ROOT, need, run

HERE = ROOT / "tests/emitted"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]
PRINTED = [
    "450003",
    "450003",
    "the length `n` is out of range",
    "104 102 100 110 108 106",
    "it requires `((plan.width > 0) && (plan.width <= 8)) && ((n % i64(plan.width)) == 0)`",
    "104 102 100 7 7 106",
    "it requires `ambi_s > 0.5`",
    "overflow",
    "1 2 3 4 5 6",
    'launched.ambi:24:5: fault: assertion failed: 100%s "sure"',
]


def build(folder, target, compiler, *flags):
    words = ["--launcher", folder / "k.h", "--strided", "a"]
    source, _ = emit(HERE / "launched.ambi", folder, target, *words)
    flags = [f'-DSOURCE="{source.name}"', "-I", folder, *flags]
    run(*compiler, HERE / "launcher_user.c", "-o", folder / "user", *flags, check=True)
    return folder / "user"


def check(user):
    assert [line.strip() for line in run(user, check=True).stdout.splitlines()] == PRINTED


def test_c(tmp_path):
    need("gcc")
    check(build(tmp_path, "c", ["gcc", "-std=c11"], *STRICT, "-fopenmp", "-lm"))


@pytest.mark.slow
def test_c_keeps_to_its_memory(tmp_path):
    need("clang")
    sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    check(build(tmp_path, "c", ["clang"], *STRICT, *sanitizers, "-lm"))


@pytest.mark.slow
@pytest.mark.parametrize("compiler", [["cc", "-std=c99"], ["c++", "-x", "c++"]], ids=["c", "c++"])
def test_opencl(tmp_path, compiler):
    need("opencl", compiler[0])
    flags = ["-DOPENCL", "-DCL_TARGET_OPENCL_VERSION=120", "-lOpenCL"]
    check(build(tmp_path, "opencl", compiler, *STRICT, *flags))


@pytest.mark.slow
def test_cuda(tmp_path):
    need("nvcc")
    libraries = Path(shutil.which("nvcc")).parents[1] / "lib"  # where pip puts the runtime
    user = build(tmp_path, "cuda", ["nvcc", "-x", "cu"], "-Werror", "all-warnings", "-L", libraries)
    need("cuda")
    check(user)


@pytest.mark.slow
def test_hip_compiles(tmp_path):
    clang, headers = rocm.HOME / "llvm/bin/clang", rocm.HOME / "headers/7"
    need(clang, headers)
    emit(HERE / "launched.ambi", tmp_path, "hip", "--launcher", tmp_path / "k.h")
    flags = ["-x", "hip", "--cuda-host-only", "-nogpulib", "-nogpuinc", "-fsyntax-only"]
    flags += ["-D__HIP_PLATFORM_AMD__", "-include", "__clang_hip_runtime_wrapper.h"]
    flags += ["--gcc-toolchain=/usr", "--sysroot=/", "--target=x86_64-linux-gnu"]
    flags += ["-isystem", headers, "-I", tmp_path, "-Wall", "-Wno-unused-function", "-Werror"]
    run(clang, *flags, "-", input='#include "out.hip"\n#include "k.h"\n', check=True)


def test_a_range_that_c_cannot_work_out_is_refused(ambi, tmp_path):
    words = ["--target", "opencl", "-o", "k.cl", "--launcher", "k.h"]
    result = ambi("emit", HERE / "reflected.ambi", *words, cwd=tmp_path)
    assert result.returncode == 1 and "cannot work out" in result.stderr
    assert "`mapped`" in result.stderr
    assert not list(tmp_path.iterdir())


def test_the_launcher_replaces_no_other_output(ambi, tmp_path):
    result = ambi(
        "emit", "-", "--target", "c", "-o", "k", "--launcher", "k", input="", cwd=tmp_path
    )
    assert result.returncode == 1 and "two outputs" in result.stderr
