"""Map kernels of the sorts that people write, which are those that the compiler has schedules for.

`ambi run FILE run which=N` launches the kernel at its Nth size, so one build serves several. Each
output lies among random elements that must keep their values, and some arguments are misaligned.
"""

import math
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random

import kinds
import layouts
from kinds import F32, I32, I64
from programs import MARGIN, Output, Program
from spellings import GUARDS, SPELLINGS, Speller, Subscript, View
from tree import Node, lines

LAUNCHES = 6
MOST_INDEXES = 20_000
MOST_READS = 150_000  # in a launch, for the sake of `sim`
FENCE = 48  # elements on each side of an argument; a multiple of 16, which keeps it aligned
SHORT = (1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 70)
LONG = (96, 127, 128, 129, 130, 160, 255, 256, 257, 272, 322, 511, 512, 513, 528, 688, 701)
VERY_LONG = (1024, 1031, 4096, 4099, 4112, 8191, 16384, 19_997)
U8 = kinds.INTS[4]

# The host makes the data, since a kernel to do so would be one more to build.
PRELUDE = """\
host fn randomize[T: type, Lane: number](seed: u32, limit: i64, out x: T[n]) {
const PERIOD = 1009;
var pool: T[PERIOD];
var state = seed;
for i in min(n, PERIOD) {
const for lane in sizeof(T) / sizeof(Lane) {
state = state * 1664525 + 1013904223;
let bits = i64(state >> 8);
var value = Lane(limit > 0 ? bits % limit : bits * 0x9E3779B97F4A7);
const if is_float(Lane) { if limit == 0 { value = Lane(f64(bits % 4001 - 2000) / 997); } }
const if T == Lane { pool[i] = value; } else { pool[i][lane] = value; }
}
}
for first in 0..n step PERIOD {
let count = min(n - first, PERIOD);
copy(x[first..first + count], pool[0..count]);
}
}"""


@dataclass(frozen=True)
class Dim:
    """`scale * size + extra`, or just `extra` if there is no size."""

    size: str = ""
    extra: int = 0
    scale: int = 1

    def __str__(self):
        if not self.size:
            return str(self.extra)
        text = self.size if self.scale == 1 else f"{self.scale} * {self.size}"
        text += f" + {self.extra}" if self.extra else ""
        return text if text == self.size else f"({text})"

    def at(self, sizes):
        return self.scale * sizes.get(self.size, 0) + self.extra

    def times(self, factor, more=0):
        return Dim(self.size, self.extra * factor + more, self.scale * factor)


@dataclass
class Axis:
    dim: Dim
    before: int  # elements that the range leaves out at each end
    after: int
    shift: int  # of the kernel's index from the subscript
    index: str = ""

    def range(self):
        end = plus(str(self.dim), self.shift - self.after)
        return f"{self.before + self.shift}..{end}" if self.before + self.shift else end


def plus(text, offset):
    return f"{text} {'+-'[offset < 0]} {abs(offset)}" if offset else text


def convert(value, source, target):
    if source.is_float and target.is_int:  # saturating would hide most of the bits
        value = f"{target.with_lane(I32)}({value} * 16)"
    return value if source == target else f"{target}({value})"


class Builder:
    """Only `self.speller` knows the spelling, and it has random numbers of its own."""

    family = "maps"
    spellings = ("direct", *SPELLINGS)

    def __init__(self, seed, number, spelling):
        random = self.random = Random(f"{self.family}/{seed}/{number}")
        self.chooser, self.givens = layouts.Chooser(Random(f"layouts/{seed}/{number}")), []
        theirs = Random(f"spelling/{seed}/{number}")
        self.speller = Speller(spelling or theirs.choice(self.spellings), theirs)
        lanes = random.choice((1, 1, 1, 1, 1, 1, 1, 2, 3, 4))
        stored = random.choice((*kinds.NUMBERS, *kinds.FLOATS, U8, U8, U8, F32, F32, F32))
        wider = [F32] if stored.is_float else [I32, F32]
        computed = random.choice([stored, *wider] if stored.bits < 32 else [stored])
        self.stored, self.kind = kinds.vector(stored, lanes), kinds.vector(computed, lanes)
        self.layouts = random.choice([["natural"]] * 5 + [["linear"], ["natural", "flattened"]])
        self.views, self.limits, self.constants = [], {}, []
        self.reads, self.reads_in_depth = 1, 0  # for each index, and for each step of `depth`
        self.bad_index = None
        self.axes = self.choose_axes()

    def chance(self, probability):
        return self.random.random() < probability

    def choose_axes(self):
        random, axes = self.random, []
        is_interior = self.chance(0.25)
        for position in range(random.choice((1, 1, 2, 2, 2, 2, 3, 3))):
            before, after = random.choice(((1, 1), (1, 1), (2, 2), (1, 0), (3, 1), (0, 0)))
            shift = random.choice((-3, 1, 5, 2**31 - 4)) if self.chance(0.04) else 0
            axes.append(Axis(Dim(f"n{position}"), before * is_interior, after * is_interior, shift))
        if len(axes) > 1 and self.chance(0.12):  # interleaved channels
            axes[-1] = Axis(Dim(extra=random.randint(2, 4)), 0, 0, 0)
        return axes

    def add_view(self, dims, kind=None, mode="in", layout=None):
        name = f"{'x' if mode == 'in' else 'y'}{len(self.views)}"
        kind = kind or (self.stored if self.chance(0.85) else self.kind)
        layout = layout or (self.random.choice(self.layouts) if len(dims) > 1 else "natural")
        may_lead = layout != "linear" and [*dims[:1]] == [Dim("n0")]
        placement = self.chooser.placement(1 if layout == "linear" else len(dims), may_lead)
        self.views.append(View(name, mode, kind, tuple(dims), layout, placement))
        return self.views[-1]

    def read(self, view, subscripts):
        self.reads += 1
        return convert(self.speller.read(view, subscripts), view.kind, self.kind)

    def read_new(self, pairs):
        """An element of a new view, given each dimension and its subscript."""
        return self.read(self.add_view([d for d, _ in pairs]), [Subscript(s) for _, s in pairs])

    def own(self, axes=None):
        return [(axis.dim, axis.index) for axis in (self.axes if axes is None else axes)]

    def total(self):
        name = f"sum{next(self.speller.numbers)}"
        self.speller.line(f"var {name}: {self.kind};")
        return name

    def elementwise(self):
        return self.read_new(self.own())

    def rearranged(self):
        random, pairs = self.random, self.own()
        which = random.choice((-1, random.randrange(len(pairs))))
        dim, index = pairs[which]
        how = random.choice(("broadcast", "transposed", "reversed", "strided", "halved", "shifted"))
        if how == "broadcast" and len(pairs) > 1:
            del pairs[which]
        elif how == "transposed":
            random.shuffle(pairs)
        elif how == "reversed":
            pairs[which] = dim, f"{dim} - 1 - ({index})"
        elif how == "strided":
            stride = random.randint(2, 4)
            pairs[which] = dim.times(stride), plus(f"{stride} * {index}", random.randrange(stride))
        elif how == "halved":
            pairs[which] = dim, f"{index} / 2"
        else:
            pairs[which] = dim.times(1, 5), plus(index, random.randint(0, 5))
        return self.read_new(pairs)

    def channels(self):
        count, total = self.random.randint(2, 4), self.total()
        pairs = self.own()
        position = self.random.choice((0, len(pairs), len(pairs)))
        dims = [dim for dim, _ in pairs]
        view = self.add_view([*dims[:position], Dim(extra=count), *dims[position:]])
        for channel in range(count):
            subscripts = [Subscript(index) for _, index in pairs]
            subscripts.insert(position, Subscript(str(channel)))
            factors = [f"{self.kind}({channel + 2})", self.read(view, subscripts)]
            self.speller.accumulate(total, self.kind, factors)
        return total

    def neighbour(self, axis, offset, boundary):
        if -axis.before <= offset <= axis.after:
            return Subscript(plus(axis.index, offset))
        edges = {
            "nearest": ("max", "min"),
            "one-sided": ("guard low", "guard high"),
            "wrap": ("wrap low", "wrap high") if abs(offset) == 1 else ("mod", "mod"),
            "remainder": ("remainder", "remainder") if offset >= -1 else ("mod", "mod"),
        }
        return Subscript(plus(axis.index, offset), edges.get(boundary, [boundary] * 2)[offset > 0])

    def stencil(self):
        random, rank = self.random, len(self.axes)
        view = self.add_view([axis.dim for axis in self.axes])
        boundary = random.choice(
            ("clamp", "nearest", "mod", "wrap", "remainder", "guard", "one-sided")
        )
        reach = random.choice((1, 1, 1, 2, 4))
        if self.chance(0.6):
            steps = [step for step in range(-reach, reach + 1) if step]
            points = [[step * (a == b) for b in range(rank)] for a in range(rank) for step in steps]
        else:
            points = [[random.randint(-reach, reach) for _ in self.axes] for _ in range(4)]
        values = [
            self.read(view, [self.neighbour(*pair, boundary) for pair in zip(self.axes, point)])
            for point in [[0] * rank, *points]
        ]
        rest = "".join(f" {random.choice('++-')} {value}" for value in values[1:])
        return f"({values[0]}{rest})"

    def weight(self, taps, counters):
        source = self.random.choice(("view", "view", "table", "none"))
        if source == "view":
            return [self.read_new([(Dim(extra=taps), counter) for counter in counters])]
        if source == "none":
            return []
        name, lane = f"WEIGHTS{len(self.constants)}", self.kind.lane
        values = ", ".join(str(self.random.choice((0, 1, 1, 2, 3, 6))) for _ in range(taps))
        self.constants.append(f"const {name} = {lane}[{taps}]([{values}]);")
        return [f"{self.kind}({name}[{counters[-1]}])"]

    def filter(self):
        random, total = self.random, self.total()
        sized = [position for position, axis in enumerate(self.axes) if axis.dim.size]
        along = sized if self.chance(0.65) else [random.choice(sized)]
        taps = random.choice(((3, 4, 5, 9, 15), (2, 3, 3, 5, 5, 7, 9), (3,))[len(along) - 1])
        boundary = random.choice(("clamp", "clamp", "mod", "guard", "continue", "padded"))
        start = 0 if boundary == "padded" or self.chance(0.5) else -(taps // 2)
        dims = [axis.dim for axis in self.axes]
        subscripts = [Subscript(axis.index) for axis in self.axes]
        for position in along:
            index, counter = self.axes[position].index, f"t{position}"
            self.speller.line(f"for {counter} in {start}..{start + taps} {{")
            place = plus(f"{index} + {counter}", -start - taps // 2)
            if boundary == "padded":
                dims[position] = dims[position].times(1, taps - 1)
                window = (index, str(taps), counter)
                subscripts[position] = Subscript(f"{index} + {counter}", window=window)
            elif boundary == "continue":
                inside = GUARDS["guard"].format(j=place, n=dims[position])
                self.speller.line(f"if !({inside}) {{ continue; }}")
                subscripts[position] = Subscript(place)
            else:
                subscripts[position] = Subscript(place, boundary)
        weight = self.weight(taps, [plus(f"t{position}", -start) for position in along])
        factors = [*weight, self.read(self.add_view(dims), subscripts)]
        self.speller.accumulate(total, self.kind, factors)
        self.speller.line("\n".join("}" * len(along)))
        self.reads += 2 * taps ** len(along)
        return total

    def index_view(self, pairs, limit):
        """Reads a number below the size `limit` from a new view."""
        view = self.add_view([dim for dim, _ in pairs], self.random.choice((I32, I32, I64)))
        self.limits[view.name] = limit
        return view, self.speller.read(view, [Subscript(index) for _, index in pairs])

    def inner_loop(self):
        """A product of matrices, a sum of rows or columns, or a sum over a list of neighbours."""
        random, total, step = self.random, self.total(), (Dim("depth"), "p")
        *batch, last = self.own()
        bounds = random.choice(("depth",) * 6 + ("1..depth", "0..depth step 2", "ragged", "below"))
        if bounds == "ragged":
            bounds = self.index_view(self.own(self.axes[:1]), "depth + 1")[1]
        elif bounds == "below":
            bounds = f"min({self.axes[0].index} + 1, depth)"
        self.speller.line(f"for p in {bounds} {{")
        if self.chance(0.1):
            self.speller.line(f"if p == {last[1]} {{ {random.choice(('continue', 'break'))}; }}")
        product = [[*batch, step], [*batch[:-1], step, last]]
        operands = random.choice(
            (
                *[product] * 3,
                [[*batch, step], [last, step]],
                [[*batch, last, step], [step]],
                [[*batch, last, step]],
                [[step, *batch, last]],
                None,
            )
        )
        if operands is None:
            operands = [[(Dim("rows"), self.index_view([step, last], "rows")[1])]]
        self.speller.accumulate(total, self.kind, [self.read_new(pairs) for pairs in operands])
        self.speller.line("}")
        self.reads_in_depth += 2
        return total

    def gathered(self):
        pairs = self.own()
        split = self.random.randint(1, len(pairs))
        view, row = self.index_view(pairs[:split], "rows")
        self.bad_index = self.bad_index or view
        return self.read_new([(Dim("rows"), row), *pairs[split:]])

    def position(self):
        return f"{self.kind}({self.kind.lane}({self.random.choice(self.axes).index} % 29))"

    def term(self):
        weights = {
            self.elementwise: 5,
            self.rearranged: 3,
            self.channels: 2,
            self.stencil: 4,
            self.filter: 4,
            self.inner_loop: 4,
            self.gathered: 2,
            self.position: 1,
        }
        return self.random.choices([*weights], [*weights.values()])[0]()

    def condition(self):
        axis = self.random.choice(self.axes)
        if self.chance(0.5):
            return self.random.choice((f"{axis.index} % 3 != 1", f"{axis.index} < {axis.dim} - 2"))
        mask = self.add_view([axis.dim for axis in self.axes], U8)
        return f"{self.speller.read(mask, [Subscript(axis.index) for axis in self.axes])} > 80"

    def store(self):
        """Writes `result` to a new view: once, or to each of a few channels, planes or halves."""
        random, pairs = self.random, self.own()
        count = random.choice((1, 1, 1, 1, 2, 2, 3, 4))
        if self.chance(0.08):
            random.shuffle(pairs)
        if count > 1 and self.chance(0.25):
            pairs[-1] = pairs[-1][0].times(count), f"{count} * {pairs[-1][1]} + {{}}"
        elif count > 1:
            pairs.insert(random.choice((0, -1, len(pairs))), (Dim(extra=count), "{}"))
        operator = random.choice(("=", "=", "=", "+=", "again"))
        view = self.add_view([dim for dim, _ in pairs], mode="out" if operator == "=" else "inout")
        is_loop = count > 1 and self.chance(0.4)
        if is_loop:
            self.speller.line(f"for c in {count} {{")
        for part in ["c"] if is_loop else range(count):
            subscripts = [Subscript(index.format(part)) for _, index in pairs]
            value = f"(result + {self.kind}({self.kind.lane}({part})))" if part else "result"
            if operator == "again":
                value = f"({value} - {self.read(view, subscripts)})"
            value = convert(value, self.kind, view.kind)
            self.speller.write(view, subscripts, "+=" if operator == "+=" else "=", value)
        if is_loop:
            self.speller.line("}")

    @contextmanager
    def sometimes_conditional(self, probability):
        is_conditional = self.chance(probability)
        if is_conditional:
            self.speller.line(f"if {self.condition()} {{")
        yield
        if is_conditional:
            self.speller.line("}")

    def name_axes(self, names):
        for axis, name in zip(self.axes, names):
            axis.index = f"({plus(name, -axis.shift)})" if axis.shift else name

    def write_body(self, indexes):
        random, speller = self.random, self.speller
        self.name_axes(speller.indexes(indexes))
        if self.chance(0.08):
            speller.line(f"if !({self.condition()}) {{ return; }}")
        value = self.term()
        for _ in range(random.choice((0, 0, 1, 1, 2))):
            value = random.choice(("({} + {})", "({} - gain * {})")).format(value, self.term())
        speller.line(f"let result = gain * {value};")
        for _ in range(random.choice((1, 1, 1, 2))):
            with self.sometimes_conditional(0.15):
                self.store()

    def choose_sizes(self, launch):
        """The first two launches are as large as may be, and the first has rows of 16s."""
        random, sized = self.random, [axis.dim.size for axis in self.axes if axis.dim.size]
        rows = SHORT + LONG * 2 + VERY_LONG * (3 if len(sized) == 1 else 0)
        rows = [length for length in rows if launch > 0 or length % 16 == 0]
        found = []
        while len(found) < (6 if launch < 2 else 1):
            sizes = {size: random.choice(SHORT * 3 + LONG) for size in sized}
            sizes[sized[-1]] = random.choice(rows)
            sizes["depth"] = random.choice((0, *SHORT, *SHORT, *LONG))
            sizes["rows"] = random.choice(SHORT)
            count = math.prod(axis.dim.at(sizes) for axis in self.axes)
            reads = count * (self.reads + self.reads_in_depth * sizes["depth"])
            if count <= MOST_INDEXES and reads <= MOST_READS:
                found.append((reads, sizes))
        return max(found, key=lambda pair: pair[0])[1]

    def parameters(self, sizes):
        """A size that stands alone in no view's dimensions is passed as a value."""
        natural = [view for view in self.views if view.layout != "linear"]
        alone = {length for view in natural for length in view.lengths}
        kind = self.random.choice((I32, I64))
        values = {size: kind for size in sizes if size not in alone} | {"gain": self.kind}
        return values, {name: f"{name}: {kind}" for name, kind in values.items()} | {
            view.name: view.declare() for view in self.views
        }

    def give(self, view, shapes):
        """Gives its argument, if the view's data are to come from outside the program."""
        most = [max(lengths) for lengths in zip(*shapes)]
        if view.name in self.limits or not (
            given := self.chooser.given(view.placement, view.name, view.mode, view.kind, most)
        ):
            return None
        self.givens.append(given)
        return f"{view.name}[{', '.join(f'..{length}' for length in view.declared)}]"

    def initialize(self, view, region):
        if view.kind.form == "struct":
            return f"fill({region}, {kinds.compose(view.kind, '312'[: len(view.kind.parts)])});"
        numbers = f"{self.random.getrandbits(32)}, {self.limits.get(view.name, 0)}"
        return f"randomize[{view.kind}, {view.kind.lane}]({numbers}, {region});"

    def pass_view(self, view, placement, skew, may_fault):
        """Gives the host's lines that make a view's data, and its argument."""
        name, count = view.name, " * ".join(placement.stored(view.declared)) or "1"
        start = FENCE + skew + (0 if view.mode == "in" else MARGIN)
        setup = [f"buffer {name}: {view.kind}[{count} + {start + FENCE}];"] * (view.mode == "in")
        region = f"{name}[{start - FENCE - skew}..{count} + {start + FENCE}]"
        setup.append(self.initialize(view, region))
        if view is self.bad_index and may_fault:
            place = f"{name}[{start} + {count} / 2]"
            setup.append(f"if which == {LAUNCHES - 1} {{ {place} = {view.kind}(rows); }}")
        part = f"{name}[{start}..{start} + {count}]"
        return setup, placement.argument(part, view.declared) if view.dims else f"{name}[{start}]"

    def host_function(self, sizes, values, may_fault):
        launches = [self.choose_sizes(launch) for launch in range(LAUNCHES)]
        body = [f"let {s} = i64({[launch[s] for launch in launches]}[which]);" for s in sizes]
        arguments = [f"{kind}({3 if name == 'gain' else name})" for name, kind in values.items()]
        outputs, is_aligned = {}, self.chance(0.65)
        for view in self.views:
            skew = 0 if is_aligned else self.random.choice((0, 1, 2, 3, 4, 8))
            shapes = [view.shape_at(launch) for launch in launches]
            if argument := self.give(view, shapes):
                arguments.append(argument)
                continue
            placement = view.placement or layouts.contiguous(len(view.declared))
            setup, argument = self.pass_view(view, placement, skew, may_fault)
            body += setup
            arguments.append(argument)
            if view.mode != "in":
                most = max(map(placement.count, shapes))
                outputs[view.name] = Output(view.kind, MARGIN, most + skew + 2 * FENCE)
        declared = [f"out {name}: {o.kind}[{o.length}]" for name, o in outputs.items()]
        declared += [given.declare() for given in self.givens]
        head = f"host fn run(which: i32, {', '.join(declared)}) {{"
        return [head, *body, f"subject({', '.join(arguments)});", "}"], [*outputs.values()]

    def build(self):
        indexes = [f"i{position}" for position in range(len(self.axes))]
        self.write_body(indexes)
        axes = [f"{index} in {axis.range()}" for index, axis in zip(indexes, self.axes)]
        if self.chance(0.1):
            self.random.shuffle(axes)
        dims = [axis.dim for axis in self.axes] + [dim for view in self.views for dim in view.dims]
        sizes = sorted({dim.size for dim in dims} - {""})
        values, parameters = self.parameters(sizes)
        body = self.speller.body(parameters, indexes)
        kernel = f"kernel subject({', '.join(parameters.values())})\nfor {', '.join(axes)} {{"
        may_fault = self.bad_index is not None and self.chance(0.4)
        host, outputs = self.host_function(sizes, values, may_fault)
        parts = [*self.constants, *self.speller.declarations(), kernel, body, "}", *host]
        texts = [*"\n".join(parts).split("\n"), PRELUDE]
        root = lines(Node(text.replace("{", "{{").replace("}", "}}")) for text in texts)
        faults = [False] * (LAUNCHES - 1) + [may_fault]
        return Program(self.family, root, outputs, faults, len(self.axes) > 1, self.givens)


def generate(seed, number, spelling=None):
    """The same computation on the same data, whatever the spelling."""
    return Builder(seed, number, spelling).build()
