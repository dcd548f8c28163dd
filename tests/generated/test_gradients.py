"""Derived gradients of generated programs, in `f64`, against dual numbers.

`python3 tests/generated/test_gradients.py DEVICE FIRST END` tries more seeds, and with just a seed
prints its program.
"""

import re
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(1, str(Path(__file__).resolve().parent.parent))

import numpy as np  # noqa: E402
import pytest  # noqa: E402
from differentiable import M, N, program_of  # noqa: E402
from duals import BUILTINS, Dual, NearKink, dual  # noqa: E402
from judge import open_device  # noqa: E402

import libambi  # noqa: E402

INPUTS = {"a": (), "x": (N,), "w": (M,), "grid": (N, M), "s": (N,)}
OUTPUTS = {"s": (N,), "y": (N,), "z": (N, M), "totals": (M,)}
# The entry takes flat arrays.
CALLER = f"""
host fn run(turns: i32, in index: i32[{N}], in p: f64[n], inout seeds: f64[m], inout g: f64[n]) {{
    f_backward(
        p[0], turns, p[1..5], p[5..8], index, reshape(p[8..20], 4, 3), p[20..],
        seeds[..4], seeds[4..8], reshape(seeds[8..20], 4, 3), seeds[20..],
        g[0], g[1..5], g[5..8], reshape(g[8..20], 4, 3));
    copy(g[20..], seeds[..4]);
}}"""


def split(flat, shapes):
    ends = np.cumsum([int(np.prod(shape)) for shape in shapes.values()])
    parts = np.split(flat, ends[:-1])
    return {name: part.reshape(shape) for (name, shape), part in zip(shapes.items(), parts)}


def by_duals(python, turns, index, point, seeds):
    names = dict(BUILTINS)
    exec(python, names)
    duals = np.array([Dual(v, row) for v, row in zip(point, np.eye(len(point)))], object)
    given = split(duals, INPUTS)
    outputs = split(np.full(len(seeds), Dual(0), object), OUTPUTS) | {"s": given["s"]}
    inputs = given["a"].item(), turns, given["x"], given["w"], index.tolist(), given["grid"]
    names["f"](*inputs, *outputs.values())
    results = np.concatenate([output.ravel() for output in outputs.values()])
    return np.zeros(len(point)) + dual(sum(results * seeds)).slopes


def verdict(seed, device):
    source, python = program_of(seed)
    program = libambi.compile_source("generated.ambi", source + CALLER)
    random = np.random.default_rng(seed)
    with program, device.prepare(program, "run") as entry:
        for turns in (40 if seed % 25 == 0 else 5, 2, 3, 4, 1):
            index = random.integers(0, M, N, np.int32)
            point, seeds = random.uniform(-1.5, 1.5, 24), random.uniform(-1, 1, 23)
            try:
                expected = by_duals(python, turns, index, point, seeds)
            except NearKink:
                continue
            # Chaos would part the two evaluators.
            if np.abs(expected).max() > 1e4:
                continue
            # All but the gradient of `s` are added to what is there.
            found = np.ones(24)
            device.call(entry, turns, index, point, seeds, found)
            found[:20] -= 1
            error = np.abs(found - expected).max() / max(np.abs(expected).max(), 1)
            return "agrees" if error < 1e-7 else f"differs by {error}"
    return "only kinks"


def verdicts(seeds, name):
    device, counts = open_device(name), Counter()
    for seed in seeds:
        try:
            found = verdict(seed, device)
        except libambi.AmbiError as error:
            is_refusal = re.search(r":\d+:\d+: error: cannot differentiate", str(error))
            found = "refused" if is_refusal else str(error)
        counts[found if found in ("agrees", "refused", "only kinks") else f"{seed}: {found}"] += 1
    return counts


def check(seeds, name):
    counts = verdicts(seeds, name)
    assert set(counts) <= {"agrees", "refused", "only kinks"}
    assert counts["agrees"] >= 0.9 * len(seeds)
    return counts


def test_gradients_agree_with_dual_numbers():
    check(range(1, 16), "sim")


@pytest.mark.slow
def test_few_programs_are_refused():
    assert check(range(25, 425), "sim")["refused"] < 0.02 * 400


@pytest.mark.slow
def test_each_device_agrees(device):
    check(range(500, 505), device)


if __name__ == "__main__" and len(sys.argv) == 2:
    print(program_of(int(sys.argv[1]))[0] + CALLER)
elif __name__ == "__main__":
    print(verdicts(range(int(sys.argv[2]), int(sys.argv[3])), sys.argv[1]))
