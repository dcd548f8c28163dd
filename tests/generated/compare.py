"""Generates well-typed programs, and compares each device's results with sim's, bit for bit.

    python3 tests/generated/compare.py --kernels 5000 --jobs 16 --device cuda --device opencl:pocl

A kernel here is one generated body, launched and judged by itself; up to eight share a build.
Map kernels are coarsened where they can be, with their axes collapsed and not. Every program also
runs on `sim:facts=on`, and every seventh without range analysis too. A program that differs is
saved, with the command that repeats it. The exit status is 1 if any differs, crashes or hangs, and
3 if the time ran out first.

`--family maps`, which runs only when named, has stencils, filters, products and other kernels that
reach each schedule. Each has a build to itself, in some spelling, and is launched at six sizes.
`--family reductions` is the same for kernels that accumulate into views, and `--family tiles`
for tile kernels, whose schedule `--device sim:warp=32` runs with no GPU.

In every family, half of the programs pass strided arguments.
"""

import argparse
import itertools
import multiprocessing
import os
import sys
import time
from collections import Counter
from multiprocessing.connection import wait
from pathlib import Path

sys.path.insert(1, str(Path(__file__).resolve().parent.parent))

import judge  # noqa: E402
import maps  # noqa: E402
import programs  # noqa: E402
import reductions  # noqa: E402
import tiles  # noqa: E402
from tree import render  # noqa: E402

from harness import BUILD, nvrtc_library  # noqa: E402

KERNELS = {**programs.BODIES, "maps": 1, "reductions": 1, "tiles": 1}  # in a program of each family
SPAN = 1_000_000  # each of these modules has so many numbers for its programs
MODULES = (programs, maps, reductions, tiles)


def generate(seed, number):
    return MODULES[number // SPAN].generate(seed, number)


def save(options, number, program, difference):
    device, setting = difference.way
    variables = "".join(f"{name}=1 " for name in judge.SETTINGS[setting])
    path = options.out / f"{options.seed}-{number}.ambi"
    repeat = f"ambi run {path} run which={difference.body} --device {device}"
    if program.givens:  # the command cannot pass those
        repeat = f"{sys.argv[0]} --seed {options.seed} --program {number} --device {device}"
    notes = [difference.symptom, variables + repeat]
    notes += difference.detail.split("\n")[:40]
    options.out.mkdir(parents=True, exist_ok=True)
    # The notes come last, so that the places in them are right.
    path.write_text(render(program.root) + "".join(f"// {note}\n" for note in notes))
    return f"{path}: {device} ({setting}): {difference.symptom}"


def work(options, pipe):
    """Judges each program that it is sent, saying first what it runs in case that kills it."""
    for number in iter(pipe.recv, None):
        program = generate(options.seed, number)
        ways = list(judge.ways_for(program, options.device, number % 7 == 0))
        bodies = range(len(program.may_fault))
        faults, differences = judge.compare(
            program, ways, bodies, lambda way: pipe.send(("way", way))
        )
        reports = [save(options, number, program, d) for d in reversed(differences)]
        if differences and options.reduce:
            pipe.send(("way", differences[0].way))
            save(
                options,
                number,
                program,
                judge.reduce_difference(program, differences[0], options.reduce),
            )
        if differences and differences[0].way == judge.REFERENCE:
            ways = []
        pipe.send(("done", (ways, KERNELS[program.family], faults, reports)))


class Worker:
    """A process of its own, since a driver may crash or hang."""

    def __init__(self, options, number):
        self.pipe, theirs = multiprocessing.Pipe()
        self.process = multiprocessing.Process(target=work, args=(options, theirs), daemon=True)
        self.process.start()
        theirs.close()
        self.give(number)

    def give(self, number):
        self.number, self.way, self.since = number, judge.REFERENCE, time.monotonic()
        self.pipe.send(number)

    def stop(self):
        self.process.kill()
        self.process.join()


class Run:
    def __init__(self, options, numbers):
        self.options = options
        self.waiting = numbers[::-1]
        self.workers = []
        self.kernels, self.builds = Counter(), Counter()
        self.faults = self.failures = 0

    def report(self, line):
        self.failures += 1
        print(line, flush=True)

    def retire(self, worker, symptom=None):
        worker.stop()
        self.workers.remove(worker)
        if symptom:
            program = generate(self.options.seed, worker.number)
            lost = judge.Difference(worker.way, 0, symptom, "It may be in any of the bodies.")
            self.report(save(self.options, worker.number, program, lost))

    def hear(self, worker):
        try:
            topic, content = worker.pipe.recv()
        except (EOFError, ConnectionError):
            self.retire(worker, "a crash")
            return
        if topic == "way":
            worker.way, worker.since = content, time.monotonic()
            return
        ways, kernels, faults, reports = content
        self.kernels.update({device: kernels for device, _ in ways})
        self.builds.update(ways)
        self.faults += faults
        for line in reports:
            self.report(line)
        if self.waiting:
            worker.give(self.waiting.pop())
        else:
            self.retire(worker)

    def go(self):
        """Whether all was done in time."""
        options = self.options
        deadline = time.monotonic() + options.seconds
        while (self.waiting or self.workers) and time.monotonic() < deadline:
            while self.waiting and len(self.workers) < options.jobs:
                self.workers.append(Worker(options, self.waiting.pop()))
            ready = wait([worker.pipe for worker in self.workers], timeout=0.5)
            for worker in [*self.workers]:
                if worker.pipe in ready:
                    self.hear(worker)
                elif time.monotonic() - worker.since > options.patience + options.reduce:
                    self.retire(worker, "a hang")
        is_complete = not (self.waiting or self.workers)
        for worker in self.workers:
            worker.stop()
        return is_complete


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("--seed", type=int, default=1)
    add("--kernels", type=int, default=200, help="at least so many")
    add("--program", type=int, action="append", help="only the program of this number")
    add("--family", choices=KERNELS, action="append", help="only programs of this sort")
    add("--device", action="append", default=[], help="to compare with sim; repeatable")
    add("--newer-nvvm", action="store_true", help="optimize for an H100 as CUDA does for sm_100")
    add("--jobs", type=int, default=1)
    add("--seconds", type=float, default=3600, help="stop after this long")
    add("--patience", type=float, default=60, help="seconds after which a program has hung")
    add("--reduce", type=float, default=0, help="seconds to spend reducing each that differs")
    add("--out", type=Path, default=Path("build/generated-differences"))
    return parser.parse_args()


def program_numbers(kernels, families):
    for turn in itertools.count():
        for module, family in enumerate((programs.family_of(turn), "maps", "reductions", "tiles")):
            if kernels <= 0:
                return
            if family in families:
                kernels -= KERNELS[family]
                yield module * SPAN + turn


def main():
    options = parse_arguments()
    # Each program is built once, so caches would only fill the disk.
    os.environ.update(AMBI_CACHE="off", POCL_KERNEL_CACHE="0", CUDA_CACHE_DISABLE="1")
    os.environ.setdefault("POCL_MAX_PTHREAD_COUNT", "2")
    if options.newer_nvvm:
        os.environ["REAL_NVRTC"] = str(nvrtc_library())
        os.environ["AMBI_NVRTC"] = str(BUILD / "tests/generated/libnvrtc.so.13")
    start = time.monotonic()
    run = Run(
        options,
        options.program or [*program_numbers(options.kernels, options.family or programs.BODIES)],
    )
    is_complete = run.go()
    for device, count in run.kernels.items():
        builds = ", ".join(f"{n} {way[1]}" for way, n in run.builds.items() if way[0] == device)
        print(f"{device}: {count} kernels; programs built: {builds}")
    print(f"seed {options.seed}: {run.faults} kernels faulted on sim, as they were meant to")
    ending = "" if is_complete else ", when the time ran out"
    print(f"{run.failures} differences in {time.monotonic() - start:.0f} s{ending}")
    return 1 if run.failures else 0 if is_complete else 3


if __name__ == "__main__":
    sys.exit(main())
