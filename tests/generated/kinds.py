"""Ambi's types as the generator sees them, and literals rich in edge values."""

import math
from dataclasses import dataclass

# The bits of each float's significand, and its greatest exponent.
FLOAT_FORMATS = {"f16": (11, 15), "bf16": (8, 127), "f32": (24, 127), "f64": (53, 1023)}


@dataclass(frozen=True)
class Kind:
    name: str
    form: str  # scalar, vector, array or struct
    parts: tuple = ()  # the kind of each lane, element or field
    bits: int = 0

    def __str__(self):
        return self.name

    @property
    def lane(self):
        return self.parts[0] if self.form == "vector" else self

    @property
    def lanes(self):
        return len(self.parts) if self.form == "vector" else 1

    @property
    def is_plain(self):
        """Whether operators work on it."""
        return self.form in ("scalar", "vector")

    @property
    def is_float(self):
        return self.lane.name in FLOAT_FORMATS

    @property
    def is_int(self):
        return self.is_plain and self.name[0] in "iu"

    @property
    def low(self):
        return -(1 << (self.lane.bits - 1)) if self.name[0] == "i" else 0

    @property
    def high(self):
        return self.low + (1 << self.lane.bits) - 1

    def with_lane(self, lane):
        return vector(lane, self.lanes)

    def selector(self, part):
        if self.form == "array":
            return f"[{part}]"
        return f".m{part}" if self.form == "struct" else f".{'xyzw'[part]}"


def vector(lane, count):
    if count == 1:
        return lane
    return Kind(f"{lane}x{count}", "vector", (lane,) * count, lane.bits * count)


def array(element, count):
    if element.form == "array":
        return Kind(element.name.replace("[", f"[{count}, "), "array", (element,) * count)
    return Kind(f"{element}[{count}]", "array", (element,) * count)


BOOL = Kind("bool", "scalar", bits=8)
INTS = [Kind(f"{sign}{bits}", "scalar", bits=bits) for sign in "iu" for bits in (8, 16, 32, 64)]
FLOATS = [Kind(name, "scalar", bits=int(name[-2:])) for name in FLOAT_FORMATS]
NUMBERS = INTS + FLOATS
I32, I64, U32, U64, F32 = INTS[2], INTS[3], INTS[6], INTS[7], FLOATS[2]


def edge_integer(random, kind):
    roll = random.random()
    if roll < 0.45:
        value = random.randint(-3, 9)
    elif roll < 0.65:
        value = random.choice((kind.low + random.randint(0, 2), kind.high - random.randint(0, 2)))
    elif roll < 0.88:
        power = random.choice((4, 5, 7, 8, 15, 16, 24, 30, 31, 32, 53, 62)) % kind.bits
        value = random.choice((1, 1, -1)) * (1 << power) + random.randint(-1, 1)
    else:
        value = random.getrandbits(kind.bits)
    return (value - kind.low) % (1 << kind.bits) + kind.low


def edge_float(random, kind):
    digits, top = FLOAT_FORMATS[kind.name]
    sign = random.choice(("", "", "-"))
    roll = random.random()
    if roll < 0.07:
        return random.choice(("NAN", "INF", "-INF"))
    if roll < 0.35:
        return sign + str(random.choice((0.0, 0.0, 0.5, 1.0, 1.0, 1.5, 2.0, 2.5, 3.0, 10.0, 255.0)))
    least = 1 << (digits - 1)
    significand = random.choice(
        (least, least + 1, 2 * least - 1, random.randrange(least, 2 * least))
    )
    if roll < 0.4:
        exponent, significand = 1 - top, random.choice((1, 3, significand - least))
    elif roll < 0.55:
        exponent = min(
            top, random.choice((1 - top, -2, digits - 1, 7, 8, 15, 16, 31, 32, 63, 64, top))
        )
    else:
        exponent, significand = random.randint(-4, 6), random.randrange(least, 2 * least)
    return sign + math.ldexp(significand, exponent - digits + 1).hex()


def bare_literal(random, kind):
    """A scalar that takes its type from its context."""
    if kind == BOOL:
        return random.choice(("true", "false"))
    return edge_float(random, kind) if kind.is_float else str(edge_integer(random, kind))


def compose(kind, parts):
    """The text of a vector, array or struct that is made of `parts`."""
    return f"[{', '.join(parts)}]" if kind.form == "array" else f"{kind}({', '.join(parts)})"


def literal(random, kind):
    if kind.form == "scalar":
        return f"{kind}({bare_literal(random, kind)})"
    return compose(kind, [literal(random, part) for part in kind.parts])


def scalars_of(text, kind):
    """The text and kind of each scalar in a value."""
    if kind.form == "scalar":
        yield text, kind
    for position, part in enumerate(kind.parts):
        yield from scalars_of(text + kind.selector(position), part)
