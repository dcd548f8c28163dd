"""The division and square root for devices that have no exact ones, against those that are."""

import json

from harness import ROOT

KERNEL = """
fn scrambled(seed: u32) -> u32 {
    let mixed = (seed ^ (seed >> 16)) * 0x9e3779b1;
    return (mixed ^ (mixed >> 15)) * 0x85ebca6b;
}

fn differ(a: f32, b: f32) -> u32 {
    return u32(bitcast[u32](a) != bitcast[u32](b) && !(is_nan(a) && is_nan(b)));
}

const EDGES: u32[8] = [0, 1, 0x7fffff, 0x800000, 0x3f800000, 0x7f7fffff, 0x7f800000, 0x7fc00000];

// One in four is an edge, and one in four is subnormal.
fn operand(seed: u32) -> f32 {
    let bits = scrambled(seed);
    let kind = scrambled(bits) >> 30;
    let edge = (bits & 0x80000000) | EDGES[(bits >> 8) & 7];
    return bitcast[f32](kind == 0 ? edge : kind == 1 ? bits & 0x807fffff : bits);
}

kernel count(pairs: i64, out wrong: u32[2], out finite: u32) for i in pairs {
    let a = operand(2 * u32(i));
    let b = operand(2 * u32(i) + 1);
    if differ(divide_in_integers(a, b), a / b) != 0 { atomic_add(wrong[0], 1); }
    if differ(sqrt_in_integers(a), sqrt(a)) != 0 { atomic_add(wrong[1], 1); }
    if is_finite(a / b) && a / b != 0 { atomic_add(finite, 1); }
}
"""


def test_they_are_exact(ambi, tmp_path):
    helpers = (ROOT / "stdlib/builtin/helper_floats.ambi").read_text()
    path = tmp_path / "division.ambi"
    path.write_text(helpers[helpers.index("fn subnormal_shift") :] + KERNEL)
    run = ambi("run", path, "count", "pairs=100000", "--device", "sim", "--json", check=True)
    found = json.loads(run.stdout)
    assert found["wrong"] == [0, 0] and found["finite"] > 30000
