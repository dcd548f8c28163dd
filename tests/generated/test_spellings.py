"""However a map kernel is spelt, it gives the same bits and gets the same schedule."""

import re
import sys

import judge
import maps
import numpy as np
import pytest
from spellings import SPELLINGS
from tree import render

from harness import run

SEED = 1
SCHEDULE = re.compile(r"(?:^|: )((?:coarsened|vectorized|collapsed|staged)\b.*)", re.MULTILINE)
# A slice or a reshape that may fail stays a view of its own, which the scheduler cannot see into.
CUTS_AT_RUN_TIME = re.compile(r"this (range of|shape for) ")


def outcomes(number, spelling, way, launches):
    program = maps.generate(SEED, number, spelling)
    return program, judge.run(program, render(program.root), way, launches)


def check_bits(way, number, spellings, launches):
    program, reference = outcomes(number, "direct", judge.REFERENCE, launches)
    for launch, expected in zip(launches, reference):
        assert judge.judge_reference(program, launch, expected) is None
    for spelling in spellings:
        for expected, found in zip(reference, outcomes(number, spelling, way, launches)[1]):
            where = f"kernel {number}, {spelling}: {found.message}"
            # The place of a fault moves with the spelling.
            assert found.status == expected.status, where
            assert found.status or all(map(np.array_equal, expected.arrays, found.arrays)), where


def test_every_spelling_gives_the_same_bits_on_sim():
    for number in range(12):
        check_bits(("sim:races=off", "plain"), number, SPELLINGS[1:], [3, 5])


def test_a_spelling_gives_the_same_bits_on_a_device(device):
    check_bits((device, "coarsened"), 0, ["mixed"], range(maps.LAUNCHES))


@pytest.mark.slow
def test_every_spelling_gives_the_same_bits_on_a_device(device):
    for number in range(1, 5):
        check_bits((device, "coarsened"), number, SPELLINGS, range(maps.LAUNCHES))


def test_every_spelling_gets_the_same_schedule(ambi, tmp_path):
    def schedule(number, spelling):
        path = tmp_path / f"{number}-{spelling}.ambi"
        path.write_text(render(maps.generate(SEED, number, spelling).root))
        result = ambi("check", path, "--remarks", "--arch", "sm_90", check=True)
        text = result.stdout + result.stderr
        return None if CUTS_AT_RUN_TIME.search(text) else sorted(SCHEDULE.findall(text))

    direct = [schedule(number, "direct") for number in range(40)]
    assert sum(map(bool, direct)) >= len(direct) / 2
    # The remarks are about launches whose axes end below 2^30.
    can_be_small = [
        str(2**31 - 4) not in (tmp_path / f"{n}-direct.ambi").read_text() for n in range(40)
    ]
    differences = [
        f"{tmp_path}/{number}-{spelling}.ambi has {found}, not {expected}"
        for number, expected in enumerate(direct)
        if can_be_small[number]
        for spelling in SPELLINGS[1:]
        if (found := schedule(number, spelling)) not in (expected, None)
    ]
    assert not differences, "\n".join(differences)


def test_the_spellings_differ():
    texts = {render(maps.generate(SEED, 0, spelling).root) for spelling in SPELLINGS}
    assert len(texts) == len(SPELLINGS)


def test_the_family_runs_from_the_command_line(tmp_path):
    options = ("--family", "maps", "--kernels", 5, "--out", tmp_path)
    result = run(sys.executable, "tests/generated/compare.py", *options, check=True)
    assert ": 5 kernels" in result.stdout
