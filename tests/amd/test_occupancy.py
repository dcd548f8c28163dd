"""Every kernel of std leaves room for two waves on a SIMD, and needs no scratch.

Builds are slow, so each architecture tests a part of the cases. To try every case on some:

    PYTHONPATH=tests:tests/emitted python3 tests/amd/test_occupancy.py gfx90a gfx1030
"""

import itertools
import sys
import tempfile
from pathlib import Path

import pytest
import rocm
from toolchains import emit

from harness import AMBI, ROOT, run

NUMBERS = ["u8", "i16", "i32", "u64", "f16", "bf16", "f32", "f64"]
FLOATS = NUMBERS[4:]

# An entry stands for all the kernels that it can launch, in their code for any arguments. One
# that is followed by the shape of `x` is called instead, and stands for those that it launches.
QUICK = "sort_pairs[f32, u32]", "matmul[f64]"
SAMPLES = {
    "gfx90a": [*QUICK, "fft[f64] 2x31", "fft[f64] 2x1009", "mean[i32] 40000", "try_sort_maps"],
    "gfx942": [
        "gemm[f32, f32, true, true]",
        "matmul[bf16]",
        "fft[f32] 2x15376",
        "fft[f64] 2x7688",
        "inclusive_scan[add, u8]",
        "unique[u32]",
    ],
    "gfx950": ["argsort[f64]", "fft[f32] 2x1024", "softmax[f16] 2x32768", "histogram[f64]"],
    "gfx1030": ["matmul[f64]", "fft[f64] 2x29791", "argmax[u8] 200000", "transpose[f64x2]"],
    "gfx1100": ["sort[f32]", "fft[f64] 2x961", "try_scans", "spmv[i32, i64, i64]"],
    "gfx1201": [
        "matmul[f32]",
        "matmul[f16]",
        "fft[f32] 2x4096",
        "exclusive_scan[add, f64]",
        "random_normal[f64]",
    ],
}
OTHERS = [
    *(
        f"{name}[{kind}]"
        for name in ("sort", "unique", "histogram", "transpose")
        for kind in NUMBERS
    ),
    *(f"exclusive_scan[add, {kind}]" for kind in [*NUMBERS, "f32x3", "f64x4"]),
    *(f"sort_pairs[{pair}]" for pair in ("u8, u8", "f16, f64", "u64, u32", "i32, f32x3")),
    *(f"gemm[{kind}, {kind}, {sides}]" for kind in FLOATS for sides in ("true", "false, true")),
    *(f"softmax[{kind}] 2x{n}" for kind in FLOATS for n in (3, 1000, 16384, 100_000)),
    *(
        f"fft[{kind}] 2x{n}"
        for kind in ("f32", "f64")
        for n in (8, 31, 360, 667, 1000, 1009, 2187, 4913, 6656, 8192, 8191, 17640, 29791, 65537)
    ),
    *(
        f"{name}[{kind}] 2x{shape}"
        for name in ("fft2", "rfft2")
        for kind in ("f32", "f64")
        for shape in ("961x74", "1021x62")
    ),
    "sum[u8]",
    "inner[i32]",
    "fft[f64] 2x246016",
    "fft[f64] 2x1048576",
    "minimum[f16]",
    "argmin[f64]",
    "spmv[f64, i32, i32]",
    "scatter[f64, i64]",
    "gather[f32, i32]",
    "random_bits[u8]",
    "random_uniform[f16]",
    "try_reduce",
    "try_compact_maps",
    "try_sort_by",
]


def emitted_kernels(entry, arch, folder):
    source = ROOT / "tests/std/users.ambi" if entry.startswith("try_") else Path("std")
    path, reflection = emit(source, folder, "opencl", "--arch", arch, "--entry", entry)
    return rocm.compile_opencl(path.read_text(), arch, " ".join(reflection["build_flags"]))


def launched_kernels(entry, shape, arch, folder):
    """The card does nothing, and the cache shows what it was given."""
    env = {**rocm.emulated(arch), "AMD_IDLE": 1, "AMBI_CACHE_DIR": folder}
    run(AMBI, "run", "std", entry, f"x=zeros:{shape}", "--device", "opencl", env=env, check=True)
    kernels = {}
    for path in filter(Path.is_file, folder.rglob("*")):
        _, magic, rest = path.read_bytes().partition(b"\x7fELF")
        kernels |= rocm.read_kernels(magic + rest) if magic else {}
    return kernels


def kernels_of(case, arch):
    entry, _, shape = case.partition("] ")
    with tempfile.TemporaryDirectory() as folder:
        if shape:
            return launched_kernels(entry + "]", shape, arch, Path(folder))
        return emitted_kernels(case, arch, Path(folder))


def shortcomings(case, arch):
    kernels = kernels_of(case, arch)
    assert kernels
    return [
        f"{name}: {k.waves} waves, {k.scratch} bytes of scratch "
        f"({k.threads} threads, {k.vgprs} VGPRs, {k.lds} bytes of LDS)"
        for name, k in kernels.items()
        if k.waves < 2 or k.scratch
    ]


def sampled():
    for arch, cases in SAMPLES.items():
        for case in cases:
            is_quick = arch == "gfx90a" and case in QUICK
            yield pytest.param(case, arch, marks=[] if is_quick else pytest.mark.slow)


@pytest.mark.parametrize("case, arch", list(sampled()))
def test_two_waves_and_no_scratch(case, arch):
    assert shortcomings(case, arch) == []


if __name__ == "__main__":
    is_wrong = False
    for arch in sys.argv[1:]:
        for case in dict.fromkeys(itertools.chain(*SAMPLES.values(), OTHERS)):
            for line in shortcomings(case, arch):
                is_wrong = True
                print(f"{arch}: {case}: {line}", flush=True)
    sys.exit(is_wrong)
