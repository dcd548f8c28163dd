"""Random statements that end, do not race, and fold what they compute into the variable `hash`."""

from contextlib import contextmanager
from dataclasses import dataclass, replace

import kinds
from expressions import Expressions, Variable, View
from kinds import BOOL, I32, I64, INTS
from tree import expression, lines, text


@dataclass(frozen=True)
class Position:
    """What is allowed where a statement stands."""

    nesting: int = 0
    loops: int = 0
    may_leave_loop: bool = False
    leave: object = None  # makes a `return`, where one is allowed
    is_uniform: bool = False  # the whole group is here, and must stay together


@dataclass
class Tally:
    """An array that threads change only by one commutative atomic, whose result is dropped."""

    view: View
    operation: str


@dataclass
class Group:
    size: int
    tile: View  # shared, and written only between two barriers
    tally: Tally  # shared, and read only between two barriers


def observe(name, kind):
    terms = []
    for scalar, lane in kinds.scalars_of(name, kind):
        bits = f"bitcast[u{lane.bits}](scrub({scalar}))" if lane.is_float else scalar
        terms.append(text(f"hash = hash * 1000003 + u64({bits});"))
    return terms


class Statements(Expressions):
    def __init__(self, random, palette, scope, names):
        super().__init__(random, palette, scope)
        self.names = names
        self.tallies = []
        self.group = None
        self.may_print = False
        self.owes_fault = False  # a body has at most one place that can fault

    def fresh(self, prefix="v"):
        return f"{prefix}{next(self.names)}"

    @contextmanager
    def within(self, scope):
        outer, self.scope = self.scope, scope
        yield
        self.scope = outer

    def block(self, position, count, variables=(), indexes=(), ending=None):
        with self.within(self.scope.inner()):
            first = len(self.scope.variables)
            self.scope.variables += variables
            self.scope.indexes += indexes
            body = [self.statement(position) for _ in range(count)]
            for variable in self.scope.variables[first:]:
                if self.chance(0.8):
                    body += observe(variable.name, variable.kind)[:6]
            return lines(body + (ending() if ending else []))

    def nested(self, position, variables=(), indexes=(), **changes):
        position = replace(position, nesting=position.nesting + 1, **changes)
        return self.block(position, self.random.randint(1, 3), variables, indexes)

    def statement(self, position):
        table = {self.declaration: 6, self.assignment: 5, self.called: 1, self.sliced: 1}
        table.update({self.printed: 0.3 * self.may_print, self.moved: 0.8 * (position.nesting < 3)})
        if position.nesting < 3:
            table.update({self.branch: 2, self.guarded: 1})
        if position.nesting < 3 and position.loops < 2:
            table.update({self.counted_loop: 1.6, self.while_loop: 0.6})
        if position.may_leave_loop or position.leave:
            table[self.jump] = 1.5 if position.may_leave_loop else 0.5
        if self.tallies:
            table[self.atomic] = 0.7
        if self.owes_fault:
            table[self.hazard] = 3
        if position.is_uniform:
            table[self.meeting] = 5
            if position.nesting < 2:
                table[self.uniform_region] = 2.5
        return self.weighted(table)(position) or self.declaration(position)

    def bind(self, value, is_mutable=False, is_uniform=False):
        name, kind = self.fresh(), value.kind
        self.scope.variables.append(Variable(name, kind, is_mutable, is_uniform))
        element, dims = kind, ()
        while element.form == "array":
            element, dims = element.parts[0], (*dims, str(len(element.parts)))
        if dims:
            self.scope.views.append(View(name, element, dims, is_mutable))
        return text(f"{'var' if is_mutable else 'let'} {name}: {kind} = {{}};", value)

    def declaration(self, _):
        kind = self.random.choice(self.palette)
        value = self.literal(kind) if self.chance(0.1) else self.any(kind, self.pick(1, 2, 2, 3))
        return self.bind(value, self.chance(0.5))

    def assignment(self, _):
        target = self.place()
        if not target:
            return None
        kind = target.kind
        if kind.form == "vector" and self.chance(0.3):
            lanes = self.random.sample("xyzw"[: kind.lanes], self.random.randint(2, kind.lanes))
            kind = kinds.vector(kind.lane, len(lanes))
            target = expression(kind, "{}." + "".join(lanes), target)
        if not kind.is_plain or self.chance(0.4):
            return text("{} = {};", target, self.any(kind, 2))
        choices = ("+", "-", "*", "/") if kind.is_float else ("&", "|", "^")
        if kind.is_int:
            choices += ("+", "+", "+", "-", "-", "*", "/", "%", "<<", ">>")
        operator = self.pick(*choices)
        make = self.shift_count if operator in ("<<", ">>") else self.operand
        if kind.is_int and operator in "/%":
            make = self.divisor
        return text(f"{{}} {operator}= {{}};", target, make(kind, 2))

    def called(self, _):
        functions = self.scope.functions
        value = self.call_of(self.random.choice(functions), 1) if functions else None
        return self.bind(value) if value else None

    def sliced(self, _):
        if not self.scope.views:
            return None
        view, name = self.random.choice(self.scope.views), self.fresh("s")
        axes = range(len(view.dims))
        kept = self.random.sample(axes, self.random.choice(axes) + 1)
        part = self.part_along(self.turned(view), kept) if len(kept) > 1 else self.row_of(view)
        dims = tuple(f"len({name}{'[0]' * axis})" for axis in range(len(kept)))
        self.scope.views.append(View(name, view.element, dims, view.is_mutable, may_flatten=False))
        # Without a range, this would copy an array that is a variable.
        return text(f"let {name} = {{}}{'[..]' * view.dims[0].isdigit()};", part)

    def apart(self, position):
        """The position under a condition that may vary."""
        return replace(position, is_uniform=False)

    def branch(self, position):
        position, arms = self.apart(position), self.pick(1, 1, 1, 2)
        parts = [p for _ in range(arms) for p in (self.condition(2), self.nested(position))]
        shape = " else ".join(["if {} «{}»"] * arms)
        if self.chance(0.4):
            return text(shape + " else «{}»", *parts, self.nested(position))
        return text(shape, *parts)

    def guarded(self, position):
        """Reads a view at an index that only a condition keeps in range."""
        if not self.scope.views:
            return None
        view, at = self.random.choice(self.scope.views), self.fresh("j")
        length, value = view.dims[-1], self.offset_index()
        guard = self.pick(
            f"{at} >= 0 && {at} < {length}",
            f"!({at} < 0 || {at} > {length} - 1)",
            f"u64({at}) < u64({length})",
            f"{length} > {at} && -1 < {at}",
        )
        read = Variable(self.fresh(), view.element)
        element = f"{view.name}[{'0, ' * (len(view.dims) - 1)}{at}]"
        body = self.nested(self.apart(position), [Variable(at, I64), read], [(at, length)])
        shape = f"let {at} = {{}};\nif {guard} «let {read.name} = {element};\n{{}}»"
        return text(shape, value, body)

    def block_access(self, view, row, at, count):
        """A `load` or a `store`, as a statement."""
        kind = kinds.array(view.element, count)
        # A run that is longer than a constant length is refused, even under a condition.
        row = f"{row}[i64(hash & 0)..len({row})]"
        if view.is_mutable and self.chance(0.6):
            return text(f"store({row}, {at}, {{}});", self.composed(kind, 1))
        name = self.fresh()
        load = text(f"let {name} = load[{count}]({row}, {at});")
        return lines([load, *observe(name, kind)[:8]])

    def moved(self, _):
        """Moves a run of elements, at any alignment, where a condition says that it fits."""
        views = [view for view in self.scope.views if view.element.form != "array"]
        if not views:
            return None
        view = self.random.choices(views, [1 + 4 * view.is_mutable for view in views])[0]
        row, at = self.fresh("s"), self.fresh("j")
        count = self.pick(1, 2, 3, 4, 4, 8)
        whole, first = self.row_of(view), self.index(view.dims[-1], 1)
        start = self.pick("{}", "{} / 4 * 4", f"{{}} / {count} * {count}", "{} - 1")
        guard = f"{at} >= 0 && {at} + {count} <= len({row})"
        # Without a range, this would copy an array that is a variable.
        shape = f"let {row} = {{}}[..];\nlet {at} = {start};\nif {guard} «{{}}»"
        return text(shape, whole, first, self.block_access(view, row, at, count))

    def printed(self, _):
        values = [self.any(self.random.choice(self.palette), 1) for _ in range(self.pick(0, 1, 2))]
        holes, arguments = " {{}}" * len(values), ", {}" * len(values)
        return text(f'print("{self.fresh("line")}{holes}"{arguments});', *values)

    def loop_body(self, position, variables, indexes=()):
        changes = {"loops": position.loops + 1, "may_leave_loop": True}
        return self.nested(self.apart(position), variables, indexes, **changes)

    def counted_range(self, kind):
        """A range of at most about eight trips, and the statement that must come before it."""
        step, roll = self.pick(1, 1, 2, 3), self.random.random()
        if roll < 0.2:
            near = self.random.randint(1, 7)
            return "", self.pick(
                f"{kind}({kind.high - near})..{kind.high} step {step}",
                f"{kind}({kind.low + near})..{kind.low} step -{step}",
                f"{kind}({near})",
            )
        start, step_size = self.fresh("b"), (1 << (kind.bits - 2)) + self.random.randint(-1, 9)
        return f"let {start} = {{}};\n", self.pick(
            f"{start}..{start} + ({{}} & 7) step {step}",
            f"{start}..{start} - ({{}} & 7) step -{step}",
            f"{start}..{start} + 7 step ({{}} & 3) + 1",
            f"({start} & 7)..({{}} & 7) step (({{}} & 7) - 4) | 1",
            f"{start}..{{}} step {step_size}",
            f"{start}..{{}} step -{step_size}",
            f"{start}..{kind.high} step max({{}}, {step_size})",
            f"({start} & 3)..min({{}}, 6)",
        )

    def counted_loop(self, position):
        name, unroll = self.fresh("k"), self.pick("", "", "", "", "@unroll(2) ")
        if self.scope.indexes and self.chance(0.3):
            at, length = self.recent(self.scope.indexes)
            bounds = self.pick(
                f"max({at} - 2, 0)..min({at} + 3, {length})",
                f"{at}..max({at} - 4, -1) step -1",
                f"{at}..{length} step {length} / 4 + 1",
            )
            body = self.loop_body(position, [Variable(name, I64)], [(name, length)])
            return text(f"{unroll}for {name} in {bounds} «{{}}»", body)
        kind = self.scalar_kind(INTS)
        before, bounds = self.counted_range(kind)
        values = [self.any(kind, 1) for _ in range((before + bounds).count("{}"))]
        body = self.loop_body(position, [Variable(name, kind)])
        return text(f"{before}{unroll}for {name} in {bounds} «{{}}»", *values, body)

    def while_loop(self, position):
        kind, name = self.scalar_kind(INTS), self.fresh("w")
        start, test, advance = self.pick(
            ("{} & 7", f"{name} < 9", "+= 2"),
            ("{} & 7", f"{name} != 0", "-= 1"),
            ("{}", f"{name} > 0", f">>= {kind.bits // 4}"),
            ("{} | 1", f"{name} != 0", f"<<= {kind.bits // 4}"),
            (f"{kind.high} - ({{}} & 3)", f"{name} > 100", "+= 1"),
        )
        first = self.any(kind, 1)
        also = self.condition(1) if self.chance(0.4) else expression(BOOL, "true")
        body = self.loop_body(position, [Variable(name, kind)])
        shape = f"var {name}: {kind} = {start};\nwhile {test} && {{}} «{name} {advance};\n{{}}»"
        return text(shape, first, also, body)

    def jump(self, position):
        if position.may_leave_loop and (not position.leave or self.chance(0.8)):
            return text(f"if {{}} «{self.pick('break', 'continue')};»", self.condition(1))
        return text("if {} «{}»", self.condition(1), lines(position.leave()))

    def atomic(self, _):
        tally = self.random.choice(self.tallies)
        kind = tally.view.element
        # Small whole numbers add exactly, and so in any order.
        value = f"{kind}({{}} & 3)" if kind.is_float else "{}"
        operands = self.element_of(tally.view, 1), self.any(I32 if kind.is_float else kind, 2)
        return text(f"atomic_{tally.operation}({{}}, {value});", *operands)

    def hazard(self, _):
        """The one place that may fault. Most miss being provably safe by just a little."""
        self.owes_fault = False
        kind, roll = self.scalar_kind(INTS), self.random.random()
        if roll < 0.15:
            shape = self.pick("({} / {})", "({} % ({} & 7))", "mod({}, max({}, 0))")
            return self.bind(expression(kind, shape, self.any(kind, 1), self.any(kind, 1)))
        if roll < 0.25:
            return text("assert({} || {});", self.condition(1), self.condition(1))
        if roll < 0.3:
            shape = f"for {self.fresh('k')} in {kind}(0)..5 step {{}} % 4 «hash += 1;»"
            return text(shape, self.any(kind, 1))
        view = self.random.choice(self.scope.views)
        row, length = view.name + "[0]" * (len(view.dims) - 1), view.dims[-1]
        if len(view.dims) > 1 and self.chance(0.4):
            row, length = f"{view.name}[..{', 0' * (len(view.dims) - 1)}]", view.dims[0]
        if roll < 0.33:
            return text(f"hash += u64(len({row}[.. step i64({{}}) % 4]));", self.any(I64, 1))
        if roll < 0.38 and view.element.is_int and view.element.form == "scalar":
            at = self.fresh("j")
            search = f"while {row}[{at}] != 77 «{at} += 1;»"
            return text(f"var {at} = {{}};\n{search}\nhash += u64({at});", self.index(length, 0))
        if roll < 0.45:
            shape = f"hash += u64(len({row}[{{}}..{{}} + {self.pick(1, 2)}]));"
            return text(shape, self.index(length, 0), self.index(length, 0))
        if roll < 0.55 and view.element.form != "array":
            at = self.fresh("j")
            access = self.block_access(view, row, at, self.pick(1, 2, 4))
            return text(f"let {at} = {{}};\n{{}}", self.index(length, 0), access)
        nearly = self.pick(
            *("{} + 1", "{} - 1", "{} * 2", "i32({}) - 1", "u8({}) - 1", "{} + 4294967296"),
            *(f"min({{}} + 1, {length})", f"({{}} - 1) % {length}", f"{length} - {{}}"),
            *(f"({{}} + 1) % ({length} + 1)", f"clamp({{}} - 1, -1, {length} - 1)", "{} | 1"),
        )
        element = expression(view.element, f"{row}[{nearly}]", self.index(length, 1))
        if view.is_mutable and self.chance(0.5):
            return text("{} = {};", element, self.any(view.element, 1))
        return self.bind(element)

    def meeting(self, _):
        group, roll = self.group, self.random.random()
        if roll < 0.5:
            name = self.fresh()
            slot = f"(thread_index() + {self.random.randrange(group.size)}) % GROUP_SIZE"
            shape = (
                f"let {name} = {{}};\nbarrier();\n{group.tile.name}[{slot}] = {name};\nbarrier();"
            )
            return text(shape, self.any(group.tile.element, 2))
        if roll < 0.62:
            read = self.bind(self.element_of(group.tally.view, 0))
            return text("barrier();\n{}\nbarrier();", read)
        if roll < 0.75:
            vote = self.pick("group_any({})", "group_all({})")
            return self.bind(expression(BOOL, vote, self.condition(1)), is_uniform=True)
        kind = self.random.choice(self.palette)
        if roll < 0.85 and group.size % 64 == 0:
            # There and back gives one answer at every width of warp.
            mask = self.pick(1, 3, 16, 33)
            shape = f"shuffle_xor(shuffle_xor({{}}, {mask}), {mask})"
            return self.bind(expression(kind, shape, self.any(kind, 1)))
        shape = f"group_broadcast({{}}, {self.random.randrange(group.size)})"
        return self.bind(expression(kind, shape, self.any(kind, 1)), is_uniform=True)

    def uniform_region(self, position):
        is_loop, name = self.chance(0.5) and position.loops < 2, self.fresh("k")
        with self.within(self.scope.uniform_part()):
            test = self.any(I32, 1) if is_loop else self.condition(1)
            last = self.condition(0)
        if not is_loop:
            return text("if {} «{}»", test, self.nested(position))
        body = self.nested(
            position, [Variable(name, I32, is_uniform=True)], loops=position.loops + 1
        )
        if self.chance(0.3):
            body.children.append(text("if {} «break;»", last))
        return text(f"for {name} in ({{}} & 1) + {self.pick(0, 1, 2)} «{{}}»", test, body)
