"""Short loops of every direction, step and kind of bound, compared with `sim`.

Their bodies are small and their bounds are often negations, since that is what vendors' compilers
unroll, and get wrong. `python3 tests/generated/test_loops.py DEVICE FIRST END` tries more seeds.
"""

import sys
from pathlib import Path
from random import Random

sys.path.insert(1, str(Path(__file__).resolve().parent.parent))

import numpy as np  # noqa: E402
import pytest  # noqa: E402
from judge import open_device  # noqa: E402

import libambi  # noqa: E402

LOOPS, ROWS = 24, 96
# `a`, `b` and `p` are small, and only a vendor's optimizer sees that `z` is zero.
BOUNDS = (
    *("a", "b - a", "a & 7", "abs(a)", "~a", "min(a, b)", "z", "z", "T(0)", "T(5)", "T(-9)"),
    *("-a", "z - a", "-(a & 7)", "z - (a & 31)", "-(a | -8)", "-abs(a)", "-min(a, b)", "1 - a"),
    *("max(-a, b)", "-T(u8(a) & 15)", "-T(i16(b))", "-T(p)", "-(T(p) & 15)", "a * -2"),
)
BODIES = (
    "h = h * 10 + 1;",
    "h = h * h + u64(k);",
    "h = h * 3 + u64(-k);",
    "h = h * 5 + u64(x[0, i64(k) & 3]);",
    "h = h * 7 + u64(max(f32(k), 2));",
)


def small_steps(random):
    kind = random.choice(("i32", "i32", "i64", "i64", "i16"))
    start, end = random.choices(BOUNDS, k=2)
    if random.random() < 0.15:
        kind, far = random.choice(("u32", "u64")), random.choice(("99", "max_value(T) - 99"))
        start, end = (f"T({far}) - (T({name}) & 31)" for name in random.choices("abz", k=2))
    step, body = random.choice((1, 1, 2, 3, 4, 7)), random.choice(BODIES)
    sign, before, after = random.choice((("+", "<", ">"), ("-", ">", "<")))
    tests = [f"k {before} e", f"k {before}= e", f"e {after} k"]
    tests += [f"-k {after} -e", f"k - e {before} 0"] * (kind[0] == "i")
    test, advance = random.choice(tests), f"k {sign}= {step};"
    heading = f"for k in s..e step {sign.strip('+')}{step}"
    loop = random.choice(
        (
            *[f"{heading} {{ {body} }}"] * 4,
            f"@unroll {heading} {{ {body} }}",
            f"for k in s..e step (T(z) & 7) - {4 * (kind[0] == 'i')} | 1 {{ {body} }}",
            f"{heading} {{ if k == b {{ break; }} {body} }}",
            f"var k = s; while {test} {{ {body} {advance} }}",
            f"var k = s; while true {{ {body} {advance} if !({test}) {{ break; }} }}",
        )
    )
    return kind, f"let s: T = {start}; let e: T = {end}; {loop}"


def huge_steps(random):
    kind, sign = random.choice(("i32", "u32", "i64", "u64")), random.choice(("", "-"))
    bits = int(kind[1:])
    step = (1 << (bits - random.randint(2, 5))) + random.randint(-1, 9)
    ends = (f"a << {bits - 6}", f"b << {bits - 7}", f"(a & 31) << {bits - 7}", "z", "T(3)")
    start, end = random.choices(ends, k=2)
    step = random.choice((f"{sign}{step}", f"max(z, {step})", f"(z & {step}) + {step // 2}"))
    return kind, f"for k in {start}..{end} step {step} {{ {random.choice(BODIES)} }}"


def loops_of(seed):
    random = Random(seed)
    return [(huge_steps if random.random() < 0.15 else small_steps)(random) for _ in range(LOOPS)]


def source_of(loops):
    blocks = "\n".join(
        f"{{ const T = {kind}; let a = T(x[i, {2 * j}]); let b = T(x[i, {2 * j + 1}]); "
        f"let z = a ^ a; var h: u64; {loop} y[i, {j}] = h; }}"
        for j, (kind, loop) in enumerate(loops)
    )
    views = f"in x: i64[n, {2 * LOOPS}], out y: u64[n, {LOOPS}]"
    return f"""
        kernel loops(p: i64, {views}) for i in n {{\n{blocks}\n}}
        host fn run(p: i64, in x: i64[{ROWS * 2 * LOOPS}], out y: u64[{ROWS * LOOPS}]) {{
            loops(p, reshape(x, {ROWS}, {2 * LOOPS}), reshape(y, {ROWS}, {LOOPS}));
        }}"""


def results(program, name):
    x = np.random.default_rng(1).integers(-30, 31, ROWS * 2 * LOOPS)
    device, rows = open_device(name), np.zeros((2, ROWS * LOOPS), np.uint64)
    with device.prepare(program, "run") as entry:
        for p, row in zip((-21, 13), rows):
            device.call(entry, p, x, row)
    return rows.reshape(-1, LOOPS)


def wrong_loops(seed, device):
    loops = loops_of(seed)
    with libambi.compile_source("loops.ambi", source_of(loops)) as program:
        expected, found = results(program, "sim"), results(program, device)
    assert expected.any(axis=0).sum() > LOOPS / 4
    return [loop for loop, differs in zip(loops, (expected != found).any(axis=0)) if differs]


@pytest.mark.parametrize(
    "seeds", [range(2), pytest.param(range(2, 20), marks=pytest.mark.slow)], ids=["quick", "slow"]
)
def test_a_loop_makes_all_its_trips(device, seeds):
    assert [loop for seed in seeds for loop in wrong_loops(seed, device)] == []


if __name__ == "__main__":
    for seed in range(int(sys.argv[2]), int(sys.argv[3])):
        for kind, loop in wrong_loops(seed, sys.argv[1]):
            print(f"seed {seed}, T = {kind}: {loop}", flush=True)
