"""Measures the worst error of each math function on a device, in ULP, and prints it as a table.

    python3 tests/math/accuracy.py --device cuda [--points 200000]

The reference is the C library's `long double` function. The exit status is 1 if `precise` or
`reproducible` is out of its bounds, or if `reproducible` differs from `sim` in any bit.
"""

import argparse
import ctypes
import ctypes.util
import functools
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

sys.path.insert(1, str(Path(__file__).resolve().parent.parent))

import libambi  # noqa: E402

TYPES = {"f32": np.float32, "f64": np.float64}
MODES = ("reproducible", "precise", "fast")
REPRODUCIBLE_BOUND = 4
WIDE = np.longdouble


class LongDouble(ctypes.c_longdouble):
    """Being a subclass, it is not rounded to a Python float when a function returns it."""


def from_libm(name):
    function = getattr(ctypes.CDLL(ctypes.util.find_library("m")), name)
    function.argtypes, function.restype = [ctypes.c_longdouble], LongDouble
    return lambda x: np.frombuffer(b"".join(map(function, x.astype(float).tolist())), WIDE)


def erfinv(x):
    """By Newton's method. Each step starts from a double, which is all that `from_libm` takes."""
    erf, erfc, a = from_libm("erfl"), from_libm("erfcl"), abs(x)
    y = np.sqrt(-np.log1p(-a * a)) * 0.9
    for _ in range(9):
        y = y.astype(float).astype(WIDE)
        miss = np.where(a < 0.5, erf(y) - a, (1 - a) - (tail := erfc(y)))
        # In the tail, the steps are those for the logarithm of erfc, which is nearly a parabola.
        miss = np.where(a < 0.5, miss, tail * np.log1p(miss / tail))
        y = y - miss * np.exp(y * y) * np.sqrt(np.arccos(WIDE(-1))) / 2
    return np.copysign(np.where(a == 1, np.inf, y), x)


@dataclass(frozen=True)
class Function:
    reference: object
    opencl_bound: int
    interval: tuple  # where it is most often used
    arity: int = 1


FUNCTIONS = {
    "exp": Function(np.exp, 3, (-10, 10)),
    "exp2": Function(np.exp2, 3, (-10, 10)),
    "expm1": Function(np.expm1, 3, (-2, 2)),
    "log": Function(np.log, 3, (0.01, 4)),
    "log2": Function(np.log2, 3, (0.01, 4)),
    "log10": Function(np.log10, 3, (0.01, 4)),
    "log1p": Function(np.log1p, 2, (-0.99, 2)),
    "pow": Function(np.power, 16, (0.1, 4), 2),
    "rsqrt": Function(lambda x: 1 / np.sqrt(x), 2, (0.01, 4)),
    "cbrt": Function(np.cbrt, 2, (-8, 8)),
    "hypot": Function(np.hypot, 4, (-4, 4), 2),
    "sin": Function(np.sin, 4, (-3.2, 3.2)),
    "cos": Function(np.cos, 4, (-3.2, 3.2)),
    "tan": Function(np.tan, 5, (-1.5, 1.5)),
    "asin": Function(np.arcsin, 4, (-1, 1)),
    "acos": Function(np.arccos, 4, (-1, 1)),
    "atan": Function(np.arctan, 5, (-3, 3)),
    "atan2": Function(np.arctan2, 6, (-4, 4), 2),
    "sinh": Function(np.sinh, 4, (-3, 3)),
    "cosh": Function(np.cosh, 4, (-3, 3)),
    "tanh": Function(np.tanh, 5, (-2, 2)),
    "asinh": Function(np.arcsinh, 4, (-3, 3)),
    "acosh": Function(np.arccosh, 4, (1, 5)),
    "atanh": Function(np.arctanh, 5, (-1, 1)),
    "erf": Function(from_libm("erfl"), 16, (-2, 2)),
    "erfc": Function(from_libm("erfcl"), 16, (-1, 6)),
    # Every mode runs Ambi's own code for these.
    "erfinv": Function(erfinv, REPRODUCIBLE_BOUND, (-1, 1)),
    "gamma": Function(from_libm("tgammal"), REPRODUCIBLE_BOUND, (-9, 30)),
    "lgamma": Function(from_libm("lgammal"), REPRODUCIBLE_BOUND, (-9, 12)),
}


def special_values(real):
    info = np.finfo(real)
    # Of all f32s and of all f64s, the nearest to a multiple of pi / 2.
    hardest = 16367173 * 2.0**72 if real == np.float32 else 6381956970095103 * 2.0**797
    values = [0, 0.5, 1, 1 - info.epsneg, 1 + info.eps, 2, 3, 2.0**info.nmant + 1, hardest]
    values = np.array([*values, info.smallest_subnormal, info.tiny, info.max, np.inf], real)
    return np.concatenate([values, -values, [real(np.nan)]])


def scattered(random, real, interval, count):
    """Seven kinds of hard argument, `count` of each."""
    info = np.finfo(real)
    signs = random.choice([-1, 1], count)
    limit = (info.nmant - info.minexp + 2) * random.choice([1, np.log(2), 0.07, 0.025], count)
    kinds = [
        np.frombuffer(random.bytes(count * info.bits // 8), real),
        random.uniform(*interval, count),
        signs * np.exp2(random.uniform(-30, 32, count)),
        signs * np.exp2(random.uniform(-3, 3, count)),
        random.choice([-1, 1, 1], count) + signs * np.exp2(random.uniform(-info.nmant, -1, count)),
        np.round(np.exp2(random.uniform(0, 33, count))).astype(WIDE) * np.arccos(WIDE(0)),
        random.uniform(-1, 1, count) * limit,
    ]
    return np.concatenate([kind.astype(real) for kind in kinds])


def hard_arguments(name, real, points):
    """The special values come first, in every pairing."""
    random, function = np.random.default_rng(list(name.encode())), FUNCTIONS[name]
    x, y = (scattered(random, real, function.interval, points // 7) for _ in "xy")
    if name == "pow":
        # Most powers are chosen to give a result within range, where errors are magnified most.
        x = np.where(random.random(len(x)) < 0.9, abs(x), x)
        reach = random.uniform(-1.2, 1.02, len(x)) * np.finfo(real).maxexp / np.log2(abs(x))
        y = np.where(random.random(len(x)) < 0.7, np.where(x < 0, np.round(reach), reach), y)
    elif function.arity == 2:
        y = np.where(random.random(len(x)) < 0.4, x * random.uniform(-3, 3, len(x)), y)
    specials = special_values(real)
    firsts, seconds = np.meshgrid(specials, specials if function.arity == 2 else specials[:1])
    return np.append(firsts, x).astype(real), np.append(seconds, y.astype(real))


@functools.cache
def cases(name, type_name, is_everyday, points):
    """Two arrays of arguments, and the right results."""
    function, real = FUNCTIONS[name], TYPES[type_name]
    with np.errstate(all="ignore"):
        if is_everyday:
            random = np.random.default_rng(list(name.encode()))
            x, y = random.uniform(*function.interval, (2, points // 4)).astype(real)
        else:
            x, y = hard_arguments(name, real, points)
        # Whether a NaN signals is no part of Ambi.
        x, y = (np.where(np.isnan(side), real(np.nan), side) for side in (x, y))
        return x, y, function.reference(*[x.astype(WIDE), y.astype(WIDE)][: function.arity])


def ulp_errors(found, exact, least=0):
    """Infinite where a NaN, an infinity or the sign of an exact zero is wrong. Results smaller than
    `least` are measured in its ULP."""
    info = np.finfo(found.dtype)
    with np.errstate(all="ignore"):
        beyond = np.ldexp(WIDE(1), info.maxexp)
        got, wanted = (np.clip(side.astype(WIDE), -beyond, beyond) for side in (found, exact))
        exponent = np.frexp(np.clip(abs(wanted), np.maximum(least, info.tiny), info.max))[1]
        errors = (abs(got - wanted) / np.ldexp(WIDE(1), exponent - 1 - info.nmant)).astype(float)
    errors[np.isnan(found) & np.isnan(exact)] = 0
    is_wrong = np.isnan(errors) | (np.isinf(exact) & (found != exact))
    is_wrong |= (exact == 0) & (np.signbit(found) != np.signbit(exact)) & (least == 0)
    return np.where(is_wrong, np.inf, errors)


def source_for(type_name, mode):
    calls = "".join(
        f"    if which == {number} {{ r[i] = {name}({', '.join(['x[i]', 'y[i]'][: f.arity])}); }}\n"
        for number, (name, f) in enumerate(FUNCTIONS.items())
    )
    views = f"in x: {type_name}[n], in y: {type_name}[n], out r: {type_name}[n]"
    return f"@math({mode})\nkernel apply(which: i32, {views}) for i in n {{\n{calls}}}\n"


def results(device_name, type_name, mode, points, stride=1):
    """What each function gives for every `stride`th of its cases."""
    found = {}
    with (
        libambi.Device(device_name) as device,
        libambi.compile_source("accuracy.ambi", source_for(type_name, mode)) as program,
        device.prepare(program, "apply") as entry,
    ):
        for number, name in enumerate(FUNCTIONS):
            x, y, _ = cases(name, type_name, mode == "fast", points)
            x, y = x[::stride].copy(), y[::stride].copy()
            found[name] = np.zeros_like(x)
            device.call(entry, number, x, y, found[name])
    return found


def worst(name, type_name, mode, points, found):
    """The greatest error, and a description of where it is."""
    x, y, exact = cases(name, type_name, mode == "fast", points)
    # lgamma has a pair of zeros between any two poles from -2 down.
    is_absolute = (mode == "fast") | ((name == "lgamma") & (x < -2))
    errors = ulp_errors(found, exact, least=is_absolute.astype(WIDE))
    at = errors.argmax()
    arguments = ", ".join(float(side[at]).hex() for side in (x, y)[: FUNCTIONS[name].arity])
    where = f"{mode} {type_name} {name}({arguments}) is {found[at]!s}, not {exact[at]!s}"
    return errors[at], f"{where}: {errors[at]:.2f} ULP"


def bound(name, mode):
    return REPRODUCIBLE_BOUND if mode == "reproducible" else FUNCTIONS[name].opencl_bound


def same_bits(a, b):
    """A NaN's sign and payload aside."""
    return bool(np.all(((a == b) & (np.signbit(a) == np.signbit(b))) | (np.isnan(a) & np.isnan(b))))


def measure(device, type_name, mode, points, problems):
    found = results(device, type_name, mode, points)
    column = []
    for name in FUNCTIONS:
        error, where = worst(name, type_name, mode, points, found[name])
        column.append(f"{np.ceil(error * 10) / 10:.1f}")
        if mode != "fast" and error > bound(name, mode):
            problems.append(where)
    if mode == "reproducible":
        stride = max(1, points // 50_000)
        for name, expected in results("sim", type_name, mode, points, stride).items():
            if not same_bits(found[name][::stride], expected):
                problems.append(f"reproducible {type_name} {name} differs from sim")
    return column


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--device", default="sim")
    parser.add_argument("--points", type=int, default=200_000, help="for each function and type")
    options = parser.parse_args()
    problems = []
    columns = {
        f"`{mode}` `{type_name}`": measure(
            options.device, type_name, mode, options.points, problems
        )
        for mode in MODES
        for type_name in TYPES
    }
    print(f"| function | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, *row in zip(FUNCTIONS, *columns.values()):
        print(f"| `{name}` | {' | '.join(row)} |")
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
