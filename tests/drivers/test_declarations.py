"""Holds Ambi's own declarations of the drivers against the vendors' headers."""

import importlib.util
import re
from pathlib import Path

import pytest

from harness import CUDA_HOME, ROOT, missing, need, run

CHECKS = """
#include <stddef.h>
#include <stdio.h>
#define CL_TARGET_OPENCL_VERSION 120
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
        ("cuda/nvrtc.def", "nvrtc.h"),
        ("opencl/driver.def", "CL/opencl.h"),
    ],
)
def test_rows_match_the_header(table, header, tmp_path):
    need("cc")
    folder = find_header(header)
    rows = (ROOT / "runtime/backends" / table).read_text()
    for name in RECENT:
        if name not in (folder / header).read_text(errors="replace"):
            rows = re.sub(rf"CONSTANT\({name},.*", "", rows)
    source = CHECKS.format(header=header, rows=rows)
    run("cc", f"-I{folder}", "-xc", "-", "-o", tmp_path / "check", input=source, check=True)

    pairs = [tuple(line.split()) for line in run(tmp_path / "check").stdout.splitlines()]
    assert len(pairs) == rows.count("\nFUNCTION(")
    assert {(ours, theirs) for ours, theirs in pairs if ours != theirs} <= PINNED
