"""Dual numbers, with Ambi's built-ins: forward mode, which shares nothing with the compiler's.

A `Dual` carries its slopes with respect to every input at once. Vectors and arrays are NumPy arrays
of them.
"""

import math
from statistics import NormalDist

import numpy as np

KINK = 1e-7


class NearKink(Exception):
    """A rounding error could decide a branch here, so two evaluators may fairly disagree."""


class Dual:
    __slots__ = ("value", "slopes")

    def __init__(self, value, slopes=0.0):
        self.value, self.slopes = float(value), slopes

    def __add__(self, other):
        if isinstance(other, np.ndarray):
            return NotImplemented
        other = dual(other)
        return Dual(self.value + other.value, self.slopes + other.slopes)

    def __mul__(self, other):
        if isinstance(other, np.ndarray):
            return NotImplemented
        other = dual(other)
        return Dual(self.value * other.value, self.slopes * other.value + other.slopes * self.value)

    def __truediv__(self, other):
        other = dual(other)
        return self * Dual(1 / other.value, -other.slopes / other.value**2)

    def __neg__(self):
        return self * -1

    def __sub__(self, other):
        return self + -other

    def __rsub__(self, other):
        return -self + other

    def __rtruediv__(self, other):
        return dual(other) / self

    __radd__, __rmul__ = __add__, __mul__


def dual(x):
    return x if isinstance(x, Dual) else Dual(x)


def less(a, b):
    gap = dual(a) - b
    if abs(gap.value) < KINK and np.any(np.abs(gap.slopes) > 0) or 0 < abs(gap.value) < KINK:
        raise NearKink
    return gap.value < 0


def smooth(function):
    """Its slope comes from Richardson's extrapolation, and so from no formula."""

    def apply(*operands):
        at, slopes, step = [dual(x).value for x in operands], 0.0, 2e-4
        for k, operand in enumerate(operands):
            f = [function(*at[:k], at[k] + j * step, *at[k + 1 :]) for j in range(-3, 4)]
            slope = (45 * (f[4] - f[2]) - 9 * (f[5] - f[1]) + (f[6] - f[0])) / (60 * step)
            slopes = slopes + slope * dual(operand).slopes
        return Dual(function(*at), slopes)

    return apply


def floor(x):
    less(x, round(dual(x).value))
    return Dual(math.floor(dual(x).value))


def minimum(a, b):
    return b if less(b, a) else a


def maximum(a, b):
    return b if less(a, b) else a


def magnitude(x):
    return -x if less(x, 0) else x


def trunc(x):
    return -floor(-x) if less(x, 0) else floor(x)


def smoothstep(low, high, x):
    t = minimum(maximum((x - low) / (high - low), 0), 1)
    return t * t * (3 - 2 * t)


def array(*items):
    return np.array([dual(item) for item in items], object)


def length(v):
    return BUILTINS["sqrt"](sum(v * v))


LIBRARY = """exp expm1 log log2 log10 log1p pow sqrt hypot sin cos tan asin acos atan atan2
    sinh cosh tanh asinh acosh atanh erf erfc gamma lgamma"""
BUILTINS = {name: smooth(getattr(math, name)) for name in LIBRARY.split()} | {
    "exp2": smooth(lambda x: 2**x),
    "rsqrt": smooth(lambda x: x**-0.5),
    "cbrt": smooth(lambda x: x ** (1 / 3)),
    "erfinv": smooth(lambda x: NormalDist().inv_cdf((x + 1) / 2) / math.sqrt(2)),
    "min": minimum,
    "max": maximum,
    "abs": magnitude,
    "clamp": lambda x, low, high: minimum(maximum(x, low), high),
    "floor": floor,
    "ceil": lambda x: -floor(-x),
    "trunc": trunc,
    "round": lambda x: floor(x + 0.5),
    "round_even": lambda x: floor(x + 0.5),
    "fract": lambda x: x - floor(x),
    "sign": lambda x: Dual(less(0, x) - less(x, 0)),
    "copysign": lambda a, b: -magnitude(a) if less(b, 0) else magnitude(a),
    "mod": lambda a, b: a - floor(dual(a) / b) * b,
    "remainder": lambda a, b: a - trunc(dual(a) / b) * b,
    "fma": lambda a, b, c: a * b + c,
    "mix": lambda a, b, t: a + (b - a) * t,
    "smoothstep": lambda *operands: smoothstep(*map(dual, operands)),
    "no_gradient": lambda x: Dual(dual(x).value),
    "dot": lambda a, b: sum(a * b),
    "cross": lambda a, b: a[[1, 2, 0]] * b[[2, 0, 1]] - a[[2, 0, 1]] * b[[1, 2, 0]],
    "length": length,
    "distance": lambda a, b: length(a - b),
    "normalize": lambda v: v / length(v),
    "less": less,
    "array": array,
    "np": np,
}
