"""Emits source with the command, and hands it to the vendors' compilers."""

import ctypes
import json
import re
import sys
from pathlib import Path

import rocm

from harness import AMBI, missing, need, nvrtc_library, run

CLANG = "clang-15"
AMD_LIBRARIES = Path("/usr/lib/x86_64-linux-gnu/amdgcn/bitcode")


def emit(source, folder, target, *options):
    """Gives the path of the emitted file, and its reflection. `source` is a path or text."""
    output = folder / {"c": "out.c", "cuda": "out.cu", "hip": "out.hip", "opencl": "out.cl"}[target]
    reflection = folder / "out.json"
    if isinstance(source, str):
        (folder / "in.ambi").write_text(source)
        source = folder / "in.ambi"
    run(
        AMBI,
        "emit",
        source,
        "--target",
        target,
        "-o",
        output,
        "--reflect",
        reflection,
        *options,
        check=True,
    )
    return output, json.loads(reflection.read_text())


def nvrtc(path, *flags, arch="compute_90"):
    """Gives the PTX, which must come without a warning."""
    need("nvrtc")
    library = ctypes.CDLL(str(nvrtc_library()))
    # The copy that pip installs cannot find these by itself.
    for builtins in nvrtc_library().parent.glob("libnvrtc-builtins.so.*"):
        ctypes.CDLL(str(builtins))
    program = ctypes.c_void_p()
    library.nvrtcCreateProgram(ctypes.byref(program), path.read_bytes(), b"out.cu", 0, None, None)
    options = [flag.encode() for flag in (f"-arch={arch}", *flags)]
    status = library.nvrtcCompileProgram(
        program, len(options), (ctypes.c_char_p * len(options))(*options)
    )

    def fetch(what):
        size = ctypes.c_size_t()
        getattr(library, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value + 1)
        getattr(library, f"nvrtcGet{what}")(program, text)
        return text.value.decode(errors="replace")

    log, ptx = fetch("ProgramLog"), fetch("PTX")
    library.nvrtcDestroyProgram(ctypes.byref(program))
    assert (status, log) == (0, "")
    return ptx


def hiprtc(path, arch, *flags):
    """Gives the code object, which must come without a warning."""
    rocm.need_rocm()
    output = path.with_suffix(".hsaco")
    script, library = Path(__file__).with_name("hiprtc.py"), rocm.HOME / "hip/lib/libhiprtc.so"
    result = run(sys.executable, script, library, path, output, f"--offload-arch={arch}", *flags)
    assert (result.returncode, result.stdout) == (0, ""), result.stdout + result.stderr
    return output.read_bytes()


def clang(path, *flags):
    need(CLANG)
    return run(CLANG, "-x", "cl", "-cl-std=CL1.2", "-Wall", "-Werror", *flags, path, check=True)


def ptxas(ptx, folder):
    need("ptxas")
    (folder / "out.ptx").write_text(ptx)
    run("ptxas", "-arch=sm_90", "-O0", "-c", folder / "out.ptx", "-o", folder / "out.o", check=True)


def opencl_to_ptx(path):
    """Clang 15 knows no sm_90, and has no NVIDIA OpenCL library: the built-ins stay external."""
    flags = ["-target", "nvptx64-nvidia-nvcl", "-march=sm_86", "-Xclang", "-cl-ext=+all"]
    ptx = clang(path, *flags, "-O1", "-S", "-o", "-").stdout
    ptx = re.sub(r"^\.func(?=.* _Z)", ".extern .func", ptx, flags=re.MULTILINE)
    return re.sub(r"\.version .*\n\.target .*", ".version 8.0\n.target sm_90", ptx)


def opencl_to_amd(path, arch, *flags):
    """Gives the code object."""
    if not AMD_LIBRARIES.is_dir():
        missing("AMD's device libraries")
    output = path.with_suffix(".hsaco")
    target = ["-target", "amdgcn-amd-amdhsa", f"-mcpu={arch}"]
    clang(path, *target, f"--rocm-device-lib-path={AMD_LIBRARIES}", "-O1", *flags, "-o", output)
    return output
