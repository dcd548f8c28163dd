"""Derives the constants and polynomials of Ambi's `reproducible` math.

    python3 tests/math/coefficients.py > stdlib/builtin/coefficients.ambi

Each polynomial is a weighted least-squares fit at Chebyshev nodes, which comes close to the
minimax one. Coefficients are rounded one at a time, lowest first, and the rest fitted again to
make up for it. The degree is the least that meets the tolerance.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import mpmath as mp

mp.mp.prec = 320
PRECISION = {"f32": 24, "f64": 53}
NODES = 120
Function = Callable[[mp.mpf], mp.mpf]


@dataclass
class Fit:
    name: str
    meaning: str
    low: float
    high: float
    target: Function
    weight: Function  # turns an error in the polynomial into a relative error in the final result
    tolerance: float  # of that, in units of 2^-precision


def odd_tail(name: str, function: Function, limit: float, tolerance: float = 0.25) -> Fit:
    """Fits P in f(x) = x + x^3 P(x^2), for x up to `limit`."""
    return Fit(
        f"{name}_series",
        f"({name}(x) - x) / x^3 at t = x^2, for x up to {limit}",
        0,
        limit**2,
        lambda t: (function(mp.sqrt(t)) / mp.sqrt(t) - 1) / t,
        lambda t: t * mp.sqrt(t) / function(mp.sqrt(t)),
        tolerance,
    )


def erfc_fit(is_single: bool) -> Fit:
    centre, limit = (2, 10.5) if is_single else (4, 27.5)

    def scaled(t: mp.mpf) -> mp.mpf:
        x = centre * (1 + t) / (1 - t)
        return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)

    return Fit(
        "erfc_series",
        "(1 + 2x) exp(x^2) erfc(x) - 1 at t = (x - c) / (x + c), from x = 0.5; c is 2, or 4 in f64",
        (0.5 - centre) / (0.5 + centre),
        (limit - centre) / (limit + centre),
        lambda t: scaled(t) - 1,
        lambda t: 1 / scaled(t),
        0.25,
    )


def erfinv_fit(name: str, centre: float, radius: float, power: int) -> Fit:
    def ratio(t: mp.mpf) -> mp.mpf:
        x = mp.sqrt(-mp.expm1(-((t + centre) ** power)))
        return mp.erfinv(x) / x

    variable = "w" if power == 1 else "sqrt(w)"
    meaning = f"erfinv(x) / x at t = {variable} - {centre}, where w = -log(1 - x^2)"
    meaning += f", for |t| up to {radius}"
    return Fit(name, meaning, -radius, radius, ratio, lambda t: 1 / ratio(t), 0.6)


def gamma_fits() -> Iterator[Fit]:
    def stirling_rest(t: mp.mpf) -> mp.mpf:
        x = 1 / mp.sqrt(t)
        return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)

    yield Fit(
        "gamma_series",
        "(gamma(2 + t) - 1) / t, for |t| up to 0.5",
        -0.5,
        0.5,
        lambda t: (mp.gamma(2 + t) - 1) / t,
        lambda t: t / mp.gamma(2 + t),
        0.2,
    )
    # lgamma(1 + t) has this one's error too, and is nearer to zero.
    yield Fit(
        "lgamma_series",
        "(lgamma(2 + t) - t lgamma_slope) / t^2, for |t| up to 0.5",
        -0.5,
        0.5,
        lambda t: (mp.loggamma(2 + t) / t - (1 - mp.euler)) / t,
        lambda t: 4 * t,
        0.2,
    )
    yield Fit(
        "stirling_series",
        "x (lgamma(x) - (x - 0.5) log(x) + x - half_log_two_pi) at t = 1 / x^2, from x = 8",
        0,
        1 / 64,
        stirling_rest,
        mp.sqrt,
        0.1,
    )
    yield odd_tail("sin_pi", lambda x: mp.sinpi(x) / mp.pi, 0.5)


def fits(is_single: bool) -> Iterator[Fit]:
    yield Fit(
        "exp_series",
        "(exp(t) - 1 - t) / t^2, for |t| up to ln(2) / 2",
        -0.348,
        0.348,
        lambda t: (mp.expm1(t) - t) / t**2,
        lambda t: t**2 / mp.expm1(t),
        0.3,
    )
    if is_single:
        yield Fit(
            "log_series",
            "(log(1 + t) - t) / t^2, for 1 + t within a factor of sqrt(2) of 1",
            -0.293,
            0.4143,
            lambda t: (mp.log1p(t) - t) / t**2,
            lambda t: t**2 / mp.log1p(t),
            0.25,
        )
    # pow multiplies this one's error by as much as the logarithm of the least subnormal.
    yield Fit(
        "atanh_series",
        "(2 atanh(x) - 2x - 2x^3 / 3) / x^5 at t = x^2, for x up to 3 - sqrt(8)",
        0,
        0.02944,
        lambda t: (2 * mp.atanh(mp.sqrt(t)) / mp.sqrt(t) - 2 - 2 * t / 3) / t**2,
        lambda t: t**2 / 2 * (104 if is_single else 745),
        0.1,
    )
    yield Fit(
        "cbrt_guess",
        "cbrt(t) to 15 bits, for t within a factor of sqrt(2) of 1",
        0.707,
        1.4143,
        mp.cbrt,
        lambda t: 1 / mp.cbrt(t),
        2.0 ** ((24 if is_single else 53) - 15),
    )
    yield odd_tail("sin", mp.sin, 0.795)
    yield Fit(
        "cos_series",
        "(cos(x) - 1) / x^2 at t = x^2, for x up to 0.795",
        0,
        0.795**2,
        lambda t: (mp.cos(mp.sqrt(t)) - 1) / t,
        lambda t: t / mp.cos(mp.sqrt(t)),
        0.25,
    )
    yield odd_tail("tan", mp.tan, 0.795)
    yield odd_tail("asin", mp.asin, 0.5)
    yield odd_tail("atan", mp.atan, 1)
    yield odd_tail("sinh", mp.sinh, 1)
    yield odd_tail("tanh", mp.tanh, 0.625)
    yield Fit(
        "erf_series",
        "erf(x) / x - 1 at t = x^2, for x up to 1",
        0,
        1,
        lambda t: mp.erf(mp.sqrt(t)) / mp.sqrt(t) - 1,
        lambda t: mp.sqrt(t) / mp.erf(mp.sqrt(t)),
        0.25,
    )
    yield erfc_fit(is_single)
    yield erfinv_fit("erfinv_series", 3.125, 3.125, 1)
    yield erfinv_fit("erfinv_tail_series", 3.25, 0.75, 2)
    if not is_single:
        yield erfinv_fit("erfinv_far_series", 5, 1.01, 2)
    yield from gamma_fits()


def rounded(value: mp.mpf, precision: int) -> mp.mpf:
    with mp.workprec(precision):
        return +value


def polynomial(fit: Fit, precision: int) -> list[mp.mpf]:
    middle, radius = (fit.low + fit.high) / 2, (fit.high - fit.low) / 2
    nodes = [middle + radius * mp.cos(mp.pi * (i + 0.5) / NODES) for i in range(NODES)]
    samples = [(t, fit.target(t), fit.weight(t)) for t in nodes]
    most = 30
    moments = [mp.fsum(w * w * t**k for t, _, w in samples) for k in range(2 * most)]
    projections = [mp.fsum(w * w * y * t**k for t, y, w in samples) for k in range(most)]

    def best(fixed: list[mp.mpf], count: int) -> list[mp.mpf]:
        free = range(len(fixed), count)
        gram = mp.matrix([[moments[i + j] for j in free] for i in free])
        rest = [projections[i] - mp.fdot(fixed, moments[i : i + len(fixed)]) for i in free]
        return list(mp.lu_solve(gram, rest))

    def is_close(terms: list[mp.mpf]) -> bool:
        worst = max(abs(w * (mp.polyval(terms[::-1], t) - y)) for t, y, w in samples)
        return bool(worst * 2**precision <= fit.tolerance)

    for count in range(2, most):
        if is_close(best([], count)):
            terms: list[mp.mpf] = []
            while len(terms) < count:
                terms.append(rounded(best(terms, count)[0], precision))
            if is_close(terms):
                return terms
    raise ValueError(f"no polynomial is close enough for {fit.name}")


def literal(value: mp.mpf) -> str:
    digits, exponent = float(value).hex().split("p")
    return f"{digits.rstrip('0').rstrip('.')}p{int(exponent)}"


def horner(terms: list[mp.mpf], indent: str) -> str:
    """One expression, each step of which Ambi fuses."""
    words = [f"{literal(c)} + t * (" for c in terms[:-2]]
    words.append(f"{literal(terms[-2])} + t * {literal(terms[-1])}")
    words.append(")" * (len(terms) - 2) + ";")
    lines = [f"{indent}return "]
    for word in words:
        if len(lines[-1] + word) > 100:
            lines.append(indent + "    ")
        lines[-1] += word
    return "\n".join(lines)


def print_parts(name: str, value: mp.mpf, count: int) -> None:
    """Prints a function that gives `value` as the sum of a vector's lanes, greatest first."""
    print(f"\nfn {name}[T: float]() -> vec[T, {count}] {{")
    for opening, kind in (("const if T == f32 {", "f32"), ("} else {", "f64")):
        parts: list[mp.mpf] = []
        for _ in range(count):
            parts.append(rounded(value - mp.fsum(parts), PRECISION[kind]))
        print(f"    {opening}\n        return {kind}x{count}({', '.join(map(literal, parts))});")
    print("    }\n}")


def print_constants() -> None:
    print("\n// Each of these is a constant, as the sum of a vector's lanes.")
    print_parts("ln_2", mp.ln2, 2)
    print_parts("log2_e", 1 / mp.ln2, 2)
    print_parts("log10_e", 1 / mp.ln10, 2)
    print_parts("log10_2", mp.log10(2), 2)
    print_parts("two_thirds", mp.mpf(2) / 3, 2)
    print_parts("half_log_two_pi", mp.log(2 * mp.pi) / 2, 2)
    print_parts("lgamma_slope", 1 - mp.euler, 2)
    print_parts("half_pi", mp.pi / 2, 3)
    print("\n/// pi / 4, times 2^64.")
    print(f"const QUARTER_PI_BITS: u64 = 0x{int(mp.nint(mp.pi * 2**62)):X};")
    with mp.workprec(1400):
        digits = f"{int(2 / mp.pi * 2 ** (64 * 19)):0320X}"
    print("\n/// 2 / pi in binary, with the point after the first word.")
    print("const TWO_OVER_PI_BITS: u64[20] = [")
    for row in range(0, 320, 64):
        print("    " + " ".join(f"0x{digits[i : i + 16]}," for i in range(row, row + 64, 16)))
    print("];")


def print_series(variants: dict[str, Fit]) -> None:
    fit = next(iter(variants.values()))
    terms = {kind: polynomial(own, PRECISION[kind]) for kind, own in variants.items()}
    print(f"\n/// {fit.meaning}.")
    if len(terms) == 1:
        [(kind, only)] = terms.items()
        print(f"fn {fit.name}(t: {kind}) -> {kind} {{\n{horner(only, ' ' * 4)}\n}}")
        return
    single, double = (horner(terms[kind], " " * 8) for kind in PRECISION)
    print(f"fn {fit.name}[T: float](t: T) -> T {{\n    const if T == f32 {{")
    print(f"{single}\n    }} else {{\n{double}\n    }}\n}}")


def main() -> None:
    print("// The numbers behind `reproducible` math. tests/math/coefficients.py writes this file.")
    print_constants()
    by_name: dict[str, dict[str, Fit]] = {}
    for kind in PRECISION:
        for fit in fits(is_single=kind == "f32"):
            by_name.setdefault(fit.name, {})[kind] = fit
    for variants in by_name.values():
        print_series(variants)


if __name__ == "__main__":
    main()
