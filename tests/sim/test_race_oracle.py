"""Holds sim's race detector against a search of every pair of accesses, on random programs."""

import itertools
import random

GROUPS, THREADS, WARP, PHASES = 2, 8, 4, 4
READ, WRITE = 1, 2
NOTHING, WARP_BARRIER, BARRIER = range(3)

KERNEL = f"""
kernel play(in acts: i32[{PHASES}, {GROUPS * THREADS}], in meetings: i32[{PHASES}], inout x: i32)
    groups g in {GROUPS} threads t in {THREADS}
{{
    for phase in {PHASES} {{
        let act = acts[phase, g * {THREADS} + t];
        if act == {READ} {{ assert(x >= 0); }} else if act == {WRITE} {{ x = t; }}
        if meetings[phase] == {WARP_BARRIER} {{ warp_barrier(); }}
        if meetings[phase] == {BARRIER} {{ barrier(); }}
    }}
}}
"""


def is_ordered(first, second, meetings):
    (start, one), (end, other) = first, second
    between = meetings[start:end]
    return (
        one == other
        or (one // WARP == other // WARP and WARP_BARRIER in between)
        or (one // THREADS == other // THREADS and BARRIER in between)
    )


def random_test(generator, number):
    """Gives a `test` block, and whether it has a race. Most keep to a few threads, or all would."""
    reach = generator.choice([WARP, THREADS, THREADS, GROUPS * THREADS])
    kinds = [WRITE] * generator.randint(1, 2) + [READ] * generator.randint(1, 5)
    acts = {(generator.randrange(PHASES), generator.randrange(reach)): kind for kind in kinds}
    meetings = generator.choices([NOTHING, WARP_BARRIER, BARRIER], [1, 3, 4], k=PHASES)
    races = any(
        WRITE in (acts[first], acts[second]) and not is_ordered(first, second, meetings)
        for first, second in itertools.combinations(sorted(acts), 2)
    )
    writes = " ".join(
        f"acts[{phase}, {thread}] = {kind};" for (phase, thread), kind in acts.items()
    )
    block = f"""{'@faults("data race")' if races else ""} test "{number}" {{
        buffer acts: i32[{PHASES}, {GROUPS * THREADS}] = 0; {writes}
        buffer meetings: i32[{PHASES}] = {meetings};
        buffer x: i32 = 0;
        play(acts, meetings, x);
    }}"""
    return block, races


def test_barriers_are_followed_exactly(ambi):
    generator = random.Random(1)
    blocks, races = zip(*(random_test(generator, number) for number in range(600)), strict=True)
    assert 100 < sum(races) < 500
    flags = [f"--device=sim:warp={WARP},order={order}" for order in range(3)]
    result = ambi("test", "-", *flags, input=KERNEL + "\n".join(blocks), check=True)
    assert result.stdout.endswith("1800 passed, 0 failed\n")
