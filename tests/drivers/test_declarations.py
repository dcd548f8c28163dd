"""Holds Ambi's own declarations of the drivers against the vendors' headers."""

import importlib.util
import re
from pathlib import Path

import pytest
import rocm

from harness import CUDA_HOME, ROOT, missing, need, run

BACKENDS = ROOT / "runtime/backends"

CHECKS = """
#include <stddef.h>
#include <stdio.h>
#define CL_TARGET_OPENCL_VERSION 120
#define __HIP_PLATFORM_AMD__
#include <{header}>
#ifdef CUDA_VERSION
#include <cudaTypedefs.h>
__typeof__(*(PFN_cuStreamGetCaptureInfo_v11030)0) cuStreamGetCaptureInfo_v2;
#endif
#define SPELL(name) #name
#define EXPAND(name) SPELL(name)
#define TYPE(name, ours) \\
    _Static_assert(sizeof(name) == sizeof(ours) && \\
                   __builtin_classify_type((name)0) == __builtin_classify_type((ours)0), #name);
#define CONSTANT(name, value) _Static_assert(name == (value), #name);
#define FUNCTION(name, suffix, result, parameters) \\
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), result parameters), #name); \\
    printf("%s %s\\n", #name suffix, EXPAND(name));
int main(void) {{
{rows}
}}
"""

# Rows that only recent headers have, and a symbol that is knowingly the older of two.
RECENT = ("CUDA_ERROR_CONTAINED", "CUDA_ERROR_TENSOR_MEMORY_LEAK")
PINNED = {("cuEventElapsedTime", "cuEventElapsedTime_v2")}


def find_header(name):
    folders = [CUDA_HOME / "include", Path("/usr/include")]
    wheels = importlib.util.find_spec("nvidia")
    for location in wheels.submodule_search_locations if wheels else []:
        folders += Path(location).glob("*/include")
    return next((folder for folder in folders if (folder / name).exists()), None) or missing(name)


@pytest.mark.parametrize(
    ("table", "header"),
    [
        ("cuda/driver.def", "cuda.h"),
        ("cuda/tensor_map.def", "cuda.h"),
        ("cuda/nvrtc.def", "nvrtc.h"),
        ("opencl/driver.def", "CL/opencl.h"),
    ],
)
def test_rows_match_the_header(table, header, tmp_path):
    folder = find_header(header)
    rows = (BACKENDS / table).read_text()
    for name in RECENT:
        if name not in (folder / header).read_text(errors="replace"):
            rows = re.sub(rf"CONSTANT\({name},.*", "", rows)
    check_rows(rows, folder, header, tmp_path)


def check_rows(rows, folder, header, tmp_path):
    need("cc")
    source = CHECKS.format(header=header, rows=rows)
    run("cc", f"-I{folder}", "-xc", "-", "-o", tmp_path / "check", input=source, check=True)

    pairs = [tuple(line.split()) for line in run(tmp_path / "check").stdout.splitlines()]
    assert len(pairs) == rows.count("\nFUNCTION(")
    assert {(ours, theirs) for ours, theirs in pairs if ours != theirs} <= PINNED


# What HIP calls each type and constant of the code that it shares with CUDA.
HIP_TYPES = {
    "CUresult": "hipError_t",
    "CUdevice": "hipDevice_t",
    "CUdeviceptr": "hipDeviceptr_t",
    "CUdevice_attribute": "hipDeviceAttribute_t",
    "CUfunction_attribute": "hipFunction_attribute",
    "CUjit_option": "hipJitOption",
    "CUstreamCaptureMode": "hipStreamCaptureMode",
    "CUstreamCaptureStatus": "hipStreamCaptureStatus",
    "cuuint64_t": "unsigned long long",
    "CUmodule": "hipModule_t",
    "CUfunction": "hipFunction_t",
    "CUstream": "hipStream_t",
    "CUevent": "hipEvent_t",
    "CUgraph": "hipGraph_t",
    "CUgraphNode": "hipGraphNode_t",
    "CUuserObject": "hipUserObject_t",
    "CUgraphExec": "hipGraphExec_t",
    "nvrtcResult": "hiprtcResult",
    "nvrtcProgram": "hiprtcProgram",
}
HIP_CONSTANTS = {
    "CUDA_SUCCESS": "hipSuccess",
    "CUDA_ERROR_OUT_OF_MEMORY": "hipErrorOutOfMemory",
    "CUDA_ERROR_NO_DEVICE": "hipErrorNoDevice",
    "CUDA_ERROR_ECC_UNCORRECTABLE": "hipErrorECCNotCorrectable",
    "CUDA_ERROR_NOT_READY": "hipErrorNotReady",
    "CUDA_ERROR_ILLEGAL_ADDRESS": "hipErrorIllegalAddress",
    "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES": "hipErrorLaunchOutOfResources",
    "CUDA_ERROR_LAUNCH_TIMEOUT": "hipErrorLaunchTimeOut",
    "CUDA_ERROR_ASSERT": "hipErrorAssert",
    "CUDA_ERROR_LAUNCH_FAILED": "hipErrorLaunchFailure",
    "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED": "hipErrorStreamCaptureInvalidated",
    "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT": "hipErrorStreamCaptureImplicit",
    "CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK": "HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK",
    "CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES": "HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES",
    "CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES": "HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES",
    "CU_FUNC_ATTRIBUTE_NUM_REGS": "HIP_FUNC_ATTRIBUTE_NUM_REGS",
    "CU_MEMHOSTALLOC_PORTABLE": "hipHostMallocPortable",
    "CU_STREAM_NON_BLOCKING": "hipStreamNonBlocking",
    "CU_STREAM_CAPTURE_MODE_RELAXED": "hipStreamCaptureModeRelaxed",
    "CU_STREAM_CAPTURE_STATUS_NONE": "hipStreamCaptureStatusNone",
    "CU_STREAM_CAPTURE_STATUS_ACTIVE": "hipStreamCaptureStatusActive",
    "CU_USER_OBJECT_NO_DESTRUCTOR_SYNC": "hipUserObjectNoDestructorSync",
    "CU_GRAPH_USER_OBJECT_MOVE": "hipGraphUserObjectMove",
    "CU_EVENT_DEFAULT": "hipEventDefault",
    "CU_JIT_ERROR_LOG_BUFFER": "hipJitOptionErrorLogBuffer",
    "CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES": "hipJitOptionErrorLogBufferSizeBytes",
    "NVRTC_SUCCESS": "HIPRTC_SUCCESS",
    "NVRTC_ERROR_OUT_OF_MEMORY": "HIPRTC_ERROR_OUT_OF_MEMORY",
    "NVRTC_ERROR_COMPILATION": "HIPRTC_ERROR_COMPILATION",
    "NVRTC_ERROR_BUILTIN_OPERATION_FAILURE": "HIPRTC_ERROR_BUILTIN_OPERATION_FAILURE",
}
# Errors that HIP never gives, and what goes with the functions that it is not asked for.
ONLY_CUDAS = {
    *RECENT,
    "CUDA_ERROR_DEVICE_UNAVAILABLE",
    "CUDA_ERROR_EXTERNAL_DEVICE",
    "CUDA_ERROR_HARDWARE_STACK_ERROR",
    "CUDA_ERROR_MPS_CLIENT_TERMINATED",
    "CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY",
    "CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR",
    "cuOccupancyMaxActiveBlocksPerMultiprocessor",
    "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES",
    "CU_MEMHOSTALLOC_DEVICEMAP",
    "cuMemHostGetDevicePointer",
    "cuFuncSetAttribute",
    "nvrtcVersion",
    "nvrtcGetPTX",
    "nvrtcGetPTXSize",
}
# Where HIP spells a parameter otherwise, and passes it the same: in both headers, or in one.
RESPELT = {
    "hipMalloc": ("hipDeviceptr_t *", "void **"),
    "hipMemsetD32Async": ("unsigned,", "int,"),
    "hiprtcCreateProgram": ("const char *const *", "const char **"),
    "hiprtcCompileProgram": ("const char *const *", "const char **"),
    (5, "hipMemcpyHtoDAsync"): ("const void *", "void *"),
}
# Debian's headers are older than the oldest ROCm that Ambi takes.
AFTER_5_2 = "hipDrvGetError|UserObject|hipStreamGetDevice"

ALIKE = re.findall(r"^[A-Z]+\((\w+), (\w+)\)", (BACKENDS / "hip/alike.def").read_text(), re.M)


def hip_headers(major):
    folder = rocm.HOME / f"headers/{major}"
    return folder if folder.exists() else missing("HIP's headers (make deps-hip-headers)")


def rows_as_hip(table, major):
    """The rows of one of CUDA's tables that HIP stands in for, in HIP's words."""
    names = {**HIP_TYPES, **HIP_CONSTANTS, **dict(ALIKE)}
    for kind, name, rest in re.findall(
        r"^([A-Z]+)\((\w+)(.*)", (BACKENDS / table).read_text(), re.M
    ):
        if name not in names:
            continue
        if kind == "FUNCTION":
            rest = re.sub(
                r"\w+", lambda word: names.get(word[0], word[0]), rest.replace('"_v2"', '""')
            )
            rest = rest.replace(
                *RESPELT.get(names[name], RESPELT.get((major, names[name]), ("", "")))
            )
        # An address is an integer in CUDA and a pointer in HIP, which travel in the same registers.
        yield f"{kind}({names[name]}{', void *)' if name == 'CUdeviceptr' else rest}"


@pytest.mark.parametrize("major", [5, 7])
def test_hip_is_as_ambi_takes_it(major, tmp_path):
    own = (BACKENDS / "hip/driver.def").read_text().replace("CUstream", "void *").splitlines()
    rows = [*rows_as_hip("cuda/driver.def", major), *own]
    rows = [row for row in rows if major > 5 or not re.search(AFTER_5_2, row)]
    release = re.search(
        rf"^RELEASE\({min(major, 6)}, (.*)\)", (BACKENDS / "hip/releases.def").read_text(), re.M
    )
    symbol, size, offset, memory_type = release[1].split(", ")
    rows[:0] = [
        f"CONSTANT(sizeof(hipDeviceProp_t), {size})",
        f"CONSTANT(offsetof(hipDeviceProp_t, gcnArchName), {offset})",
        f"CONSTANT(hipMemoryTypeDevice, {memory_type})",
        f"CONSTANT(__builtin_strcmp(EXPAND(hipGetDeviceProperties), {symbol}), 0)",
    ]
    check_rows("\n".join(rows), hip_headers(major), "hip/hip_runtime_api.h", tmp_path)


def test_hiprtc_is_as_ambi_takes_it(tmp_path):
    rows = "\n".join(rows_as_hip("cuda/nvrtc.def", 5))
    check_rows(rows, hip_headers(5), "hip/hiprtc.h", tmp_path)


def test_comgr_is_as_ambi_takes_it(tmp_path):
    rocm.need_rocm()
    rows = (BACKENDS / "hip/comgr.def").read_text()
    check_rows(rows, rocm.HOME / "hip/include", "amd_comgr/amd_comgr.h", tmp_path)


def test_the_shared_code_uses_only_what_was_checked():
    paths = [path for path in BACKENDS.glob("cuda/*.[ch]") if not path.name.startswith("nv")]
    code = re.sub(r"//.*", "", "".join(path.read_text() for path in paths))
    declared = (BACKENDS / "cuda/driver.def").read_text() + (
        BACKENDS / "cuda/nvrtc.def"
    ).read_text()
    used = set(re.findall(r"^(?:CONSTANT|FUNCTION)\((\w+)", declared, re.M)) & set(
        re.findall(r"\w+", code)
    )
    adapted = re.findall(r"\.(cu[A-Z]\w+) = ", (BACKENDS / "hip/driver.c").read_text())
    assert used == {*HIP_CONSTANTS, *dict(ALIKE), *adapted, *ONLY_CUDAS} - {
        "cuInit",
        "cuDriverGetVersion",
    }
