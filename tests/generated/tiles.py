"""Tile kernels: loads that hang over edges, products, reductions and loops, on arrays of any shape.

With narrow or TF32 factors every value is a small whole number, which tensor cores add exactly in
any order. Otherwise the order is fixed, and values are inexact so that it shows.
"""

import itertools
import math
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random

import layouts
from kinds import NUMBERS
from programs import Output, Program
from tree import Node, lines

KINDS = {kind.name: kind for kind in NUMBERS}
SUMS = {"f16": "f32", "bf16": "f32", "f32": "f32", "f64": "f64", "i8": "i32"}
SUMS |= {"f8e4m3": "f32", "f8e5m2": "f32"}
LAUNCHES, MARGIN, MODULUS, LARGEST, TOTALS = 3, 16, 11, 1000, 8
PRELUDE = """kernel scramble[T: type](seed: u32, divisor: f32, out x: T[n]) for i in n {
const Wide = T == f64 ? f64 : f32;
x[i] = T(Wide(i32(((u32(i) + seed) * 2654435761) >> 13) % 9 - 4) / Wide(divisor));
}
fn blend[T: number](a: T, b: T) -> T { return a > b ? a - b : b + 1; }
fn first[T: number](a: T, b: T) -> T { return a != 0 ? a : b; }"""


@dataclass
class Value:
    text: str
    shape: tuple
    bound: int = MODULUS
    is_mutable: bool = False


def listed(items):
    return ", ".join(map(str, items))


class Builder:
    def __init__(self, seed, number):
        self.random = random = Random(f"tiles/{seed}/{number}")
        self.factor = random.choice(("f16", "f16", "f16", "bf16", "f32", "i8", *SUMS))
        self.kind = SUMS[self.factor]
        self.options = "[TF32 = true]" * (self.factor == "f32" and self.chance(0.6))
        self.is_exact = self.factor != self.kind or self.options
        lengths = (16, 16, 32, 32, 64) if self.chance(0.7) else (1, 2, 3, 8, 12, 16, 24, 33, 48)
        self.m = random.choice((64, 64, 128)) if self.chance(0.4) else random.choice(lengths)
        self.n, self.k = random.choice(lengths), random.choice(lengths)
        # Then the factors mostly suit TMA: wide, padded with zeros, and from aligned columns on.
        self.is_tidy = self.chance(0.3)
        if self.is_tidy:
            widths = (96,) if "8" in self.factor else (48, 64) if "16" in self.factor else (24, 32)
            self.m = min(self.m, 64)
            self.n, self.k = random.choices(widths, k=2)
        self.counts = [random.randint(1, 3) for _ in range(random.choice((1, 1, 2, 3, 4, 5)))]
        while math.prod(self.counts) > (2 if self.is_tidy else 6):
            self.counts[self.counts.index(max(self.counts))] -= 1
        self.total = "f16" if self.kind == "f32" and self.chance(0.3) else self.kind
        self.names, self.body, self.scope, self.outputs = itertools.count(), [], [], []
        self.offsets = ["0", "0", "0", "g", "g * 8", "-1", "-8", "w - 16"]
        self.offsets = ["0", "0", "g * 16", "-16"] if self.is_tidy else self.offsets
        self.loops, self.products, self.may_fault = 0, 0, False

    def chance(self, probability):
        return self.random.random() < probability

    def shape(self):
        m, n, k = self.m, self.n, self.k
        return self.random.choice(((m, n), (m, n), (m, n), (m, k), (k, n), (m, 1), (1, n), (n,)))

    def tamed(self, value, most=MODULUS):
        if value.bound <= most or not self.is_exact:
            return value
        return Value(f"{self.kind}(i32({value.text}) % {MODULUS})", value.shape)

    def place(self):
        return listed(self.random.choices(self.offsets, k=2))

    def load(self, shape, view):
        if not self.may_fault and view != "d" and self.chance(0.02):
            self.may_fault = True
            return f"load[{listed(shape)}]({view}, 0, {self.random.choice(('0', 'g'))})"
        pad = 0 if self.is_tidy else self.random.choice((0, 0, 0, 2))
        if view == "d":
            view = self.random.choice(("d[g % 2]", "d, g - 1", "d, 1"))
        return f"load_padded[{listed(shape)}]({view}, {self.place()}, {pad})"

    def leaf(self, shape):
        known = [value for value in self.scope if value.shape == shape]
        if known and self.chance(0.7):
            return self.random.choice(known)
        if self.chance(0.15):
            return Value(f"{self.kind}(iota[{listed(shape)}]() % 5)", shape)
        if self.chance(0.1):
            indexes = f"iota[{listed(shape)}]()"
            return Value(f"load_padded(c, {indexes} % 7, {indexes} / 3 - 1, 1)", shape)
        if self.outputs and self.chance(0.15):
            written = self.load(shape, f"{self.random.choice(self.outputs)}[g]")
            return self.tamed(Value(written, shape, 1 << 24))
        return Value(f"{self.kind}({self.load(shape, self.random.choice('abc'))})", shape)

    def operand(self, shape, depth):
        """A factor of a product."""
        if self.chance(0.3):
            return f"transposed({self.operand(shape[::-1], depth)})"
        if self.chance(0.3):
            return f"{self.factor}({self.tamed(self.value(shape, depth)).text})"
        load = self.load(shape, self.random.choice("abd"))
        return self.declare("let", load) if self.chance(0.25) else load

    def product(self, shape, depth):
        self.products += 1
        terms = self.random.choice((self.k, self.k, self.n))
        factors = [self.operand(each, depth) for each in ((shape[0], terms), (terms, shape[1]))]
        return Value(f"matmul{self.options}({listed(factors)})", shape, terms * MODULUS**2)

    def reduction(self, source, axis):
        operation = self.random.choice(("", "", "max", "min", "first"))
        arguments = [operation] * bool(operation) + [f"AXIS = {axis}"] * (axis is not None)
        name = ("reduce" if operation else "sum") + f"[{listed(arguments)}]" * bool(arguments)
        return f"{name}({self.tamed(source).text})", MODULUS * math.prod(source.shape)

    def scalar(self, depth):
        source = self.value(self.shape(), depth)
        if self.chance(0.6):
            text, bound = self.reduction(source, None)
            return Value(text, (), bound)
        indexes = (f"(g + {self.random.randrange(99)}) % {length}" for length in source.shape)
        return Value(f"({source.text})[{listed(indexes)}]", (), source.bound)

    def broadcast(self, shape, depth):
        if self.chance(0.1):
            return self.scalar(depth)
        return self.value(self.random.choice((shape, shape, shape[-1:], (*shape[:-1], 1))), depth)

    def condition(self):
        return self.random.choice((
            lambda: "g % 2 == 0",
            lambda: "h > w",
            lambda: f"{self.scalar(0).text} > 0",
            lambda: f"g > 0 && any({self.value(self.shape(), 1).text} > 3)",
        ))()  # fmt: skip

    def value(self, shape, depth):
        random = self.random
        if depth <= 0 or self.chance(0.15):
            return self.leaf(shape)
        if len(shape) == 2 and 1 in shape and self.chance(0.6):
            axis = shape.index(1)
            whole = (shape[0], self.n) if axis else (self.m, shape[1])
            text, bound = self.reduction(self.value(whole, depth - 1), axis)
            return Value(text, shape, bound)
        if len(shape) == 2 and self.products < 3 and self.chance(0.3):
            return self.product(shape, depth - 1)
        if len(shape) == 2 and self.chance(0.15):
            source = self.value(shape[::-1], depth - 1)
            return Value(f"transposed({source.text})", shape, source.bound)
        a = self.tamed(self.value(shape, depth - 1), LARGEST)
        b = self.tamed(self.broadcast(shape, depth - 1), LARGEST)
        form = random.choice((
            "({0} + {1})", "({1} - {0})", "({0} * {1})", "max({0}, {1})", "map[blend]({0}, {1})",
            f"select(iota[{listed(shape)}]() % 3 == g, {{1}}, {{0}})",
            f"(g == 1 ? {{0}} : {self.kind}(iota[{listed(shape)}]() % 2))",
        ))  # fmt: skip
        bound = a.bound * b.bound if "*" in form else a.bound + b.bound + 1
        return Value(form.format(a.text, b.text), shape, bound)

    def declare(self, word, text):
        name = f"v{next(self.names)}"
        self.body.append(f"{word} {name} = {text};")
        return name

    def add_variable(self):
        is_mutable = self.chance(0.6)
        value = self.tamed(self.value(self.shape(), 2), MODULUS if is_mutable else LARGEST)
        name = self.declare("var" if is_mutable else "let", value.text)
        self.scope.append(Value(name, value.shape, value.bound, is_mutable))

    def assign(self):
        for target in self.random.sample(self.scope, len(self.scope)):
            if target.is_mutable:
                value = self.tamed(self.value(target.shape, 2))
                self.body.append(f"{target.text} = {value.text};")
                if self.chance(0.1):
                    self.body.append(f"{target.text}[g % {target.shape[0]}] *= -1;")
                return

    def store(self, value=None):
        value = value or self.value(self.shape(), 2)
        self.outputs.append(name := f"y{len(self.outputs)}")
        # Adding 0 hides the sign of a zero, which a tensor core may lose.
        if self.chance(0.15):
            self.body.append(f"{name}[g, 0, 0] = {self.scalar(1).text} + 0;")
        verb = "add_clipped" if self.chance(0.15) else "store_clipped"
        place = "0, 0" if self.chance(0.6) else listed(self.random.choices((0, -1, 2, -8), k=2))
        self.body.append(f"{verb}({name}[g], {place}, {value.text} + 0);")

    def tally(self):
        value = self.tamed(self.value(self.shape(), 1))
        self.body.append(f"add_clipped(tallies, {self.place()}, i32({value.text}));")

    def block_origin(self, length, offsets):
        """Each index of some axis gets a block of its own, which holds `length`."""
        axis = self.random.randrange(len(self.counts))
        scale = length + self.random.choice((0, 0, 3))
        return f"(g{axis} - {axis}) * {scale} + {self.random.choice(offsets)}"

    def accumulate(self):
        """Every subscript is one of those that give a sum of floats its fixed order."""
        random = self.random
        row = random.choice(("0", "0", "1", f"g{random.randrange(len(self.counts))}", "q"))
        trips = 3 if row == "q" else random.choice((1, 1, 1, 1, 40))
        with self.block(f"for q in {trips}" if trips > 1 else "if true"):
            if self.chance(0.4):
                term = self.tamed(self.scalar(1)).text
                self.body.append(
                    f"totals[{row}, 0] {random.choice('+-')}= {self.total}({term} + 0);"
                )
                return
            value = self.tamed(self.value(self.shape() if row.isdigit() else (self.n,), 1))
            column = random.choice(("0", "0", "0", "3", "-1", "w - 16"))
            if self.chance(0.5):
                column = self.block_origin(value.shape[-1], (column, -(value.shape[-1] // 2)))
            if row.isdigit() and self.chance(0.4):
                height = math.prod(value.shape[:-1])
                row = self.block_origin(height, (row, TOTALS // 2 - height))
            self.body.append(
                f"add_clipped(totals, {row}, {column}, {self.total}({value.text} + 0));"
            )

    @contextmanager
    def block(self, head):
        scope, offsets = len(self.scope), len(self.offsets)
        self.body.append(f"{head} {{")
        yield
        self.body.append("}")
        del self.scope[scope:], self.offsets[offsets:]

    def branch(self):
        with self.block(f"if {self.condition()}"):
            self.statements(self.random.randint(1, 2), may_nest=False)
            if self.chance(0.15):
                self.body.append(
                    self.random.choice(("break;", "continue;")) if self.loops else "return;"
                )

    def loop(self):
        shape, index = (self.m, self.n), f"p{next(self.names)}"
        sums = Value(self.declare("var", self.tamed(self.leaf(shape)).text), shape, 1 << 22)
        with self.block(f"for {index} in 0..min(w, {6 * self.k}) step {self.k}"):
            self.loops += 1
            self.offsets += [index] * 12
            self.scope += [sums] * self.chance(0.3)
            self.statements(self.random.choice((0, 0, 1, 2)), may_nest=self.loops < 2)
            self.body.append(f"{sums.text} += {self.product(shape, 1).text};")
            self.statements(self.random.choice((0, 0, 1)), may_nest=False)
            self.loops -= 1
        self.scope.append(sums)

    def statements(self, count, may_nest=True):
        kinds = [self.add_variable, self.assign] * 3 + [self.accumulate] * 2
        kinds += [self.store, self.tally]
        for _ in range(count):
            nests = [self.branch, self.branch] + [self.loop] * 4 * (self.products < 3)
            self.random.choice(kinds + nests * may_nest)()

    def kernel(self):
        self.statements(self.random.randint(2, 5))
        for value in self.scope[-4:] or [None]:
            self.store(value)
        views = [f"in {name}: {self.factor}[h, w]" for name in "ab"] + [f"in c: {self.kind}[h, w]"]
        views += [f"in d: {self.factor}[2, h, w]"]
        views += [f"inout {name}: {self.kind}[count, rows, columns]" for name in self.outputs]
        axes = [f"g{a} in {a}..{a + count}" for a, count in enumerate(self.counts)]
        terms = [f"(g{a} - {a}) * {math.prod(self.counts[:a])}" for a in range(len(axes))]
        hints = [f"@threads({self.random.choice((32, 64, 128, 256))})"] * self.chance(0.25)
        hints += [f"@stages({self.random.randint(1, 4)})"] * self.chance(0.25)
        views += [
            "inout tallies: i32[rows, columns]",
            f"inout totals: {self.total}[{TOTALS}, columns]",
        ]
        head = f"kernel subject({listed(views)})"
        geometry = f"groups {listed(axes)} {{"
        return [*hints, head, geometry, f"let g = {' + '.join(terms)};", *self.body, "}"]

    def build(self):
        random, body, arguments = self.random, [], []
        kernel, chooser, count = self.kernel(), layouts.Chooser(random), math.prod(self.counts)
        rows, columns = max(self.m, self.k), max(self.n, self.k)
        sizes = {
            "h": [rows + 64, random.randint(1, rows + 9), random.choice((0, 1, rows))],
            "w": [
                (6 * self.k + 64) // 16 * 16,
                random.randint(1, 4 * self.k),
                random.choice((8, 40)),
            ],
            "rows": [rows, random.randint(1, rows), rows],
            "columns": [columns, random.randint(1, columns), max(columns - 8, 1)],
        }
        body += [f"let {name} = i64({each}[which]);" for name, each in sizes.items()]
        for name, kind in zip("abc", (self.factor, self.factor, self.kind)):
            placement = chooser.placement(2, may_lead=False) or layouts.contiguous(2)
            skew = 0 if self.is_tidy else random.choice((0, 0, 0, 0, 1, 4))
            body.append(f"buffer {name}: {kind}[{skew} + {' * '.join(placement.stored('hw'))}];")
            body.append(f"scramble({random.getrandbits(16)}, {1 if self.is_exact else 7}, {name});")
            arguments.append(placement.argument(f"{name}[{skew}..]", "hw"))
        body.append(f"buffer d: {self.factor}[2, h, w];")
        body.append(f"scramble({random.getrandbits(16)}, {1 if self.is_exact else 7}, flat(d));")
        arguments.append("d")
        outputs = {name: (self.kind, [count, "rows", "columns"]) for name in self.outputs}
        outputs["tallies"] = ("i32", ["rows", "columns"])
        outputs["totals"] = (self.total, [TOTALS, "columns"])
        for name, (_, dims) in outputs.items():
            end = f"{MARGIN} + {' * '.join(map(str, dims))}"
            arguments.append(f"reshape({name}[{MARGIN}..{end}], {listed(dims)})")
        made = {
            n: Output(KINDS[k], MARGIN, max(count * rows, TOTALS) * columns)
            for n, (k, _) in outputs.items()
        }
        declared = listed(f"out {name}: {each.kind}[{each.length}]" for name, each in made.items())
        host = [
            f"host fn run(which: i32, {declared}) {{",
            *body,
            f"subject({listed(arguments)});",
            "}",
        ]
        texts = [*kernel, *host, PRELUDE]
        root = lines(Node(text.replace("{", "{{").replace("}", "}}")) for text in texts)
        return Program("tiles", root, [*made.values()], [self.may_fault] * LAUNCHES, False, [])


def generate(seed, number):
    return Builder(seed, number).build()
