"""The phrases that docs/compatibility.md promises to `@faults`, each from every kind of cause."""

import re

import pytest

from harness import AMBI, ROOT, device_choices, run

DECLARATIONS = """
import std;
fn pair(in x: i32[2]) -> i32 { return x[0]; }
fn small(k: i32) -> i32 requires k < 3 { return k; }
kernel index(k: i32, inout x: i32[n]) for _ in 1 { x[k] = 1; }
kernel slice(k: i32, inout x: i32[n]) for _ in 1 { x[0..k][0] = 1; }
kernel shape(k: i64, inout x: i32[n]) for _ in 1 { reshape(x, k, k)[0, 0] = 1; }
kernel stride(k: i32, inout x: i32[n]) for _ in 1 { for j in 0..n step k { x[j] = 1; } }
kernel divide(k: i32, inout x: i32[n]) for _ in 1 { x[0] = 1 / k; }
kernel insist(k: i32, inout x: i32[n]) for _ in 1 { assert(k > 0, "my reason"); x[0] = 1; }
kernel call(k: i32, inout x: i32[n]) for _ in 1 { x[0] = small(k) + pair(x); }
kernel limited(k: i32, inout x: i32[n]) for i in n requires k < 3 { x[i] = k; }
kernel shift(in a: i32[n], inout x: i32[n]) for i in n { x[i] = a[n - 1 - i]; }
kernel span(from: i64, to: i64, inout x: i32[n]) for i in from..to { x[i] = 1; }
kernel stage(k: i64, inout x: i32[n]) groups _ in 1 threads t in 1 {
    shared s: i32[k];
    s[0] = 1;
    x[t] = s[0];
}
host fn make(k: i64, m: i64) { buffer b: i32[k * m, 1 << 20]; fill(b, 0); }
kernel race(inout x: i32[n]) groups _ in 1 threads t in 2 { x[0] = t; }
kernel vouch(inout x: i32[n]) groups _ in 1 threads t in 2 { x[t] = uniform(t); }
kernel gather(inout x: i32[n]) groups _ in 100 threads t in 4 {
    if t == 0 { atomic_add(x[0], 1); }
    while group_any(t == 0 && atomic_load(x[0]) < 100) {}
}
"""
ON_EVERY_DEVICE = {
    "out of range": [
        "index(4, x)",
        "slice(5, x)",
        "shape(3, x)",
        "stride(0, x)",
        "make(-1, 1)",
        "make(1 << 50, 1)",
        "make(1 << 40, 1 << 40)",
    ],
    "division by zero": ["divide(0, x)"],
    "assertion failed": ["insist(0, x)"],
    "assertion failed: my reason": ["insist(0, x)"],
    "shape mismatch": ["call(0, x)", "shift(unset, x)", "copy(x, unset)"],
    "requires": ["call(3, x[0..2])", "limited(3, x)"],
    "overflow": [
        "make(1 << 40, 1 << 40)",
        "span(-(1 << 62), 1 << 62, x)",
        "fill(x, 1 << 30); x[0] = std.sum(x)",
    ],
    "overlap": ["shift(x, x)"],
    "shared memory": ["stage(1 << 26, x)"],
}
ON_SIM = {
    "data race": ["race(x)"],
    "uninitialized": ["shift(unset, x[0..3])", "x[0] = unset[0]"],
    "not uniform": ["vouch(x)"],
    "waits forever": ["gather(x)"],
}


def run_cases(cases, device):
    tests = [
        f'@faults("{phrase}") test "{body}" {{ buffer x: i32[4] = 0; buffer _u: i32[3]; {body}; }}'
        for phrase, bodies in cases.items()
        for body in bodies
    ]
    source = DECLARATIONS + "\n".join(tests).replace("unset", "_u")
    result = run(AMBI, "test", "-", "--device", device, input=source, check=True)
    assert result.stdout.endswith(f"\n{len(tests)} passed, 0 failed\n")


# Building these takes PoCL ten seconds.
DEVICES = [pytest.param(d, marks=[pytest.mark.slow] * ("opencl" in d)) for d in device_choices()]


@pytest.mark.parametrize("device", DEVICES, indirect=True)
def test_on_every_device(device):
    run_cases(ON_EVERY_DEVICE, device)


def test_on_sim():
    run_cases(ON_SIM, "sim")


def test_the_page_lists_just_these():
    page = (ROOT / "docs/compatibility.md").read_text()
    section = page.partition("## The words of faults")[2].partition("\n## ")[0]
    listed = re.findall(r"^\| `(.*?)` \|", section, re.MULTILINE)
    assert listed == [phrase for phrase in ON_EVERY_DEVICE | ON_SIM if ":" not in phrase]
