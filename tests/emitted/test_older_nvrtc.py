"""The oldest NVRTCs that pip offers take `std` and the examples, for old GPUs and new ones.

`.ci/run nvrtc` installs them, and sets AMBI_OLDER_NVRTCS to the folder that has one for each.
"""

import ctypes
import functools
import os
import re
from pathlib import Path

import pytest
from test_vendors import fft_instances, std_instances
from toolchains import emit

from harness import AMBI, ROOT, run

FOLDER = os.environ.get("AMBI_OLDER_NVRTCS")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not FOLDER, reason="needs AMBI_OLDER_NVRTCS")]

EXAMPLES = sorted((ROOT / "examples").glob("*.ambi"))
# The first GPUs that Ambi takes, the first with tensor cores that it uses, and Hopper.
PAIRS = [("11.8", "sm_50"), ("11.8", "sm_90"), ("12.0", "sm_80"), ("12.0", "sm_90")]
GENERIC_ENTRIES = {
    "transpose": ["transpose[f32]"],
    "attention": ["attention[f16, 64]"],
    "layers": ["convolve[bf16]", "layer_norm[f16]"],
}
PRODUCTS = ("matmul", "batched_matmul", "gemm")


def library_of(version):
    return next(Path(FOLDER, version).rglob("libnvrtc.so.*"))


@functools.cache
def loaded(version):
    ctypes.CDLL(str(library_of(version).with_name(f"libnvrtc-builtins.so.{version}")))
    return ctypes.CDLL(str(library_of(version)))


def assemble(version, arch, source, reflection):
    """As far as a cubin, since only the assembler reads inline PTX."""
    library, program = loaded(version), ctypes.c_void_p()
    arch += "a" * (arch == "sm_90" and version >= "12")
    flags = {f"-arch={arch}", "--ptxas-options=-O0", *reflection["build_flags"]}
    options = (ctypes.c_char_p * len(flags))(*(flag.encode() for flag in flags))
    library.nvrtcCreateProgram(ctypes.byref(program), source.read_bytes(), b"out.cu", 0, None, None)
    status, size = library.nvrtcCompileProgram(program, len(flags), options), ctypes.c_size_t()
    library.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value + 1)
    library.nvrtcGetProgramLog(program, log)
    library.nvrtcDestroyProgram(ctypes.byref(program))
    assert reflection["kernels"]
    # Without optimizing, the assembler remarks on speed.
    assert (status, re.sub(r"ptxas info .*\n", "", log.value.decode())) == (0, "")


def check(version, arch, program, entries, folder):
    words = [word for entry in entries for word in ("--entry", entry)]
    assemble(version, arch, *emit(program, folder, "cuda", "--arch", arch, *words))


@pytest.mark.parametrize(("version", "arch"), PAIRS)
@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_examples(path, version, arch, tmp_path):
    check(version, arch, path, GENERIC_ENTRIES.get(path.stem, []), tmp_path)


@pytest.mark.parametrize(("version", "arch"), [PAIRS[0], PAIRS[-1]])
@pytest.mark.parametrize("share", range(2))
def test_std(version, arch, share, tmp_path):
    """But for the products, its text hardly depends on the GPU. Two shares keep two cores busy."""
    programs = {}
    for program, entry in (each.values for each in [*std_instances(), *fft_instances()][share::2]):
        if not entry.startswith(PRODUCTS):
            programs.setdefault(program, []).append(entry)
    for program, entries in programs.items():
        check(version, arch, program, entries, tmp_path)


@pytest.mark.parametrize(("version", "arch"), PAIRS)
def test_products(version, arch, tmp_path):
    """All three launch the same kernels, of which the type and the GPU choose."""
    kind = {"sm_50": "f32", "sm_80": "bf16", "sm_90": "f16"}[arch]
    check(version, arch, Path("std"), [f"gemm[{kind}, f32, true, false]"], tmp_path)


@pytest.mark.parametrize(("version", "arch"), PAIRS)
def test_the_runtime_gives_flags_that_they_know(version, arch):
    words = ["build", "examples/mandelbrot.ambi", "--arch", arch, "-o", "-"]
    run(AMBI, *words, env={"AMBI_NVRTC": library_of(version)}, check=True)


@pytest.mark.parametrize("version", ["11.8", "12.0"])
def test_a_header_has_the_kernel_that_loads_by_tma(version):
    words = ["build", "examples/layers.ambi", "--entry", "convolve[bf16]", "-o", "-"]
    settings = {"AMBI_NVRTC": library_of(version)}
    header = run(AMBI, *words, "--arch", "sm_90", env=settings, check=True).stdout
    numbers = re.search(r"binaries0\[\] = \{(.*?)\}", header, re.DOTALL)[1]
    binaries = bytes(map(int, re.findall(r"\d+", numbers)))
    # Four variants of the kernel and of its twin, and two kernels that pack arguments.
    assert binaries.count(b"\x7fELF") == 10
