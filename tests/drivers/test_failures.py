"""Failures that only a stand-in driver can inject: each is a clear error, and leaks nothing."""

import itertools
import re
import shutil

import pytest

from harness import BUILD, STAND_INS, library_path, need, nvrtc_library, run

NVRTC = STAND_INS / "libnvrtc.so.13"


def exercise(device, **settings):
    env = {
        "LD_LIBRARY_PATH": library_path(STAND_INS),
        "AMBI_NVRTC": NVRTC,
        "AMBI_CACHE": "off",
        "AMBI_DEVICE": device,
    }
    result = run(BUILD / "tests/drivers/exercise", env=env | settings, check=True)
    assert not re.search("^(leaked|misused):", result.stdout, re.MULTILINE), result.stdout
    assert result.stderr == ""
    return result.stdout


def each_failure(device, **settings):
    for position in itertools.count(1):
        output = exercise(device, STAND_IN_FAIL_AT=position, **settings)
        if "injected:" not in output:
            assert position > 20
            assert "done: 1 built" in output
            return
        yield output


@pytest.mark.parametrize("backend", ["cuda", "opencl"])
def test_each_call_runs_out_of_memory(backend):
    outputs = list(each_failure(backend))
    assert all(re.search(r"^(done|error: .*(memory|install|NVRTC))", o, re.M) for o in outputs)
    assert sum("error:" in output for output in outputs) > len(outputs) / 2


@pytest.mark.parametrize(("backend", "code"), [("cuda", 700), ("opencl", -5)])
def test_device_is_lost_at_each_call(backend, code):
    for output in each_failure(backend, STAND_IN_LOST=code):
        assert re.search(r"^(done|error: .*(lost|install|memory|NVRTC))", output, re.M), output
        if re.search("injected: (cuLaunchKernel|clEnqueueNDRangeKernel)", output):
            assert "lost" in output


@pytest.mark.parametrize(
    ("backend", "failure", "words"),
    [
        ("cuda", "nvrtcCompileProgram:6", ["bug", "the stand-in's log", "__global__"]),
        ("opencl", "clBuildProgram:-11", ["bug", "the stand-in's log", "kernel"]),
        ("cuda", "nvrtcCompileProgram:7", ["libnvrtc-builtins.so.13.0"]),
        ("cuda", "cuInit:34", ["stub", "install NVIDIA's driver"]),
        ("cuda", "cuInit:100", ["CUDA_VISIBLE_DEVICES"]),
        ("cuda", "cuMemAlloc_v2:2", ["out of memory"]),
        ("cuda", "cuLaunchKernel:701", ["registers"]),
        ("opencl", "clGetPlatformIDs:-1001", ["no driver", "install"]),
        ("opencl", "clGetDeviceIDs:-1", ["Empty, Stand-in", "install"]),
        ("opencl", "clEnqueueWriteBuffer:-4", ["cannot allocate", "out of device memory"]),
    ],
)
def test_message(backend, failure, words):
    output = exercise(backend, STAND_IN_FAIL=failure)
    assert [word for word in ["error: ", *words] if word not in output] == [], output


def test_nvrtc_is_missing(tmp_path):
    output = exercise("cuda", AMBI_NVRTC=tmp_path / "libnvrtc.so")
    assert f"cannot load NVRTC ({tmp_path}/libnvrtc.so" in output
    assert "lacks nvrtcVersion" in exercise("cuda", AMBI_NVRTC=STAND_INS / "libcuda.so.1")


def test_nvrtc_is_newer_than_the_driver():
    output = exercise("cuda", STAND_IN_DRIVER=12040, STAND_IN_FAIL="cuModuleLoadDataEx:222")
    assert f"NVRTC 13.0 ({NVRTC}) is newer than the driver, which supports CUDA 12.4" in output


def test_gpu_is_older_than_nvrtc():
    assert "cannot compile for sm_61" in exercise("cuda", STAND_IN_SM=61)


@pytest.mark.parametrize(("sm", "image"), [(90, "image: cubin"), (990, "image: .target sm_")])
def test_gpu_newer_than_nvrtc_gets_ptx(sm, image):
    need("nvrtc")
    settings = {"STAND_IN_SM": sm, "STAND_IN_SHOW_IMAGE": 1}
    assert image in exercise("cuda", AMBI_NVRTC=nvrtc_library(), **settings)


@pytest.mark.parametrize(
    ("variable", "folder"),
    [
        ("CUDA_HOME", "lib64"),
        ("CONDA_PREFIX", "lib"),
        ("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib"),
    ],
)
def test_nvrtc_that_suits_the_driver_is_found(variable, folder, tmp_path):
    home = tmp_path / "my [cuda] été"
    (home / folder).mkdir(parents=True)
    shutil.copy(NVRTC, home / folder / "libnvrtc.so.12")
    output = exercise(
        "cuda",
        AMBI_NVRTC=None,
        STAND_IN_DRIVER=12040,
        STAND_IN_FAIL="nvrtcCompileProgram:11",
        **{"CUDA_HOME": None, "CUDA_PATH": None, variable: home},
    )
    assert f"({home / folder}/libnvrtc.so.12)" in output


def test_warm_cache_does_not_load_nvrtc(tmp_path):
    library = shutil.copy(NVRTC, tmp_path)
    settings = {"AMBI_CACHE": None, "AMBI_CACHE_DIR": tmp_path / "cache", "AMBI_NVRTC": library}
    cold, warm = "loaded: NVRTC\ndone: 1 built, 0 loaded\n", "done: 0 built, 1 loaded\n"
    assert exercise("cuda", **settings) == cold
    assert exercise("cuda", **settings) == warm
    assert exercise("cuda", STAND_IN_DRIVER=13010, **settings) == cold
    with open(library, "ab") as updated:
        updated.write(b"\0")
    assert exercise("cuda", **settings) == cold


def test_a_map_kernel_is_built_again_for_the_groups_that_the_driver_allows_it():
    assert "done: 2 built" in exercise("opencl", STAND_IN_THREADS=48)
