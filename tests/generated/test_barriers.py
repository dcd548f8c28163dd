"""Small kernels of barriers under conditions, in loops and before jumps, compared with `sim`.

Between the barriers, threads branch apart. Compilers that run a group on one core find this hard.
"""

import itertools
from random import Random

import numpy as np
import pytest
from judge import open_device

import libambi

PARAMETERS = "u: i32, in x: i32[16], inout y: i32[16]"
MARKS = [0, 1, 1, 0, 1, 0, 0, 1, 1, 1, 0, 1, 0, 1, 1, 0]


class Writer:
    def __init__(self, seed):
        self.random = Random(seed)
        self.numbers = itertools.count(1)

    def work(self):
        k = next(self.numbers)
        shapes = {
            f"if x[(t + {k}) % 16] > 0 {{ y[t] = y[t] * 3 + {k}; }}": 4,
            f"if (t + {k}) % 3 == 0 {{ y[t] = y[t] * 5 + {k}; }}": 4,
            "for j in t % 3 { y[t] = y[t] * 7 + j; }": 1,
            "y[t] += x[(y[t] & 7) + t / 2 + u / 16];": 1,
            "y[t] += i32(group_any(y[t] % 7 == 0));": 0.5,
        }
        return self.random.choices(list(shapes), list(shapes.values()))[0]

    def arm(self, depth, in_loop):
        jump = self.random.choice(["", "", "", "return;", *["break;", "continue;"] * in_loop])
        return f"{{\n{self.block(depth, in_loop)}\n{jump}}}"

    def statement(self, depth, in_loop):
        roll, bits = self.random.random(), f"(u >> {self.random.randrange(4)})"
        if roll < 0.3:
            return self.work()
        if roll < 0.6 or depth == 2:
            return f"barrier();\n{self.work()}"
        if roll < 0.85:
            arms = [self.arm(depth + 1, in_loop) for _ in range(self.random.choice((1, 1, 2)))]
            return f"if {bits} & 1 == 0 {' else '.join(arms)}"
        trips = self.random.choice((f"{bits} & 3", f"{bits} & 3", "3"))
        return f"for _trip in {trips} {{\n{self.block(depth + 1, True)}\n}}"

    def block(self, depth=0, in_loop=False):
        return "\n".join(self.statement(depth, in_loop) for _ in range(self.random.randint(1, 3)))

    def program(self):
        head = f"kernel k({PARAMETERS}) groups g in 1 threads t in 16"
        if self.random.random() < 0.5:
            return f"{head} {{\n{self.block()}\n}}"
        function = f"fn f(t: i32, {PARAMETERS}) {{\n{self.block()}\n}}"
        return f"{function}\n{head} {{\nf(t, u, x, y);\n{self.work()}\n}}"


def results(program, name):
    """A row for each value of `u`, whose bits choose the path."""
    device, rows = open_device(name), np.ones((16, 16), np.int32)
    with device.prepare(program, "k") as entry:
        for u, row in enumerate(rows):
            device.call(entry, u, np.array(MARKS, np.int32), row)
    return rows


def agrees(seed, device):
    with libambi.compile_source("barriers.ambi", Writer(seed).program()) as program:
        return np.array_equal(results(program, device), results(program, "sim:order=3"))


# PoCL 3.1 gets the quick ones wrong if it is left to run the barriers itself.
@pytest.mark.parametrize(
    "seeds",
    [(13, 35, 38, 324), pytest.param(range(100, 140), marks=pytest.mark.slow)],
    ids=["quick", "slow"],
)
def test_each_thread_takes_its_own_branch(device, seeds):
    assert [Writer(seed).program() for seed in seeds if not agrees(seed, device)] == []
