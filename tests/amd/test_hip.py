"""The `hip` device on the mock of its runtime and the emulator, with ROCm's own hiprtc."""

import itertools
import json
import re
import shutil
import sys

import numpy as np
import pytest
import rocm

from harness import AMBI, BUILD, ROOT, library_path, need, run

ARCHS = ["gfx90a", "gfx1100"]  # wavefronts of 64 and 32
MOCK = rocm.PROGRAMS / "hip/libamdhip64.so.6"
ROCM = rocm.HOME / "hip/lib"
SAXPY = ["run", "examples/saxpy.ambi", "saxpy", "a=2", "x=[1,2]", "y=[10,20]"]
LANGUAGE = sorted(
    {*(ROOT / "tests/language").glob("*.ambi")} - {ROOT / "tests/language/faults_at_scale.ambi"}
)
API = sorted(path.stem for path in (ROOT / "tests/api").glob("*.c"))


def on_hip(*command, arch=ARCHS[0], check=True, **settings):
    chosen = {"AMBI_DEVICE": "hip:0", "AMBI_HIPRTC": None, "HIP_MOCK_DEVICES": 2}
    result = run(*command, env=rocm.emulated(arch, hip=True) | chosen | settings, check=check)
    assert not re.search("^(leaked|misused):", result.stdout, re.MULTILINE), result.stdout
    return result


def listing(*command, **settings):
    return json.loads(on_hip(*(command or [AMBI]), "devices", "--json", **settings).stdout)


def exercise(**settings):
    return on_hip(BUILD / "tests/drivers/exercise", **settings).stdout


@pytest.mark.parametrize(
    ("arch", "warp", "version", "driver"),
    [
        ("gfx90a", 64, 50731921, "5.7"),
        ("gfx1100", 32, 60342134, "6.3"),
        ("gfx1201", 32, 70125424, "7.1"),
    ],
)
def test_each_release_describes_and_runs(arch, warp, version, driver):
    devices = listing(arch=arch, HIP_MOCK_VERSION=version)["devices"]
    described = [
        (d["id"], d["arch"], d["warp"], d["driver"]) for d in devices if d["backend"] == "hip"
    ]
    assert described == [(name, arch, warp, driver) for name in ("hip:0", "hip:1")]
    assert on_hip(AMBI, *SAXPY, arch=arch, HIP_MOCK_VERSION=version).stdout == "y = [12, 24]\n"


@pytest.mark.slow
def test_rocm_5_numbers_its_memory_types_otherwise():
    output = on_hip(BUILD / "tests/api/interop", HIP_MOCK_VERSION=50731921).stdout
    assert "OK ] hips_current_device_is_left_and_its_objects_are_refused" in output


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"AMBI_HIP": "/absent/libamdhip64.so"}, "cannot load the HIP runtime (/absent/"),
        ({"AMBI_HIP": ROCM / "libhiprtc.so"}, "libhiprtc.so lacks hipInit; install ROCm 5.7"),
        ({"HIP_MOCK_VERSION": 50421801}, "is HIP 5.4; install ROCm 5.7"),
        ({"HIP_MOCK_DEVICES": 0}, "/dev/kfd"),
    ],
)
def test_the_listing_says_why_there_is_none(settings, words):
    assert words in listing(**settings)["missing"]["hip"]


def test_rocms_own_runtime_has_every_function():
    """It goes as far as to look for a card. The mock of OpenCL keeps an older libstdc++ out."""
    problem = listing(
        AMBI_HIP=None, HIP_VISIBLE_DEVICES="-1", LD_LIBRARY_PATH=rocm.PROGRAMS / "opencl"
    )["missing"]["hip"]
    assert re.match(r"cannot start the HIP runtime: .* \(hipErrorNoDevice\)", problem)


def test_opencl_is_the_default_unless_amds_is_missing(tmp_path):
    def default(**settings):
        log = on_hip(
            AMBI, *SAXPY, AMBI_DEVICE=None, AMBI_LOG=1, CUDA_VISIBLE_DEVICES="-1", **settings
        )
        return re.search(r"ambi: (\w+)(?::0)?: opened", log.stderr)[1]

    assert default() == "opencl"
    assert default(LD_LIBRARY_PATH=None, OCL_ICD_VENDORS=tmp_path, OCL_ICD_FILENAMES=None) == "hip"
    need("opencl")
    # The emulator's libstdc++ is newer than the one that PoCL would bring in first.
    on_cpu = {"LD_LIBRARY_PATH": None, "LD_PRELOAD": ROCM / "libstdc++.so.6"}
    assert default(**on_cpu) == "hip"
    assert default(**on_cpu, HIP_MOCK_DEVICES=0) == "cpu"


def put_mock(folder, name):
    rocm.need_rocm()
    folder.mkdir(parents=True)
    return shutil.copy(MOCK, folder / name)


def found_runtime(*command, **settings):
    """A version that is too old makes Ambi name the file."""
    problem = listing(*command, AMBI_HIP=None, HIP_MOCK_VERSION=1, **settings)["missing"]["hip"]
    return problem.partition(" is HIP 0.0")[0]


@pytest.mark.parametrize("name", ["libamdhip64.so.5", "libamdhip64.so.7"])
def test_the_runtime_is_found_in_rocm_path(name, tmp_path):
    path = put_mock(tmp_path / "my [rocm]/lib", name)
    assert found_runtime(
        ROCM_PATH=path.parent.parent, LD_LIBRARY_PATH=rocm.PROGRAMS / "opencl"
    ) == str(path)


def test_pytorchs_copy_comes_first(tmp_path):
    wheel = put_mock(tmp_path / "env/lib/python3.12/site-packages/torch/lib", "libamdhip64.so")
    loaded = put_mock(tmp_path / "elsewhere", "libamdhip64.so")
    (tmp_path / "env/pyvenv.cfg").touch()
    (tmp_path / "env/bin").mkdir()
    command = shutil.copy(AMBI, tmp_path / "env/bin")
    assert found_runtime(
        command, LD_LIBRARY_PATH=library_path(f"{rocm.PROGRAMS / 'opencl'}:{MOCK.parent}")
    ) == str(wheel)
    assert found_runtime(command, LD_PRELOAD=loaded) == str(loaded)


def test_hiprtc_is_missing_or_too_old(tmp_path):
    output = exercise(AMBI_HIPRTC=tmp_path / "absent", AMBI_CACHE="off")
    assert f"cannot load hiprtc ({tmp_path}/absent" in output
    # hiprtc itself would crash.
    assert "cannot compile for gfx950; set AMBI_HIPRTC" in exercise(arch="gfx950")


@pytest.mark.slow
def test_the_cache_knows_the_card_the_release_and_hiprtcs_options(tmp_path):
    changes = [
        {},
        {"arch": ARCHS[1]},
        {"HIP_MOCK_VERSION": 60400000},
        {"HIPRTC_COMPILE_OPTIONS_APPEND": "-O1"},
    ]
    for change in changes:
        assert exercise(AMBI_CACHE_DIR=tmp_path, **change) == "done: 1 built, 0 loaded\n"
    assert exercise(AMBI_CACHE_DIR=tmp_path) == "done: 0 built, 1 loaded\n"


@pytest.mark.slow
@pytest.mark.parametrize(("lost", "words"), [(None, "memory"), (700, "lost")])
def test_each_call_fails_in_turn(lost, words):
    for position in itertools.count(1):
        output = exercise(STAND_IN_FAIL_AT=position, STAND_IN_LOST=lost, HIP_MOCK_DEVICES=1)
        if "injected:" not in output:
            break
        assert re.search(rf"^(done|error: .*{words})", output, re.MULTILINE), output
    assert position > 20


@pytest.mark.slow
@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("path", LANGUAGE, ids=lambda path: path.stem)
def test_language(path, arch):
    assert re.search(
        r"^[1-9]\d* passed, 0 failed", on_hip(AMBI, "test", path, arch=arch).stdout, re.MULTILINE
    )


@pytest.mark.slow
@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("program", ["drivers/backend", *(f"api/{name}" for name in API)])
def test_c_api(program, arch):
    output = on_hip(BUILD / "tests" / program, arch=arch).stdout
    assert "[       OK ]" in output
    assert not re.search(r"SKIPPED \] \w*(hip|capture|replay|attached)", output)


def whole_numbers(dtype, *shape):
    """Floats add these exactly, in any order."""
    return np.random.default_rng(shape).integers(-99, 99, shape).astype(dtype)


STD = {
    "sum": ({"x": whole_numbers("f4", 12_345)}, "result", np.sum),
    "inclusive_scan[add]": ({"x": whole_numbers("i4", 12_345)}, "y", np.cumsum),
    "sort": ({"keys": whole_numbers("i2", 12_345)}, "keys", np.sort),
    "transpose": ({"a": whole_numbers("f8", 37, 70)}, "t", np.transpose),
    "matmul": (
        {"a": whole_numbers("f4", 37, 50), "b": whole_numbers("f4", 50, 70)},
        "c",
        np.matmul,
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("entry", STD)
def test_std(entry, arch, tmp_path):
    inputs, output, reference = STD[entry]
    for name, values in inputs.items():
        np.save(tmp_path / name, values)
    arguments = [f"{name}={tmp_path / name}.npy" for name in inputs]
    on_hip(
        AMBI, "run", "std", entry, *arguments, "--save", f"{output}={tmp_path}/out.npy", arch=arch
    )
    assert np.array_equal(np.load(tmp_path / "out.npy"), reference(*inputs.values()))


@pytest.mark.slow
@pytest.mark.parametrize("arch", ARCHS)
def test_generated_programs(arch, tmp_path):
    options = ["--device", "hip", "--program", 1, "--program", 1_000_001, "--out", tmp_path]
    output = on_hip(sys.executable, "tests/generated/compare.py", *options, arch=arch).stdout
    assert (
        re.search(r"^hip: [1-9]\d* kernels", output, re.MULTILINE) and "\n0 differences" in output
    )
