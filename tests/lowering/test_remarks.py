"""What `ambi check --remarks` says, at which line."""

import json

import pytest

SOURCE = """\
kernel product(in a: f32[m, k], in b: f32[k, n], out c: f32[m, n]) for i in m, j in n {
    var sum: f32;
    for p in k { sum += a[i, p] * b[p, j]; }
    c[i, j] = sum;
}
kernel row_sums(in a: f32[m, n], out y: f32[m]) for i in m {
    var sum: f32;
    for j in n { sum += a[i, j]; }
    y[i] = sum;
}
kernel halvings(in index: i32[n], in x: u32[m], out y: i32[n]) for i in n {
    var v = x[index[i]];
    y[i] = 0;
    while v > 1 { v /= 2; y[i] += 1; }
}
"""


@pytest.fixture
def check(ambi, tmp_path):
    path = tmp_path / "k.ambi"
    path.write_text(SOURCE)
    return lambda *options: ambi("check", path, *options)


@pytest.mark.parametrize(
    ("line", "start"),
    [
        (1, "coarsened"),
        (3, "no tensor cores"),
        (3, "vectorized: `b` is read 4"),
        (4, "vectorized: `c` is written 4"),
        (8, "uncoalesced"),
        (8, "staged"),
        (12, "this index into `x` is checked"),
        (14, "not coarsened"),
    ],
)
def test_a_remark_stands_at_its_line(check, line, start):
    report = json.loads(check("--remarks", "--arch", "sm_90", "--json").stdout)
    notes = report["remarks"] + report["checks"]
    assert line in [note["line"] for note in notes if note["message"].startswith(start)]


def test_nothing_is_vectorized_without_the_promise_of_alignment(check):
    said = check("--remarks", "--assume", "small").stderr
    assert "coarsened:" in said and "vectorized:" not in said


def test_an_architecture_sets_the_warp(ambi, tmp_path):
    path = tmp_path / "k.ambi"
    path.write_text("kernel k(out y: i32) { const if WARP != 64 { y = 0.5; } else { y = 1; } }")
    assert ambi("check", path, "--arch", "gfx90a").returncode == 0
    assert ambi("check", path, "--arch", "sm_90").returncode == 1


def test_an_unknown_architecture_is_refused(check):
    result = check("--arch", "z80")
    assert result.returncode == 1 and "z80" in result.stderr


def test_the_ir_is_dumped_after_each_pass(check, monkeypatch):
    monkeypatch.setenv("AMBI_INTERNAL_DUMP_IR", "1")
    said = check("--remarks", "--entry", "product").stderr
    assert said.index("after coarsen") < said.index("after vectorize")


def test_a_remark_is_not_repeated_for_the_second_launch_of_a_reduction(ambi):
    source = """kernel k(in x: f32[n], out y: f32[64]) groups i in ceil_div(n, 64) {
        add_clipped(y, 0, load_padded[64](x, i * 64, 0));
    }"""
    said = ambi("check", "-", "--remarks", "--arch", "sm_90", input=source).stderr
    assert said.count("note: tiled") == 1 and "second launch" in said
