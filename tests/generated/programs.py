"""Whole programs: a kernel that holds several bodies, and a host function that feeds it.

`ambi run FILE run which=N` runs body N. Bodies share one kernel so that one build serves them all.
Each output is a slice, often misaligned, of an array whose margins must stay zero.
"""

import itertools
import math
from dataclasses import dataclass, replace
from random import Random

import kinds
import layouts
import numpy as np
from expressions import Function, Scope, Variable, View
from kinds import BOOL, I32, I64, U32, U64, Kind
from statements import Group, Position, Statements, Tally, observe
from tree import Node, lines, text

MARGIN = 16
POOL = 23
# A `stream` is a map kernel with one short body, of the sort that is coarsened and vectorized.
FAMILIES = ("map", "stream", "group", "map", "stream", "map", "stream", "map")
BODIES = {"map": 8, "stream": 1, "group": 3}
LENGTHS = (1, 2, 3, 4, 5, 7, 8, 15, 16, 16, 17, 31, 32, 33, 48, 64, 100, 257, 1024, 1031, 4112)
LONG_ROWS = (256, 257, 272, 300, 528, 1040)
THREADS = ((1,), (5,), (32,), (64,), (64,), (4, 16), (3, 7), (1, 9), (2, 3, 4), (128,))

PRELUDE = f"""\
fn scrub[T: type](x: T) -> T «return select(is_nan(x), T(0), x);»
fn spread[T: type, N: i32](pool: T[{POOL}]) -> T[N] «var values: T[N];
for i in N «values[i] = pool[(i + i / {POOL} * (i / 7)) % {POOL}];»
return values;»"""


@dataclass
class Output:
    kind: Kind
    start: int
    count: int

    @property
    def length(self):
        return self.start + self.count + MARGIN

    def zeros(self):
        bits = 8 if self.kind.form == "struct" else self.kind.lane.bits
        return np.zeros((self.length, self.kind.bits // bits), f"u{bits // 8}")


@dataclass
class Program:
    family: str
    root: Node
    outputs: list
    may_fault: list  # for each body
    has_several_axes: bool  # and is a map kernel
    givens: list  # the arguments of `run` that follow the outputs


def family_of(number):
    return FAMILIES[number % len(FAMILIES)]


class Builder:
    def __init__(self, seed, number):
        self.random = Random(f"{seed}/{number}")
        self.family = family_of(number)
        self.names = itertools.count()
        self.declarations = [text(PRELUDE)]
        self.parameters, self.arguments, self.setup = ["which: i32"], ["which"], []
        self.outputs, self.output_names, self.givens = [], [], []
        self.chooser = layouts.Chooser(Random(f"layouts/{seed}/{number}"))
        self.attributes = "@math(reproducible)"
        self.scope = Scope()
        self.tallies, self.shared = [], []
        self.is_aligned = self.random.random() < 0.5
        self.palette = self.choose_palette()

    def choose_palette(self):
        random = self.random
        if random.random() < 0.3:
            return [I32, I32, I64, I64, U32, *random.sample(kinds.INTS, 2)]
        scalars = [I32, I64, random.choice(kinds.FLOATS), *random.sample(kinds.NUMBERS, 3), BOOL]
        plain = scalars + [kinds.vector(random.choice(scalars), random.randint(2, 4)) for _ in "ab"]
        row = kinds.array(random.choice(plain), random.randint(1, 4))
        record = Kind("Record", "struct", tuple(random.sample([*plain, row], random.randint(1, 3))))
        fields = ", ".join(f"m{i}: {part}" for i, part in enumerate(record.parts))
        self.declarations.append(text(f"struct Record «{fields}»"))
        return [*scalars, *plain, row, record, kinds.array(random.choice((row, record)), 2)]

    def element_kind(self, *forms):
        return self.random.choice([kind for kind in self.palette if kind.form in forms])

    def writer(self, scope):
        return Statements(self.random, self.palette, scope, self.names)

    def fill(self, name, kind, count):
        pool = ", ".join(kinds.literal(self.random, kind) for _ in range(POOL))
        self.setup.append(f"buffer {name}: {kind}[{count}] = spread[{kind}, {count}]([{pool}]);")

    def pass_view(self, mode, view, start, shape):
        """Gives how many elements the host is to hold for it, or None if it is given them."""
        placement = self.chooser.placement(len(shape), may_lead=view.dims[0] == "n0")
        # What is flattened is packed, and then the kernel sees no strides.
        view.may_flatten = not placement or self.random.random() < 0.1
        dims = "..." * bool(placement and placement.factor) + ", ".join(view.dims)
        self.parameters.append(f"{mode} {view.name}: {view.element}[{dims}]")
        is_tally = any(tally.view is view for tally in self.tallies)  # its sums must be exact
        if not is_tally and (
            given := self.chooser.given(placement, view.name, mode, view.element, shape)
        ):
            self.givens.append(given)
            self.arguments.append(view.name)
            return None
        placement = placement or layouts.contiguous(len(shape))
        part = f"{view.name}[{start}..{start + placement.count(shape)}]"
        self.arguments.append(placement.argument(part, [*map(str, shape)]))
        return placement.count(shape)

    def offset(self):
        return 0 if self.is_aligned else self.random.randint(0, 3)

    def add_input(self, name, dims, shape):
        view = View(name, self.element_kind("scalar", "vector", "struct"), dims, is_uniform=True)
        start = self.offset()
        if count := self.pass_view("in", view, start, shape):
            self.fill(name, view.element, start + count)
        self.scope.views.append(view)
        return view

    def add_output(self, mode, view, shape):
        start = MARGIN + self.offset()
        output = Output(view.element, start, self.pass_view(mode, view, start, shape))
        if not output.count:
            return
        self.outputs.append(output)
        self.output_names.append(view.name)
        if mode == "inout":
            self.fill(f"old_{view.name}", view.element, output.count)
            end = output.start + output.count
            self.setup.append(f"copy({view.name}[{output.start}..{end}], old_{view.name});")

    def add_scalar(self, name):
        kind = self.element_kind("scalar", "vector", "struct")
        self.parameters.append(f"{name}: {kind}")
        self.arguments.append(kinds.literal(self.random, kind))
        self.scope.variables.append(Variable(name, kind, is_uniform=True))

    def new_tally(self, name):
        kind = self.random.choice((I32, U32, I64, U64, kinds.F32))
        operations = ("add", "sub", *(("min", "max", "or", "xor", "and") if kind.is_int else ()))
        return Tally(View(name, kind, ("3",)), self.random.choice(operations))

    def add_function(self):
        random, name = self.random, f"helper{next(self.names)}"
        parameters, words = [], []
        for i in range(random.randint(1, 3)):
            kind = self.element_kind("scalar", "vector", "struct")
            mode = "inout " if random.random() < 0.3 * i else random.choice(("", "", "", "in "))
            parameters.append(Variable(f"a{i}", kind, mode == "inout ", is_view=bool(mode)))
            words.append(f"{mode}a{i}: {kind}")
        scope = Scope([*parameters], functions=self.scope.functions[:1])
        if random.random() < 0.6:
            rows = [kind.parts[0] for kind in self.palette if kind.form == "array"][:1]
            is_mutable = bool(rows) and random.random() < 0.4
            element = rows[0] if is_mutable else random.choice(self.scope.views).element
            view = View("items", element, ("count",), is_mutable, may_flatten=False)
            words.append(f"{'inout' if is_mutable else 'in'} items: {element}[count]")
            parameters.append(view)
            scope.views.append(view)
        writer, result = (
            self.writer(scope),
            self.element_kind("scalar", "scalar", "vector", "struct"),
        )

        def leave():
            mixed = f"{{}} ^ {result}({result.lane}(hash))" if result.is_int else "{}"
            return [text(f"return {mixed};", writer.any(result, 2))]

        body = writer.block(Position(2, 1, leave=leave), random.randint(1, 3), ending=leave)
        head = f"@math(reproducible)\nfn {name}({', '.join(words)}) -> {result}"
        self.declarations.append(text(head + " «var hash: u64;\n{}»", body))
        self.scope.functions.append(Function(name, parameters, result))

    def map_shape(self):
        random, is_stream = self.random, self.family == "stream"
        rank = random.choice((1, 1, 2, 2, 3))
        while True:
            shape = random.choices(LENGTHS, k=rank)
            if is_stream and random.random() < 0.4:
                shape[-1] = random.choice(LONG_ROWS)
            if math.prod(shape) <= (5000 if is_stream else 200):
                return shape

    def map_geometry(self):
        """Gives the geometry's text, the shape of the views, and this thread's place in them."""
        random, shape, axes, own = self.random, self.map_shape(), [], []
        for axis, extent in enumerate(shape):
            index, length, roll = f"i{axis}", f"n{axis}", random.random()
            bounds, places = length, [index]
            if roll < 0.15:
                shift = random.choice((-3, 5, 2**31 - 4, -(2**31) - 2, 2**32 - 2, -(2**40)))
                bounds, places = f"{shift}..{length} + ({shift})", [f"({index} - ({shift}))"]
            elif roll < (0.5 if extent > 4 else 0.2):
                before, after = random.choice((0, 1, 1, 2, 4)), random.randint(0, 2)
                bounds = f"{before}..{length} - {after}"
                places += [f"({index} - {k + 1})" for k in range(before)]
                places += [f"({index} + {k + 1})" for k in range(after)]
            axes.append(f"{index} in {bounds}")
            own.append(places[0])
            self.scope.indexes += [(place, length) for place in places[1:]]
            self.scope.variables.append(Variable(index, I64))
        return "for " + ", ".join(axes), shape, own

    def add_stencil(self, view):
        """Lets bodies read a few of the neighbours of their own element."""
        for _ in range(self.random.randint(1, 4)):
            writer = self.writer(Scope(self.scope.variables[:1], indexes=self.scope.indexes))
            self.scope.variables.append(Variable(str(writer.element_of(view, 0)), view.element))

    def add_twin(self, view, own):
        """Passes the last output a second time, to be read in place."""
        self.parameters.append(f"in twin: {self.parameters[-1].partition(': ')[2]}")
        self.arguments.append(self.arguments[-1])
        self.attributes += f" @in_place(twin, {view.name})"
        self.scope.variables.append(Variable(f"twin[{own}]", view.element))

    def add_own_row(self, dims, shape, own):
        """Gives each thread a row or a matrix of device memory to write as it likes."""
        lengths = self.random.choice(((4,), (8,), (9,), (4, 2), (3, 3)))
        inner = tuple(map(str, lengths))
        rows = View("rows", self.element_kind("scalar", "vector"), (*dims, *inner))
        self.add_output("inout", rows, [*shape, *lengths])
        self.scope.views.append(replace(rows, name=f"rows[{own}]", dims=inner, is_mutable=True))

    def group_geometry(self):
        threads, count = self.random.choice(THREADS), self.random.randint(1, 3)
        size = math.prod(threads)
        self.scope.variables.append(Variable("g", I64, is_uniform=True))
        self.scope.variables += [Variable(f"t{axis}", I32) for axis in range(len(threads))]
        length = self.random.choice((str(size), "n1"))
        tile = View("tile", self.element_kind("scalar", "vector", "struct"), (length,))
        self.group = Group(size, tile, self.new_tally("votes"))
        self.shared = [
            text(f"shared tile: {tile.element}[{length}];"),
            text(f"shared votes: {self.group.tally.view.element}[3];"),
            text("tile[thread_index()] = {};", self.writer(self.scope).any(tile.element, 1)),
            text("for slot in thread_index()..3 step GROUP_SIZE «votes[slot] = 5;»\nbarrier();"),
        ]
        self.scope.views.append(tile)
        axes = ", ".join(f"t{axis} in {extent}" for axis, extent in enumerate(threads))
        return f"groups g in n0 threads {axes}", [count, size], ["g", "i64(thread_index())"]

    def body(self, own, results, may_fault):
        writer = self.writer(self.scope)
        writer.owes_fault, writer.tallies = may_fault, self.tallies
        writer.may_print = self.family != "stream"  # a kernel that prints is not coarsened
        has_digest = any(" digest:" in parameter for parameter in self.parameters)

        def leave():
            return [text(f"digest[{own}] = hash;")] * has_digest + [text("return;")]

        def finish():
            last = [writer.hazard(None)] if writer.owes_fault else []
            for view in results:
                value = writer.any(view.element, 2)
                last.append(text(f"{view.name}[{own}] = {{}};", value))
            return last + observe("which", I32) + leave()[:-1]

        if self.family == "stream":
            position = Position(
                nesting=self.random.choice((2, 3)), leave=self.random.choice((leave, None))
            )
            return writer.block(position, self.random.randint(0, 4), ending=finish)
        if self.family == "map":
            return writer.block(Position(leave=leave), self.random.randint(1, 4), ending=finish)
        writer.group, writer.tallies = self.group, [*self.tallies, self.group.tally]

        def apart():
            return writer.block(Position(1, leave=leave), 1, ending=finish).children

        return writer.block(Position(is_uniform=True), self.random.randint(2, 4), ending=apart)

    def add_views(self, shape, own):
        random, is_stream = self.random, self.family == "stream"
        dims = tuple(f"n{axis}" for axis in range(len(shape)))
        self.scope.indexes += zip(own, dims)
        self.scope.variables.insert(0, Variable(dims[-1], I64, is_uniform=True))
        own = ", ".join(own)
        self.add_input("table", ("m",), [random.choice(LENGTHS[:12])])
        for name in ("x0", "x1"):
            view = self.add_input(name, dims, shape)
            self.scope.variables.append(Variable(f"{name}[{own}]", view.element))
            if is_stream and random.random() < 0.6:
                self.add_stencil(view)
        results = [View(name, self.element_kind("scalar", "vector"), dims) for name in ("y0", "y1")]
        self.add_output("out", results[0], shape)
        self.add_output("inout", results[1], shape)
        self.scope.variables.append(Variable(f"y1[{own}]", results[1].element, is_mutable=True))
        if random.random() < 0.15:
            self.add_twin(results[1], own)
        if not is_stream or random.random() < 0.5:
            self.add_output("out", View("digest", U64, dims), shape)
        if not is_stream or random.random() < 0.15:
            self.tallies.append(self.new_tally("tally"))
            self.add_output(
                "out" if self.tallies[0].view.element.is_float else "inout",
                self.tallies[0].view,
                [3],
            )
        if random.random() < (0.1 if is_stream else 0.6):
            self.add_own_row(dims, shape, own)
        return results

    def build(self):
        random, is_stream = self.random, self.family == "stream"
        for name in ("p0", "p1"):
            self.add_scalar(name)
        geometry, shape, own = (
            self.group_geometry() if self.family == "group" else self.map_geometry()
        )
        results = self.add_views(shape, own)
        for _ in range(random.randint(0, 1 if is_stream else 2)):
            self.add_function()

        may_fault = [random.random() < 0.2 for _ in range(BODIES[self.family])]
        bodies = [
            self.body(", ".join(own), results[: random.randint(1, 2)], fault) for fault in may_fault
        ]
        if not is_stream:
            arms = " else ".join(f"if which == {i} «{{}}»" for i in range(len(bodies)))
            bodies = [text(arms, *bodies)]
        head = f"{self.attributes}\nkernel subject({', '.join(self.parameters)})\n{geometry}"
        kernel = text(head + " «var hash: u64;\n{}\n{}»", lines(self.shared), lines(bodies))
        root = text("{}\n{}\n{}", lines(self.declarations), kernel, self.host_function())
        has_several_axes = self.family != "group" and len(shape) > 1
        return Program(self.family, root, self.outputs, may_fault, has_several_axes, self.givens)

    def host_function(self):
        outputs = zip(self.output_names, self.outputs)
        words = [f"out {name}: {o.kind}[{o.length}]" for name, o in outputs]
        words += [given.declare() for given in self.givens]
        body = "\n".join([*self.setup, f"subject({', '.join(self.arguments)});"])
        return text(f"host fn run(which: i32, {', '.join(words)}) «{body}»")


def generate(seed, number):
    return Builder(seed, number).build()
