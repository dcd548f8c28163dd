"""Where an argument's elements lie: as host code can cut them, or as only the C API can."""

import math
from dataclasses import dataclass

import numpy as np
from kinds import Kind


@dataclass(frozen=True)
class Placement:
    """A block, with steps, of an array whose axes may be in another order."""

    cuts: tuple  # for each axis: the elements before it, its step, and those after it
    order: tuple  # of the axes in memory
    factor: int = 0  # the first dimension is two axes; the first has this length if that divides it

    def count(self, shape):
        """Of the whole array."""
        if self.factor:
            first = 1 if shape[0] % self.factor else self.factor
            shape = [first, shape[0] // first, *shape[1:]]
        return math.prod(a + step * n + b for (a, step, b), n in zip(self.cuts, shape))

    def axes(self, lengths):
        if not self.factor:
            return lengths
        first = f"({lengths[0]} % {self.factor} == 0 ? i64({self.factor}) : 1)"
        return [first, f"({lengths[0]} / {first})", *lengths[1:]]

    def stored(self, lengths):
        pairs = [*zip(self.cuts, self.axes(lengths))]
        sums = [n if cut == WHOLE else f"({cut[1]} * {n} + {cut[0] + cut[2]})" for cut, n in pairs]
        return [sums[axis] for axis in self.order]

    def argument(self, part, lengths):
        """`part` is the whole array, at rank 1."""
        view = f"reshape({part}, {', '.join(self.stored(lengths))})"
        if list(self.order) != sorted(self.order):
            back = [str(self.order.index(axis)) for axis in range(len(self.order))]
            view = f"permuted({view}, {', '.join(back)})"
        ranges = [
            f"{a}..{a} + {step} * {n} step {step}" if (a, step, b) != WHOLE else ".."
            for (a, step, b), n in zip(self.cuts, self.axes(lengths))
        ]
        return view if set(ranges) == {".."} else f"{view}[{', '.join(ranges)}]"


WHOLE = (0, 1, 0)


def contiguous(rank):
    return Placement((WHOLE,) * rank, tuple(range(rank)))


def scattered(random, rank, factor=0):
    rank += bool(factor)
    cuts, order = [WHOLE] * rank, [*range(rank)]
    if random.random() < 0.4:
        random.shuffle(order)
    for _ in range(random.randint(order == sorted(order), 2)):
        cut = random.choice(((1, 1, 0), (1, 1, 1), (0, 1, 2), (0, 1, 4), (0, 2, 0), (1, 3, 0)))
        cuts[random.randrange(rank)] = cut
    return Placement(tuple(cuts), tuple(order), factor)


@dataclass(frozen=True)
class Given:
    """An argument of `run` with steps that are negative or 0, and with random numbers in it."""

    name: str
    mode: str
    kind: Kind
    shape: tuple
    steps: tuple
    seed: int

    def declare(self):
        return f"{self.mode} {self.name}: {self.kind}[{', '.join(map(str, self.shape))}]"

    def make(self):
        """Gives all of its memory as words, and the view of that, whose last axis is the lanes."""
        lane, lanes = self.kind.lane, self.kind.lanes
        stored = [max(n * abs(step), 1) for n, step in zip(self.shape, self.steps)]
        numbers = np.random.default_rng(self.seed).integers(-2000, 2000, (*stored, lanes))
        if lane.name == "bf16":
            numbers = np.float32(numbers / 997).view("u4") >> 16
        elif lane.is_float:
            numbers = (numbers / 997).astype(f"f{lane.bits // 8}").view(f"u{lane.bits // 8}")
        words = numbers.astype(f"u{lane.bits // 8}")
        view = words[tuple(slice(None, None, step or 1) for step in self.steps)]
        return words.reshape(-1, lanes), np.broadcast_to(view, (*self.shape, lanes))


def given(random, name, mode, kind, shape):
    """None if it cannot be one."""
    if not (kind.is_int or kind.is_float) or not 0 < math.prod(shape) <= 200_000:
        return None
    steps = [random.choice((1, 1, -1)) for _ in shape]
    steps[random.randrange(len(shape))] = random.choice((-1, -2, *[0, 0] * (mode == "in")))
    mode = "in" if mode == "in" else "inout"
    return Given(name, mode, kind, tuple(shape), tuple(steps), random.getrandbits(32))


class Chooser:
    """Chooses for all the views of one program. Half of all programs have only contiguous ones."""

    def __init__(self, random):
        self.random = random
        self.share = random.choice((0, 0, 0.4, 0.9))
        self.factor = random.choice((0, 2, 3))  # the same, so that the leading shapes are equal

    def placement(self, rank, may_lead):
        """None for a contiguous view."""
        if not rank or self.random.random() >= self.share:
            return None
        return scattered(self.random, rank, self.factor * (may_lead and self.random.random() < 0.6))

    def given(self, placement, name, mode, kind, shape):
        """Sometimes, what is to stand in place of a placement."""
        if not placement or placement.factor or self.random.random() < 0.6:
            return None
        return given(self.random, name, mode, kind, shape)
