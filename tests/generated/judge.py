"""Runs one generated program on `sim` and on other devices, and finds where they differ."""

import ctypes
import functools
import itertools
import os
from dataclasses import dataclass

import numpy as np
from kinds import FLOAT_FORMATS
from tree import reduce, render

import libambi

SETTINGS = {
    "plain": [],
    "no analysis": ["AMBI_INTERNAL_NO_ANALYSIS"],
    "coarsened": ["AMBI_INTERNAL_ALWAYS_COARSEN"],
    "collapsed": ["AMBI_INTERNAL_ALWAYS_COARSEN", "AMBI_INTERNAL_ALWAYS_COLLAPSE"],
}
REFERENCE = ("sim", "plain")
FACTS = ("sim:facts=on", "plain")


@dataclass
class Outcome:
    status: int = 0
    message: str = ""
    arrays: list = None
    printed: list = None  # sorted, since threads print in any order

    @property
    def place(self):
        return self.message.partition(" fault:")[0]


@dataclass
class Difference:
    way: tuple  # a device and a setting
    body: int
    symptom: str  # the same for a reduced program
    detail: str


PRINTED = []


@ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)
def keep_printed(_, text, length):
    PRINTED.extend(ctypes.string_at(text, length).decode().splitlines())


@functools.cache
def open_device(name):
    device = libambi.Device(name)
    libambi.library().ambi_device_set_print(device, keep_printed, None)
    return device


def is_serial(name):
    """Whether it gets a CPU's schedule, which is the same at any size."""
    is_shaped = name.startswith("opencl") and "AMBI_INTERNAL_GPU_SHAPED" in os.environ
    return not (is_shaped or open_device(name).number(libambi.INFO_IS_GPU))


def ways_for(program, devices, is_thorough):
    yield FACTS
    for device in devices:
        # These launches are too small to be coarsened unasked. A long body is not even so.
        yield device, "plain" if program.family == "group" else "coarsened"
        if program.has_several_axes and not is_serial(device):
            yield device, "collapsed"
        if is_thorough:
            yield device, "no analysis"
        runs_plain = program.family == "reductions" or (is_thorough and program.family == "stream")
        if runs_plain and not is_serial(device):
            yield device, "plain"


def with_one_nan(array, kind):
    if kind.is_float:
        sign = 1 << (kind.lane.bits - 1)
        infinity = sign - (1 << (FLOAT_FORMATS[kind.lane.name][0] - 1))
        word = array.dtype.type
        array[(array & word(sign - 1)) > word(infinity)] = word(sign - 1)
    return array


def run_body(device, entry, program, body):
    arrays = [output.zeros() for output in program.outputs]
    pairs = [given.make() for given in program.givens]
    outcome = Outcome()
    PRINTED.clear()
    try:
        device.call(entry, body, *arrays, *pairs)
    except libambi.AmbiError as error:
        outcome = Outcome(error.status, str(error))
    arrays += [whole for whole, _ in pairs]
    described = program.outputs + program.givens
    outcome.arrays = [with_one_nan(array, each.kind) for array, each in zip(arrays, described)]
    outcome.printed = sorted(PRINTED)
    return outcome


def run(program, source, way, bodies):
    device, variables = open_device(way[0]), SETTINGS[way[1]]
    os.environ.update(dict.fromkeys(variables, "1"))
    try:
        with libambi.compile_source("generated.ambi", source) as compiled:  # noqa: SIM117
            with device.prepare(compiled, "run") as entry:
                return [run_body(device, entry, program, body) for body in bodies]
    except libambi.AmbiError as error:
        return [Outcome(error.status, str(error)) for _ in bodies]
    finally:
        for variable in variables:
            del os.environ[variable]


def failure(outcome):
    """A symptom that names the error, but not where it is."""
    first = next((line for line in outcome.message.split("\n") if "error:" in line), "")
    words = first.partition("error:")[2] or outcome.message.partition("fault:")[2]
    return f"status {outcome.status}:{''.join(c for c in words[:24] if not c.isdigit())}"


def judge_reference(program, body, outcome):
    is_planned = program.may_fault[body] and outcome.status == libambi.FAULT
    is_sanitizer = "data race" in outcome.message or "uninitialized" in outcome.message
    if outcome.status and (is_sanitizer or not is_planned):
        return failure(outcome), outcome.message
    return None


def judge(program, expected, found):
    """A symptom and its details, or None if the outcomes agree."""
    if "but `SHARED_BYTES` is" in found.message and program.family == "tiles":
        return None  # the generator knows nothing of the device
    if found.status not in (0, libambi.FAULT):
        return failure(found), found.message
    if (found.status, found.place) != (expected.status, expected.place):
        symptom = f"{'a' if expected.status else 'no'} fault expected, status {found.status}"
        return (
            symptom,
            f"sim: {expected.message or 'no fault'}\nhere: {found.message or 'no fault'}",
        )
    for number, output in enumerate(program.outputs):
        got = found.arrays[number]
        if got[: output.start].any() or got[output.start + output.count :].any():
            return "a write outside an argument", f"output {number}"
    for number, (wanted, got) in enumerate(zip(expected.arrays, found.arrays)):
        if not expected.status and not np.array_equal(wanted, got):
            at = np.argwhere(wanted != got)[0]
            values = f"sim has {wanted[tuple(at)]:#x}, this has {got[tuple(at)]:#x}"
            return "other bits", f"array {number}, element {at[0]}: {values}"
    if not expected.status and expected.printed != found.printed:
        pairs = itertools.zip_longest(expected.printed, found.printed)
        wanted, got = next(pair for pair in pairs if pair[0] != pair[1])
        return "other text", f"sim prints {wanted}\nthis prints {got}"
    return None


def compare(program, ways, bodies, announce=lambda way: None):
    """Gives how many bodies faulted on `sim`, and the first difference in each way."""
    source = render(program.root)
    announce(REFERENCE)
    reference = run(program, source, REFERENCE, bodies)
    for body, outcome in zip(bodies, reference):
        if verdict := judge_reference(program, body, outcome):
            return 0, [Difference(REFERENCE, body, *verdict)]
    differences = []
    for way in ways:
        announce(way)
        for body, expected, found in zip(bodies, reference, run(program, source, way, bodies)):
            if verdict := judge(program, expected, found):
                differences.append(Difference(way, body, *verdict))
                break
    return sum(outcome.status != 0 for outcome in reference), differences


def reduce_difference(program, difference, seconds):
    """Shrinks the program in place, and gives the difference as the smallest one shows it."""
    ways = [] if difference.way == REFERENCE else [difference.way]
    latest = [difference]

    def still_differs():
        found = compare(program, ways, [difference.body])[1]
        alike = [d for d in found if (d.way, d.symptom) == (difference.way, difference.symptom)]
        latest.extend(alike)
        return bool(alike)

    reduce(program.root, still_differs, seconds)
    return latest[-1]
