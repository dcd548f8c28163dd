"""Makes differentiable programs, each in Ambi and in Python, for `duals.py` to evaluate.

A piece of code is a pair of texts. In a template `{0}` stands for an operand, and `|||` parts the
two languages where they differ.
"""

from contextlib import contextmanager
from random import Random

N, M = 4, 3
UNARY = [
    *(
        f"{f}({{0}})"
        for f in ["sin", "cos", "tanh", "atan", "erf", "erfc", "asinh", "abs", "no_gradient"]
    ),
    *(f"{f}(sin({{0}}))" for f in ["exp", "exp2", "expm1", "sinh", "cosh", "tan"]),
    *(
        f"{f}(2.5 + sin({{0}}))"
        for f in ["log", "log2", "log10", "log1p", "sqrt", "rsqrt", "cbrt", "acosh"]
    ),
    *(f"{f}(0.7 * sin({{0}}))" for f in ["asin", "acos", "atanh", "erfinv"]),
    *(f"{f}({at} + 0.2 * sin({{0}}))" for f in ("gamma", "lgamma") for at in (2.5, -1.5)),
    *(
        f"{f}({{0}} + 0.37)"
        for f in ["floor", "ceil", "trunc", "round", "round_even", "fract", "sign"]
    ),
    "(-{0})",
]
BINARY = [
    *["({0} + {1})", "({0} - {1})", "({0} * {1})", "(0.5 * {0} * sin({1}))"] * 4,
    "({0} / (2 + cos({1})))",
    "min({0}, {1} + 0.11)",
    "max({0}, {1} - 0.13)",
    "pow(2 + sin({0}), cos({1}))",
    "hypot({0}, 2 + sin({1}))",
    "atan2({0}, 2 + sin({1}))",
    "copysign({0} + 0.21, {1} + 0.17)",
    "mod({0} + 0.3, 2 + sin({1}))",
    "((3 * {0} + 0.3) % (2 + sin({1})))|||remainder(3 * {0} + 0.3, 2 + sin({1}))",
    "select({0} > 0.31, sqrt({0} - 0.3), {1})|||(sqrt({0} - 0.3) if less(0.31, {0}) else {1})",
]
TERNARY = [
    "fma({0}, sin({1}), {2})",
    "mix({0}, {1}, sin({2}))",
    "clamp({0}, sin({1}) - 0.9, sin({2}) + 0.8)",
    "smoothstep(sin({0}) - 2.1, sin({1}) + 1.1, {2})",
]
OF_VECTORS = ["dot({0}, {1})", "length({0} + 5.3)", "distance({0} + 7.7, {1})"]
VECTORS = [
    "({0} + {1})",
    "cross({0}, {1})",
    "normalize({0} + 5.3)",
    "({0}).zxx|||({0})[[2, 0, 0]]",
    "sin({0})|||array(*map(sin, {0}))",
    "f64x3(({0}).yz, ({1}).x)|||array(({0})[1], ({0})[2], ({1})[0])",
]
LOOPS = [
    "turns|||range(turns)",
    "3|||range(3)",
    "7|||range(7)",
    "turns..0 step -2|||range(turns, 0, -2)",
    "1..i64(turns) + 3 step 3|||range(1, turns + 3, 3)",
    "0..turns step turns % 2 * 2 - 1|||range(0, turns, turns % 2 * 2 - 1)",
    "turns..0 step turns % 2 * 2 - 1|||range(turns, 0, turns % 2 * 2 - 1)",
]
INPUTS = "a: f64, turns: i32, in x: f64[n], in w: f64[m], in index: i32[n], in grid: f64[n, m]"
OUTPUTS = "inout s: f64[n], out y: f64[n], out z: f64[n, m], out totals: f64[m]"
NAMES = "a, turns, x, w, index, grid, s, y, z, totals"


def code(template, *operands):
    sides = template.split("|||")
    return tuple(sides[-k].format(*(operand[k] for operand in operands)) for k in range(2))


class Writer:
    def __init__(self, seed):
        self.random = Random(seed)
        self.ambi, self.python = ["struct Body { at: f64x3, mass: f64, tag: i32 }"], []
        self.depth = self.count = self.loops = 0
        self.helpers, self.exit = [], None
        self.names = {"read": [], "place": [], "vector": [], "int": [], "array": []}

    def pick(self, choices):
        return self.random.choice(choices)

    def line(self, template, *operands):
        ambi, python = code(template, *operands)
        self.ambi.append("    " * self.depth + ambi)
        self.python.append("    " * self.depth + python.rstrip(";"))

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    @contextmanager
    def block(self, template, *operands, ints=()):
        ambi, python = code(template, *operands)
        self.line("{0} {{|||{0}:", (ambi, python))
        outer = self.names
        self.names = {kind: list(known) for kind, known in outer.items()}
        self.know("int", *ints)
        self.depth += 1
        yield
        self.line("|||pass")
        self.names, self.depth = outer, self.depth - 1
        self.line("}}|||")

    def know(self, kind, *templates):
        self.names[kind] += map(code, templates)

    def position(self, length):
        return code(f"mod({{0}}, {length})|||({{0}}) % {length}", self.pick(self.names["int"]))

    def place(self):
        if self.names["array"] and self.random.random() < 0.3:
            return code("{0}[{1}]", self.pick(self.names["array"]), self.position(3))
        return self.pick(self.names["place"])

    def vector(self, depth):
        if depth > 0 and self.random.random() < 0.5:
            return code(self.pick(VECTORS), self.vector(depth - 1), self.vector(depth - 1))
        if self.names["vector"] and self.random.random() < 0.7:
            return self.pick(self.names["vector"])
        return code("f64x3({0}, {1}, {2})|||array({0}, {1}, {2})", *self.values(3, 0))

    def values(self, count, depth):
        return [self.value(depth) for _ in range(count)]

    def condition(self):
        sides = [code("{0} < {1} + 0.123|||less({0}, {1} + 0.123)", *self.values(2, 1))]
        sides.append(code("{0} == 1", self.position(2)))
        template = self.pick(
            ["{0}", "{0}", "{1}", "{1} && {0}|||{1} and {0}", "{1} || {0}|||{1} or {0}"]
        )
        return code(template, *sides)

    def value(self, depth=2):
        roll = self.random.random()
        if depth == 0 or roll < 0.1:
            if self.names["place"] and self.random.random() < 0.5:
                return self.place()
            return code(self.pick(self.names["read"]), self.position("n"), self.position("m"))
        if roll < 0.17 and self.helpers:
            return code(
                f"{self.pick(self.helpers)}({{0}}, {{1}}, turns, x, w)", *self.values(2, depth - 1)
            )
        if roll < 0.23:
            return code(
                "({0} ? {1} : {2})|||({1} if {0} else {2})",
                self.condition(),
                *self.values(2, depth - 1),
            )
        if roll < 0.3:
            return code(self.pick(OF_VECTORS), self.vector(depth - 1), self.vector(depth - 1))
        table = UNARY if roll < 0.55 else BINARY if roll < 0.93 else TERNARY
        return code(self.pick(table), *self.values(3, depth - 1))

    def declare(self):
        name, kind = self.fresh("v"), self.pick("llvvvVAS")
        if kind in "lv":
            self.line(
                f"{'let' if kind == 'l' else 'var'} {name} = {{0}};|||{name} = {{0}}", self.value()
            )
            self.names["read" if kind == "l" else "place"].append(
                name if kind == "l" else code(name)
            )
        elif kind == "A":
            self.line(
                f"var {name} = [{{0}}, {{1}}, {{2}}];|||{name} = array({{0}}, {{1}}, {{2}})",
                *self.values(3, 1),
            )
            self.know("array", name)
            self.names["read"] += [
                f"sum({name} * {name})",
                f"reduce[max]({name} + f64[3]([0.1, 0.2, 0.3]))|||"
                f"max(max({name}[0] + 0.1, {name}[1] + 0.2), {name}[2] + 0.3)",
            ]
        elif kind == "V":
            self.line(f"var {name} = {{0}};|||{name} = ({{0}}).copy()", self.vector(1))
            self.know("vector", name)
            self.know("place", f"{name}.y|||{name}[1]")
        else:
            self.line(
                f"var {name} = Body({{0}}, {{1}}, 1);|||{name} = [({{0}}).copy(), {{1}}]",
                self.vector(1),
                self.value(1),
            )
            self.know("vector", f"{name}.at|||{name}[0]")
            self.know("place", f"{name}.mass|||{name}[1]", f"{name}.at.z|||{name}[0][2]")

    def assign(self):
        if self.names["vector"] and self.random.random() < 0.2:
            forms = [
                "{0} = sin({1});|||{0} = array(*map(sin, {1}))",
                "{0}.zx += sin({1}).xy;|||{0}[[2, 0]] += array(*map(sin, {1}))[:2]",
            ]
            self.line(self.pick(forms), self.pick(self.names["vector"]), self.vector(1))
            return
        forms = [
            "{0} = sin({1});",
            "{0} += tanh({1});",
            "{0} -= sin({1}) * cos({0});",
            "{0} *= cos({1});",
            "{0} = 0.5 * {0} + sin({1});",
            "{0} /= 2 + sin({1});",
            "{0} = 0.625;",
        ]
        self.line(self.pick(forms), self.place(), self.value())

    def loop(self, depth, statement):
        name = self.fresh("j")
        self.loops += 1
        if self.random.random() < 0.25:
            self.line(f"var {name} = 0;|||{name} = 0")
            with self.block(f"while {name} < turns", ints=[name]):
                self.line(f"{name} += 1;")
                self.statements(depth - 1, statement)
        else:
            with self.block(f"for {name} in {{0}}", code(self.pick(LOOPS)), ints=[name]):
                self.statements(depth - 1, statement)
        self.loops -= 1

    def jump(self):
        jumps = [code("break;"), code("continue;")] * 2 * (self.loops > 0)
        with self.block("if {0}", self.condition()):
            self.assign()
            self.line("{0}", self.pick([*jumps, code(self.exit, self.value(1))]))

    def statements(self, depth, special=None):
        for _ in range(self.random.randint(1, 4)):
            roll = self.random.random()
            if special and self.random.random() < 0.4:
                special()
            elif roll < 0.2:
                self.declare()
            elif roll < 0.55 or depth == 0:
                self.assign()
            elif roll < 0.65:
                self.jump()
            elif roll < 0.82 and self.loops < 2:
                self.loop(depth, special)
            else:
                with self.block("if {0}", self.condition()):
                    self.statements(depth - 1, special)
                with self.block("else"):
                    self.statements(depth - 1, special)

    @contextmanager
    def function(self, heading, name, parameters, reads, exit):
        with self.block(f"{heading}|||def {name}({parameters})", ints=["turns"]):
            self.line("|||n, m = len(x), len(w)")
            self.names["read"] += ["x[{0}]", "w[{1}]", *reads]
            self.exit = exit
            self.line("var own = x[0];|||own = x[0]")
            self.know("place", "own")
            yield

    def helper(self):
        name = self.fresh("helper")
        heading = f"fn {name}(p: f64, q: f64, turns: i32, in x: f64[n], in w: f64[m]) -> f64"
        with self.function(heading, name, "p, q, turns, x, w", ["p", "q"], "return {0};"):
            self.statements(1)
            self.line("return own + sin({0});", self.value())
        self.helpers.append(name)

    def row_of_outputs(self):
        with self.block("for k in m|||for k in range(m)", ints=["k"]):
            self.line("z[i, k] = {0} * grid[i, k];", self.value())
            self.know("place", "z[i, k]")
            self.assign()

    def kernel(self, name, attribute):
        self.line(f"{attribute}|||")
        reads = ["a", "x[i]", "w[index[i]]", "grid[i, {1}]", "grid[i][1..][1]|||grid[i, 2]"]
        reads += ["transposed(grid)[{1}, i]|||grid[i, {1}]", "flat(grid)[i + 2]|||grid.flat[i + 2]"]
        reads += ["(i > 0 ? x[i - 1] : a)|||(x[i - 1] if i > 0 else a)"]
        is_stencil = self.random.random() < 0.2
        heading = f"kernel {name}({INPUTS}, {OUTPUTS}) for i in {'1..n - 1' if is_stencil else 'n'}"
        with self.function(heading, f"{name}_at", f"i, {NAMES}", reads, "return;"):
            helpers = self.helpers
            if is_stencil:
                self.names["read"], self.helpers = (
                    ["a", "x[i - 1]", "x[i]", "x[i + 1]", "w[{1}]"],
                    [],
                )
                self.ambi[-1], self.python[-1] = "var own = a;", "    own = a"
            self.know("int", "i", "index[i]")
            self.know("place", *["y[i]", "s[i]"][: self.pick([0, 1] if is_stencil else [0, 1, 2])])
            self.statements(
                3,
                lambda: self.line(
                    "totals[{0}] += {1};", self.pick([code("1"), self.position("m")]), self.value()
                ),
            )
            self.row_of_outputs()
            # This is refused, so that the test sees a refusal now and then.
            if self.random.random() < 0.01:
                self.line("z[i, {0}] *= own;", self.position("m"))
            self.line("y[i] {0} own + {1};", code(self.pick(["=", "+="])), self.value())
            self.helpers = helpers
        indexes = "range(1, len(x) - 1)" if is_stencil else "range(len(x))"
        self.python.append(f"def {name}({NAMES}):\n    for i in {indexes}: {name}_at(i, {NAMES})")

    def host_step(self, kernels):
        kernel, (source, state, target) = (
            self.pick(kernels),
            self.random.sample(["u", "v", "s", "y"], 3),
        )
        forms = [f"{kernel}({{0}}, 2, {source}, w, index, grid, {state}, {target}, z, totals);"] * 3
        call = f"{kernel}(a, 1, x, w, index, grid, %s, {target}, z, totals);"
        forms += [
            call % f"{{1}} ? {state} : {source}" + "|||" + call % f"{state} if {{1}} else {source}",
            f"copy({target}, {source});|||{target}[:] = {source}",
            f"copy({target}, x);|||{target}[:] = x",
            f"copy({target}[1..], {target}[..n - 1]);|||{target}[1:] = {target}[:-1].copy()",
            f"fill({target}[2..], {{0}});|||{target}[2:] = {{0}}",
            f"own += sin(std.inner({source}, {state}));|||own += sin(dot({source}, {state}))",
        ]
        self.line(
            self.pick(forms), code("sin({0})", self.value(1)), code("({0} == 0)", self.position(2))
        )

    def host(self):
        kernels = [self.fresh("stage") for _ in range(self.random.randint(1, 2))]
        for name in kernels:
            self.kernel(name, "")
        self.ambi.insert(0, "import std;")
        self.line("@differentiable(a, x, w, grid)|||")
        self.helpers = []
        with self.function(f"host fn f({INPUTS}, {OUTPUTS})", "f", NAMES, ["a"], "return;"):
            for name in "uv":
                self.line(f"buffer {name}: f64[n] = 0.25;|||{name} = array(*[0.25] * n)")
            self.know("place", "u[1]", "s[0]")
            self.statements(2, lambda: self.host_step(kernels))
            self.host_step(kernels)
            self.line("y[0] += own + u[1] * v[2];")


def program_of(seed):
    """The two texts of a program whose entry `f` has `INPUTS` and `OUTPUTS`."""
    writer = Writer(seed)
    for _ in range(writer.pick([0, 0, 1, 2])):
        writer.helper()
    if seed % 5 == 4:
        writer.host()
    else:
        writer.kernel("f", "@differentiable(a, x, w, grid)")
    return "\n".join(writer.ambi), "\n".join(writer.python)
