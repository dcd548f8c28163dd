"""`ambi bench --profile`, and the NVTX ranges that NVIDIA's profilers see."""

import json

import pytest

from harness import CUDA_HOME, need, run

SOURCE = """
kernel bump(inout x: f32[n]) for i in n { x[i] += 1; }
kernel spin(in x: f32[n], out y: f32[n]) for i in n {
    var value = x[i];
    for _ in 4000 { value = sqrt(value + 1); }
    y[i] = value;
}
host fn steps(count: i32, inout x: f32[n], out y: f32[n]) {
    for _ in count { bump(x); }
    spin(x, y);
    copy(x, y);
}
"""

TOOL = r"""
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
static int push(const char *name) { return fprintf(stderr, "<%s>", name); }
static int pop(void) { return fprintf(stderr, "</>"); }
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get) {
    const NvtxExportTableCallbacks *callbacks = get(NVTX_ETID_CALLBACKS);
    const NvtxExportTableVersionInfo *versions = get(NVTX_ETID_VERSIONINFO);
    if (callbacks->struct_size != sizeof *callbacks || versions->struct_size != sizeof *versions ||
        versions->version != NVTX_VERSION)
        return 0;
    versions->SetInjectionNvtxVersion(NVTX_VERSION);
    NvtxFunctionTable table;
    for (unsigned module = NVTX_CB_MODULE_SYNC, ours, theirs; module > 0; module--) {
        nvtxEtiGetModuleFunctionTable_v3(module, NULL, &theirs);
        if (!callbacks->GetModuleFunctionTable(module, &table, &ours) || ours != theirs)
            return 0;
        for (unsigned i = 1; i < ours; i++)
            *table[i] = NULL;
    }
    *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
    *table[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop;
    return 1;
}
"""


@pytest.fixture
def steps(ambi, tmp_path):
    (tmp_path / "k.ambi").write_text(SOURCE)

    def call(subcommand, count, *words, **options):
        words = ["k.ambi", "steps", f"count={count}", "x=ones:16", *words]
        return ambi(subcommand, *words, cwd=tmp_path, check=True, **options)

    return call


def test_each_kernel_has_a_row(steps, device):
    report = json.loads(
        steps("bench", 1500, "--profile", "--json", "--runs", "2", "--device", device).stdout
    )
    rows = {row["name"]: row for row in report["profile"]}
    counted = {name: (row["launches"], row["bytes"]) for name, row in rows.items()}
    assert counted == {"bump": (1500, 1500 * 128), "spin": (1, 128), "(copy)": (1, 128)}
    seconds = [row["seconds"] for row in report["profile"]]
    assert seconds == sorted(seconds, reverse=True) and rows["spin"]["seconds"] > 0
    occupancy = rows["bump"]["occupancy"]
    assert 0 < occupancy <= 1 if device.startswith("cuda") else occupancy is None


def test_the_table_starts_with_the_slowest(steps):
    lines = steps("bench", 2, "--profile", "--runs", "3", "--device", "sim").stdout.splitlines()
    assert lines[-4].split() == ["time", "share", "launches", "bandwidth", "occupancy", "kernel"]
    assert lines[-3].endswith("-  spin")


def test_a_call_is_an_nvtx_range(steps, tmp_path):
    need("cc")
    if not (CUDA_HOME / "include/nvtx3").exists():
        pytest.skip("NVTX's header is not installed")
    tool = tmp_path / "tool.so"
    flags = ["-shared", "-fPIC", f"-I{CUDA_HOME}/include", "-xc", "-", "-o", tool]
    run("cc", *flags, input=TOOL, check=True)
    for path, expected in [(tool, "<steps></>"), (tmp_path / "absent.so", "")]:
        result = steps("run", 1, "--device", "sim", env={"NVTX_INJECTION64_PATH": path})
        assert result.stderr == expected
