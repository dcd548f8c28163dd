"""The GPU's schedule of tile kernels: run on sim, which finds its races, and read in remarks."""

import re

import pytest

from harness import STAND_INS, library_path

FILE = "tests/language/tiles.ambi"
PRODUCT = """kernel k(in a: f16[m, n], out c: f32[m, m]) groups i in ceil_div(m, 128) {
    var sums: f32[128, 128];
    for p in 0..n step 64 {
        let rows = load_padded[128, 64](a, i * 128, p, 0);
        sums += matmul(rows, transposed(load_padded[128, 64](a, 0, p, 0)));
    }
    store_clipped(c, i * 128, 0, sums);
}"""


@pytest.mark.slow
@pytest.mark.parametrize("device", ["sim:warp=1", "sim:warp=32", "sim:warp=64"])
def test_it_gives_the_values(ambi, device):
    settings = {"AMBI_INTERNAL_ALWAYS_COARSEN": "1"}
    result = ambi("test", FILE, "--device", device, env=settings, check=True)
    assert "13 passed, 0 failed" in result.stdout


@pytest.mark.parametrize(
    ("target", "arch", "stages", "instruction"),
    [
        ("cuda", "sm_90", 3, "wgmma.mma_async"),
        ("cuda", "sm_80", 3, "mma.sync"),
        ("cuda", "sm_86", 3, "mma.sync"),
        ("cuda", "sm_75", 1, "fma"),
        ("hip", "gfx90a", 1, "mfma"),
        ("hip", "gfx1030", 1, "fmaf("),
        ("opencl", "gfx1100", 1, "wmma"),
        ("hip", "gfx950", 2, "mfma"),
    ],
)
def test_each_gpu_gets_its_products_and_the_stages_that_fit(
    ambi, target, arch, stages, instruction
):
    options = ("-", "--arch", arch)
    remarks = ambi("check", *options, "--remarks", input=PRODUCT, check=True).stderr
    assert "note: tiled" in remarks
    assert f"in {stages} stages" in remarks if stages > 1 else "stages" not in remarks
    assert (
        instruction in ambi("emit", *options, "--target", target, input=PRODUCT, check=True).stdout
    )


def test_loops_in_turn_share_their_stages(ambi):
    loop = PRODUCT[PRODUCT.index("    for p") : PRODUCT.index("    store_")]
    sources = (PRODUCT, PRODUCT.replace(loop, 2 * loop))
    once, twice = (
        ambi("check", "-", "--arch", "sm_90", "--remarks", input=s).stderr for s in sources
    )
    assert "99328 bytes" in once and "99328 bytes" in twice


def test_a_kernel_that_is_not_tiled_says_why(ambi):
    source = """kernel k(in x: i32[m, 64], inout s: i32, out y: i32[m, 64]) groups i in m {
        store(y[i], 0, load[64](x[i], 0) + atomic_add(s, 1));
    }"""
    remarks = ambi("check", "-", "--arch", "sm_90", "--remarks", input=source, check=True).stderr
    assert "not tiled" in remarks and "side effect" in remarks


def test_sums_across_groups_are_tiled_and_keep_their_order(ambi):
    file = "tests/language/tile_reductions.ambi"
    remarks = ambi("check", file, "--arch", "sm_90", "--remarks", check=True).stderr
    assert remarks.count("note: tiled") == remarks.count("a second launch") == 6
    # A group keeps its own block, and not the whole view or a block padded to a power of two.
    assert "totals take 96 bytes" in remarks and "totals take 4096 bytes" in remarks
    settings = {"AMBI_INTERNAL_ALWAYS_COARSEN": "1"}
    result = ambi("test", file, "--device", "sim:warp=32", env=settings, check=True)
    assert "6 passed, 0 failed" in result.stdout


def test_a_reduction_over_four_axes_has_a_grid_of_three(ambi):
    source = """kernel k(in x: f32[a, b, c, d], inout y: f32[c])
        for i in a, j in b, p in c, q in d { y[p] += x[i, j, p, q]; }"""
    code = ambi("emit", "-", "--target", "opencl", "--assume", "small", input=source, check=True)
    assert set(re.findall(r"get_group_id\((\d)", code.stdout)) == {"0", "1", "2"}


def test_tiles_that_fit_neither_a_group_nor_a_thread_are_refused(ambi):
    result = ambi("check", "-", "--arch", "sm_75", input=PRODUCT.replace("64", "256"))
    assert result.returncode == 1
    assert "needs 131072 bytes of shared memory, but `SHARED_BYTES` is 65536" in result.stderr


def test_arrays_too_large_for_a_stack_are_refused(ambi):
    source = "kernel k(in x: f32[n], out y: f32) { y = sum(2 * load_padded[1 << 24](x, 0, 1)); }"
    result = ambi("emit", "-", "--target", "c", input=source)
    assert result.returncode == 1 and "the temporary arrays of `k`" in result.stderr


def test_a_launch_uses_tma_where_rows_allow_and_packs_a_transposed_factor(ambi):
    """With a driver that runs nothing, and prints each tensor map from its last dimension on."""
    source = (
        PRODUCT
        + """
    host fn calls(which: i32) {
        buffer a: f16[136, 200];
        buffer c: f32[136, 136];
        if which == 0 { k(a, c); }
        if which == 1 { k(a[.., 8..100], c); }
        if which == 2 { k(a[.., 1..], c); }
        if which == 3 { k(transposed(a[..72, ..136]), c); }
    }"""
    )
    maps = ["64 of 200 by 0, 128 of 136 by 400", "64 of 92 by 0, 128 of 136 by 400"]
    maps += [None, "64 of 72 by 0, 128 of 136 by 144"]
    settings = {
        "LD_LIBRARY_PATH": library_path(STAND_INS),
        "AMBI_NVRTC": str(STAND_INS / "libnvrtc.so.13"),
        "AMBI_CACHE": "off",
        "STAND_IN_SHOW_MAPS": "1",
    }
    for which, expected in enumerate(maps):
        arguments = ("run", "-", "calls", f"which={which}", "--device", "cuda")
        result = ambi(*arguments, input=source, env=settings, check=True)
        assert re.findall("map: (.*)", result.stdout) == [expected] * bool(expected)
