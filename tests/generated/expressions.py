"""Random well-typed expressions. None can fault, and none is a constant, which could be refused."""

from dataclasses import dataclass, field, replace

import kinds
from kinds import BOOL, I64, INTS, NUMBERS, Kind
from tree import expression

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
EXACT_FLOAT = ("abs", "sign", "floor", "ceil", "trunc", "round", "round_even", "fract", "sqrt")
MATH = (
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "rsqrt", "cbrt", "sin", "cos"),
    *("tan", "asin", "asinh", "acos", "atan", "sinh", "cosh", "tanh", "erf", "erfc"),
    *("acosh", "atanh", "erfinv", "gamma", "lgamma"),
)


@dataclass
class Variable:
    name: str  # or the text of an element that is this thread's own
    kind: Kind
    is_mutable: bool = False
    is_uniform: bool = False
    is_view: bool = False  # a parameter that refers to its argument


@dataclass
class View:
    name: str
    element: Kind
    dims: tuple  # the text of each length, which is at least 1
    is_mutable: bool = False  # by this thread, at any index
    is_uniform: bool = False
    may_flatten: bool = True


@dataclass
class Function:
    name: str
    parameters: list  # of Variable and View
    result: Kind


@dataclass
class Scope:
    variables: list = field(default_factory=list)
    views: list = field(default_factory=list)
    functions: list = field(default_factory=list)
    indexes: list = field(default_factory=list)  # (text, length): an i64 known to be below it

    def inner(self):
        return replace(
            self, variables=[*self.variables], views=[*self.views], indexes=[*self.indexes]
        )

    def uniform_part(self):
        return Scope(
            [variable for variable in self.variables if variable.is_uniform],
            [view for view in self.views if view.is_uniform],
        )


def holds(wide, narrow):
    """Whether one scalar converts to another implicitly."""
    if wide.is_int and narrow.is_int:
        return wide.low <= narrow.low and narrow.high <= wide.high
    return wide.name == "f32" and narrow.name in ("f16", "bf16")


class Expressions:
    def __init__(self, random, palette, scope):
        self.random = random
        self.palette = palette  # the kinds that this program favours
        self.scope = scope

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def weighted(self, table):
        return self.random.choices(list(table), list(table.values()))[0]

    def recent(self, items):
        """Favours the last, so that values and the facts about them flow on."""
        return items[-1 - int(len(items) * self.random.random() ** 2)]

    def scalar_kind(self, among=NUMBERS):
        favoured = [kind for kind in self.palette if kind in among]
        return self.random.choice(favoured if favoured and self.chance(0.85) else among)

    def literal(self, kind):
        return expression(kind, kinds.literal(self.random, kind))

    def any(self, kind, depth):
        if depth <= 0 or self.chance(0.1):
            return self.leaf(kind)
        table = {self.choice: 1, self.element: 2, self.call: 1.5}
        if not kind.is_plain:
            table[self.composed] = 3
        else:
            table[self.converted] = 2.5
            if kind.form == "vector":
                table.update({self.composed: 1, self.swizzled: 1.5})
            own = self.integer if kind.is_int else self.real if kind.is_float else self.truth
            table[own] = 14
        return self.weighted(table)(kind, depth - 1) or self.leaf(kind)

    def operand(self, kind, depth):
        """For beside an operand of `kind`: it may be a constant, narrower, or one lane."""
        roll = self.random.random()
        if roll < 0.25:
            return expression(None, f"({kinds.bare_literal(self.random, kind.lane)})")
        if roll < 0.35:
            return self.literal(kind)
        narrower = [other for other in NUMBERS if holds(kind.lane, other)]
        if roll < 0.42 and narrower and kind.form == "scalar":
            return self.any(self.random.choice(narrower), depth)
        return self.any(kind.lane if roll < 0.5 else kind, depth)

    def leaf(self, kind):
        alike = [variable for variable in self.scope.variables if variable.kind == kind]
        if alike and self.chance(0.8):
            return expression(kind, self.recent(alike).name)
        if kind.form != "scalar":
            return self.composed(kind, 0)
        variable = self.recent(self.scope.variables)
        name, found = variable.name, variable.kind
        while found.parts:
            part = self.random.randrange(len(found.parts))
            name, found = name + found.selector(part), found.parts[part]
        return expression(kind, name if found == kind else f"{kind}({name})")

    def composed(self, kind, depth):
        if kind.form == "vector" and self.chance(0.3):
            first = kinds.vector(kind.lane, self.pick(1, kind.lanes - 1))
            parts = [first] if first.lanes == 1 else [first, kind.lane]
        else:
            parts = kind.parts
        values = [self.any(parts[0], depth)]
        values += [self.literal(p) if self.chance(0.4) else self.any(p, 0) for p in parts[1:]]
        return expression(kind, kinds.compose(kind, ["{}"] * len(parts)), *values)

    def swizzled(self, kind, depth):
        source = kinds.vector(kind.lane, self.random.randint(2, 4))
        lanes = "".join(self.random.choices("xyzw"[: source.lanes], k=kind.lanes))
        return expression(kind, f"{{}}.{lanes}", self.any(source, depth))

    def choice(self, kind, depth):
        first = self.any(kind, depth)
        second = self.literal(kind) if self.chance(0.3) else self.any(kind, depth)
        if kind.is_plain and self.chance(0.4):
            condition = self.any(kind.with_lane(BOOL), depth)
            return expression(kind, "select({}, {}, {})", condition, first, second)
        return expression(kind, "({} ? {} : {})", self.condition(depth), first, second)

    def converted(self, kind, depth):
        if kind.lane != BOOL and self.chance(0.25):
            shapes = [kinds.vector(lane, n) for lane in NUMBERS for n in (1, 2, 3, 4)]
            source = self.random.choice([other for other in shapes if other.bits == kind.bits])
            value = "scrub({})" if source.is_float else "{}"
            return expression(kind, f"bitcast[{kind}]({value})", self.any(source, depth))
        source = kind.with_lane(self.scalar_kind([*NUMBERS, BOOL]))
        return expression(kind, f"{kind}({{}})", self.any(source, depth))

    def divisor(self, kind, depth):
        if self.chance(0.5):
            return expression(None, f"({kinds.edge_integer(self.random, kind.lane) or 7})")
        shape = self.pick("({} | 1)", "max({}, 1)", "(({} & 15) + 1)", "({} | 2)")
        return expression(None, shape, self.any(kind, depth))

    def shift_count(self, kind, depth):
        if self.chance(0.5):
            return expression(None, str(self.pick(1, 2, 3, self.random.randrange(kind.lane.bits))))
        lane = self.scalar_kind(INTS)
        return self.any(self.pick(lane, kind.with_lane(lane)), depth)

    def apply(self, kind, depth, template):
        """The first hole holds a value of `kind`, and any others operands beside it."""
        rest = [self.operand(kind, depth) for _ in range(template.count("{}") - 1)]
        return expression(kind, template, self.any(kind, depth), *rest)

    def integer(self, kind, depth):
        roll = self.random.random()
        if roll < 0.42:
            operator = self.pick("+", "+", "+", "-", "-", "*", "*", "&", "&", "|", "^")
            shape = self.pick("({0} %s {1})", "({0} %s {1})", "({1} %s {0})") % operator
            return expression(kind, shape, self.any(kind, depth), self.operand(kind, depth))
        if roll < 0.6:
            name = self.pick("mod", "floor_div", "ceil_div")
            shape = self.pick("({} / {})", "({} % {})", name + "({}, {})")
            return expression(kind, shape, self.any(kind, depth), self.divisor(kind, depth))
        if roll < 0.72:
            name = self.pick("rotate_left", "rotate_right")
            shape = self.pick("({} << {})", "({} >> {})", "({} >> {})", name + "({}, {})")
            return expression(kind, shape, self.any(kind, depth), self.shift_count(kind, depth))
        if roll < 0.86:
            shapes = ("min({}, {})", "max({}, {})", "clamp({}, {}, {})", "mul_hi({}, {})")
            return self.apply(kind, depth, self.pick(*shapes))
        name = self.pick("abs", "abs", "sign", "popcount", "clz", "ctz", "reverse_bits")
        return self.apply(kind, depth, self.pick("(-{})", "(~{})", name + "({})", name + "({})"))

    def real(self, kind, depth):
        roll = self.random.random()
        if roll < 0.45:
            return self.apply(kind, depth, f"({{}} {self.pick(*'+-*+-*/')} {{}})")
        if roll < 0.6:
            shape = self.pick("({} * {} + {})", "({} * {} - {})", "fma({}, {}, {})")
            return self.apply(kind, depth, shape)
        if roll < 0.72:
            shapes = ("min({}, {})", "max({}, {})", "clamp({}, {}, {})", "(-{})", "({} % {})")
            return self.apply(kind, depth, self.pick(*shapes))
        if roll < 0.76:
            values = self.any(kind, depth), self.any(kind, depth)
            return expression(kind, "copysign({}, scrub({}))", *values)
        if roll < 0.96 or kind.lanes > 2:
            return self.apply(kind, depth, self.pick(*EXACT_FLOAT) + "({})")
        if roll < 0.97:
            return self.apply(kind, depth, self.pick("pow", "hypot", "atan2") + "({}, {})")
        return self.apply(kind, depth, self.pick(*MATH) + "({})")

    def truth(self, kind, depth):
        roll = self.random.random()
        if roll < 0.55:
            compared = kind.with_lane(self.scalar_kind())
            sides = self.any(compared, depth), self.operand(compared, depth)
            return expression(kind, f"({{}} {self.pick(*COMPARISONS)} {{}})", *sides)
        if roll < 0.62:
            tested = self.any(kind.with_lane(self.scalar_kind(kinds.FLOATS)), depth)
            return expression(kind, self.pick("is_nan", "is_inf", "is_finite") + "({})", tested)
        if roll < 0.7:
            return expression(kind, "(!{})", self.any(kind, depth))
        if roll < 0.76 and kind == BOOL:
            lanes = self.any(kinds.vector(BOOL, self.random.randint(2, 4)), depth)
            return expression(kind, self.pick("all({})", "any({})"), lanes)
        operator = self.pick("&", "|", "^", "==", *(("&&", "||") * 3 if kind == BOOL else ()))
        sides = self.any(kind, depth), self.any(kind, depth)
        return expression(kind, f"({{}} {operator} {{}})", *sides)

    def condition(self, depth):
        """Often a comparison from which range analysis learns something."""
        integers = [v for v in self.scope.variables if v.kind in INTS]
        if not integers or self.chance(0.4):
            return self.truth(BOOL, depth)
        if self.chance(0.25):
            shape = self.pick("({} && {})", "({} || {})", "(!{} && {})")
            return expression(BOOL, shape, self.condition(depth - 1), self.condition(depth - 1))
        variable = self.recent(integers)
        left = self.pick(
            variable.name, variable.name, f"{variable.name} + 1", f"{variable.name} - 2"
        )
        shape = f"({left} {self.pick(*COMPARISONS)} {{}})"
        return expression(BOOL, shape, self.operand(variable.kind, 0))

    def index(self, length, depth):
        """An i64 from 0 to below `length`. Having no kind, it is never reduced to another value."""
        known = [name for name, bound in self.scope.indexes if bound == length]
        if known and self.chance(0.7):
            at, step = self.recent(known), self.pick(1, 1, 2, 3, 16)
            shape = self.pick(
                *(at, at, at, f"({length} - 1 - {at})", f"({at} / {step})", f"({at} & {step})"),
                f"min({at} + {step}, {length} - 1)",
                f"max({at} - {step}, 0)",
                f"clamp({at} + ({self.pick(step, -step)}), 0, {length} - 1)",
                f"(({at} + {step}) % {length})",
                f"mod({at} - {step}, {length})",
                f"({at} + {step} < {length} ? {at} + {step} : {at})",
                f"({at} >= {step} ? {at} - {step} : {at})",
            )
            return expression(None, shape)
        shape = self.pick(
            f"clamp(i64({{}}), 0, {length} - 1)",
            f"mod(i64({{}}), {length})",
            f"(i64(u32({{}})) % {length})",
            f"abs(i64({{}}) % {length})",
            f"(i64({{}}) & ({length} - 1))",
            f"i64(min(u64({{}}), u64({length} - 1)))",
        )
        return expression(None, shape, self.any(self.scalar_kind(INTS), depth))

    def turned(self, view):
        """Often the same view with its axes in another order."""
        rank = len(view.dims)
        if rank < 2 or self.chance(0.7):
            return view
        whole = view.name + "[..]" * view.dims[0].isdigit()  # an array would be copied
        if self.chance(0.5):
            order, name = [*range(rank - 2), rank - 1, rank - 2], f"transposed({whole})"
        else:
            order = self.random.sample(range(rank), rank)
            name = f"permuted({whole}, {', '.join(map(str, order))})"
        dims = tuple(view.dims[axis] for axis in order)
        return replace(view, name=name, dims=dims, may_flatten=False)

    def cut(self, length):
        """A range that holds at least one index."""
        bounds = self.pick("..", "..", "{}..", f"{{}}..{length}", "..{} + 1", "0..{} + 1")
        ends = [self.index(length, 0) for _ in range(bounds.count("{}"))]
        if self.chance(0.7):
            return expression(None, bounds, *ends)
        if self.chance(0.7):
            return expression(None, f"{bounds} step {self.pick(1, 2, 2, 3)}", *ends)
        return expression(None, bounds + " step 1 + ({} & 3)", *ends, self.any(I64, 0))

    def part_along(self, view, kept):
        """A range in each of the axes that are kept, and an index in each other."""
        parts = [
            self.cut(n) if axis in kept else self.index(n, 0) for axis, n in enumerate(view.dims)
        ]
        return expression(None, f"{view.name}[{', '.join(['{}'] * len(parts))}]", *parts)

    def element_of(self, view, depth):
        view = self.turned(view)
        indexes = [self.index(length, depth) for length in view.dims]
        shape = self.pick(", ", ", ", "][").join(["{}"] * len(indexes))
        return expression(view.element, f"{view.name}[{shape}]", *indexes)

    def part_of(self, value, depth):
        """A lane, element or field of an expression, which stays a place if it is one."""
        kind = value.kind
        part = self.random.randrange(len(kind.parts))
        if kind.form == "struct" or self.chance(0.5):
            return expression(kind.parts[part], "{}" + kind.selector(part), value)
        index = self.index(str(len(kind.parts)), depth)
        return expression(kind.parts[part], "{}[{}]", value, index)

    def element(self, kind, depth):
        wholes = [variable for variable in self.scope.variables if variable.kind.parts]
        if wholes and self.chance(0.4):
            whole = self.recent(wholes)
            value = expression(whole.kind, whole.name)
        elif self.scope.views:
            value = self.element_of(self.random.choice(self.scope.views), depth - 1)
        else:
            return None
        while value.kind != kind and value.kind.parts:
            value = self.part_of(value, depth - 1)
        if value.kind == kind:
            return value
        if not kind.is_plain:
            return None
        return expression(kind, f"{kind}({kind.lane}({{}}))", value)

    def place(self, kind=None):
        """Something that this thread may write, or None."""
        roots = [v for v in self.scope.variables + self.scope.views if v.is_mutable]
        for _ in range(4 if roots else 0):
            root = self.random.choice(roots)
            is_view = isinstance(root, View)
            value = self.element_of(root, 1) if is_view else expression(root.kind, root.name)
            while value.kind.parts and (value.kind != kind if kind else self.chance(0.6)):
                value = self.part_of(value, 1)
            if kind in (None, value.kind):
                return value
        return None

    def row_of(self, view):
        """A view of rank 1, with at least one element, within `view`."""
        if view.may_flatten and self.chance(0.3 if len(view.dims) > 1 else 0.15):
            return expression(None, f"flat({view.name})")
        if self.chance(0.25):
            leading = [self.index(length, 0) for length in view.dims[:-1]]
            return expression(None, view.name + "[{}]" * len(leading), *leading)
        if self.chance(0.2):
            lines = self.line_of(view), self.line_of(view)
            return expression(None, "({} ? {} : {})", self.condition(0), *lines)
        return self.line_of(view)

    def line_of(self, view):
        return self.part_along(self.turned(view), [self.random.randrange(len(view.dims))])

    def argument(self, parameter, depth):
        if isinstance(parameter, Variable):
            if parameter.is_mutable:
                return self.place(parameter.kind)
            if not parameter.is_view:
                return self.any(parameter.kind, depth)
            alike = [v for v in self.scope.variables if v.kind == parameter.kind]
            return expression(None, self.random.choice(alike).name) if alike else None
        views = [
            view
            for view in self.scope.views
            if view.element == parameter.element and view.is_mutable >= parameter.is_mutable
        ]
        return self.row_of(self.random.choice(views)) if views else None

    def call_of(self, function, depth):
        arguments = [self.argument(parameter, depth) for parameter in function.parameters]
        if None in arguments:
            return None
        shape = f"{function.name}({', '.join(['{}'] * len(arguments))})"
        return expression(function.result, shape, *arguments)

    def call(self, kind, depth):
        if not self.scope.functions:
            return None
        value = self.call_of(self.random.choice(self.scope.functions), depth - 1)
        if not value or value.kind == kind:
            return value
        if kind.is_plain and value.kind.form == "scalar":
            return expression(kind, f"{kind}({kind.lane}({{}}))", value)
        return None

    def offset_index(self):
        """An i64 that may be in or out of range."""
        if self.scope.indexes and self.chance(0.6):
            at = self.recent(self.scope.indexes)[0]
            return expression(
                I64, f"({at} * {self.pick(1, 1, 2, -1)} + ({self.random.randint(-3, 3)}))"
            )
        return self.any(I64, 1)
