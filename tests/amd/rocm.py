"""For tests of AMD: the emulated card's environment, and what compiled kernels cost."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, library_path, missing, run

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
HOME = Path(os.environ.get("AMD_HOME", CACHE / "amd-emulator"))
PROGRAMS = BUILD / "tests/amd"


@dataclass(frozen=True)
class Simd:
    """What the waves on a SIMD share. Four SIMDs share the LDS."""

    lanes: int
    waves: int
    vgprs: int
    vgpr_granule: int
    lds: int


SIMDS = {
    "gfx90a": Simd(64, 8, 512, 8, 64 << 10),
    "gfx942": Simd(64, 8, 512, 8, 64 << 10),
    "gfx950": Simd(64, 8, 512, 8, 160 << 10),
    "gfx1030": Simd(32, 16, 1024, 16, 128 << 10),
    "gfx1100": Simd(32, 16, 1536, 24, 128 << 10),
    "gfx1201": Simd(32, 16, 1536, 24, 128 << 10),
}
ARCHS = list(SIMDS)


def need_rocm():
    if not (HOME / "hip/lib/libamd_comgr.so.2").exists() or not (HOME / "llvm/bin/clang").exists():
        missing("ROCm's compiler (make deps-amd)")


def environment(arch, compiler=None, seed=1, hip=False):
    """ROCm 6.3 knows no gfx950, so clang builds for it."""
    return {
        **({"AMBI_HIP": str(PROGRAMS / "hip/libamdhip64.so.6")} if hip else {}),
        "ROCM_PATH": str(HOME / "hip"),
        "AMD_ARCH": arch,
        "AMD_COMPILER": compiler or ("clang" if arch == "gfx950" else "comgr"),
        "AMD_SEED": str(seed),
        "LD_LIBRARY_PATH": library_path(f"{PROGRAMS / 'opencl'}{os.pathsep}{PROGRAMS}"),
    }


def emulated(arch, compiler=None, seed=1, hip=False):
    """The variables under which the one OpenCL device is that card, and with `hip` a HIP device."""
    need_rocm()
    assert (PROGRAMS / "opencl/libOpenCL.so.1").exists(), "run make test-programs"
    return environment(arch, compiler, seed, hip)


@dataclass(frozen=True)
class Kernel:
    arch: str
    instructions: list
    vgprs: int  # with the AGPRs
    sgprs: int
    lds: int
    scratch: int
    threads: int  # the most in a group

    def count(self, pattern):
        """The number of instructions that start with a match of the regular expression."""
        return sum(bool(re.match(pattern, line)) for line in self.instructions)

    def waves_with(self, threads=None, dynamic_lds=0):
        """How many waves fit on a SIMD. Groups are resident whole or not at all."""
        simd = SIMDS[self.arch]
        granules = max(-(-self.vgprs // simd.vgpr_granule), 1)
        most = min(simd.waves, simd.vgprs // simd.vgpr_granule // granules)
        if simd.lanes == 64 and self.sgprs > 100:
            most = min(most, 7)
        in_group = -(-(threads or self.threads) // simd.lanes)
        groups = min(4 * most // in_group, simd.lds // max(self.lds + dynamic_lds, 1))
        return groups * in_group / 4

    @property
    def waves(self):
        return self.waves_with()


def functions_in(listing):
    """Each function's instructions, without the padding after it."""
    parts = re.split(r"^[0-9a-f]+ <(.+)>:$", listing, flags=re.MULTILINE)
    for name, body in zip(parts[1::2], parts[2::2]):
        lines = re.findall(r"^\t(\w.*?) *//", body, re.MULTILINE)
        while lines and lines[-1] in ("s_nop 0", "s_code_end"):
            lines.pop()
        yield name, lines


def read_kernels(code):
    """The kernels in a code object, by name."""
    need_rocm()
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(code)
        notes = run(HOME / "llvm/bin/llvm-readelf", "--notes", file.name, check=True).stdout
        listing = run(HOME / "llvm/bin/llvm-objdump", "-d", file.name, check=True).stdout
    arch = re.search(r"amdhsa--(\w+)", notes)[1]
    functions = dict(functions_in(listing))
    keys = ["vgpr_count", "sgpr_count", "group_segment_fixed_size", "private_segment_fixed_size"]
    kernels = {}
    for entry in re.split(r"^  - (?=\.)", notes, flags=re.MULTILINE)[1:]:
        fields = dict(re.findall(r"^    \.(\w+): +(\S+)$", entry, re.MULTILINE))
        numbers = [int(fields[key]) for key in (*keys, "max_flat_workgroup_size")]
        kernels[fields["name"]] = Kernel(arch, functions[fields["name"]], *numbers)
    return kernels


def compile_opencl(text, arch, options="", compiler=None):
    """The kernels of that source, built as the mock of the driver builds them."""
    result = subprocess.run(
        [PROGRAMS / "compile", options],
        input=text.encode(),
        env={**os.environ, **emulated(arch, compiler)},
        capture_output=True,
        timeout=240,
    )
    assert result.returncode == 0, result.stderr.decode()
    return read_kernels(result.stdout)
