"""The bugs of the optimizer that CUDA 13 uses from sm_100 on, as far as its PTX shows them."""

import re

from toolchains import emit, nvrtc

ROW_PRODUCTS = """
kernel k(in a: f16x4[m, n], in x: f16x4[n], out y: f32x4[m]) for i in m {
    var sum: f32x4;
    for j in n { sum += f32x4(a[i, j]) * f32x4(x[j]); }
    y[i] = sum;
}"""

GUARDED_CROSS = """
kernel k(gain: i32, in a: u16[h, w], in b: u16[4, h, w], inout y: u16[h, w]) for r in h, c in w {
    var sum: i32;
    for k in 4 { sum += i32(k + 2) * b[k, r, c]; }
    var cross = i32(a[r, c]);
    for d in -4..5 {
        cross += r + d >= 0 && r + d < h ? a[r + d, c] : 0;
        cross -= c + d >= 0 && c + d < w ? a[r, c + d] : 0;
    }
    y[r, c] += u16(gain * (cross + sum));
}"""


def newer_ptx(source, folder, assumption):
    options = ("--arch", "sm_100", "--assume", "small", "--assume", assumption)
    return nvrtc(emit(source, folder, "cuda", *options)[0], arch="compute_100")


def test_a_test_of_alignment_is_kept(tmp_path):
    assert re.search(r"and\.b64.*, (8|15);", newer_ptx(ROW_PRODUCTS, tmp_path, "aligned"))


def test_guarded_blocks_of_narrow_numbers_are_joined_as_words(tmp_path):
    ptx = newer_ptx(GUARDED_CROSS, tmp_path, "even-rows")
    assert "ld.global.v4" in ptx.replace(".nc", "")
    assert not re.search(r"u16_\d+ chosen", (tmp_path / "out.cu").read_text())
