"""A virtual environment's NVRTC is found though the environment was never activated."""

import os
import shutil
import sys

import pytest

from harness import AMBI, BUILD, STAND_INS, run

# Older than any that CUDA 13 takes, so that a system's NVRTC 13 is passed over.
WORDS = ["build", "-", "--arch", "sm_50", "-o", "-"]
KERNEL = "kernel k(out y: i32) { y = 1; }"
SCRIPT = f"""
import ctypes as c, os, sys
ambi, program, error = c.CDLL(sys.argv[1]), c.c_void_p(), c.c_void_p()
os.chdir("/")
ambi.ambi_compile(b"k", b"{KERNEL}", None, c.byref(program), None)
ambi.ambi_binaries_build(program, b"sm_50", None, c.c_size_t(0), c.byref(c.c_void_p()), None)
"""
UNSET = dict.fromkeys(
    ["AMBI_NVRTC", "VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", "LD_LIBRARY_PATH"]
)
PACKAGES = "lib/python3.12/site-packages"


@pytest.fixture
def venv(tmp_path):
    folder = tmp_path / "bin" / "my [env]"
    run(sys.executable, "-m", "venv", "--without-pip", folder, check=True)
    wheel = folder / PACKAGES / "nvidia/cuda_nvrtc/lib"
    wheel.mkdir(parents=True)
    shutil.copy(STAND_INS / "libnvrtc.so.13", wheel / "libnvrtc.so.12")
    return folder


def loads_the_stand_in(*command, **options):
    return "loaded: NVRTC" in run(*command, env=UNSET, input=KERNEL, **options).stdout


@pytest.mark.parametrize("put", [shutil.copy, os.symlink])
def test_the_command(venv, put):
    put(AMBI, venv / "bin/ambi")
    assert loads_the_stand_in(venv / "bin/ambi", *WORDS)
    assert not loads_the_stand_in(AMBI, *WORDS, cwd=venv)


def test_python(venv):
    words = ["-c", SCRIPT, BUILD / "libambi.so"]
    assert loads_the_stand_in(venv / "bin/python", *words)
    assert loads_the_stand_in("bin/python", *words, cwd=venv)
    assert not loads_the_stand_in(sys.executable, *words, cwd=venv)


def test_the_package_under_another_python(venv):
    library = shutil.copy(BUILD / "libambi.so", venv / PACKAGES)
    assert loads_the_stand_in(sys.executable, "-c", SCRIPT, library)
