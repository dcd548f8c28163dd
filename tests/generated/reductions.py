"""Map kernels that accumulate into views, at sizes from none to about 100,000 indexes.

Where the language fixes the order of the terms, floats are inexact, so that another order shows.
Where it does not, they are small whole numbers, which give one result in any order.
"""

import math
from dataclasses import dataclass

import kinds
import maps
from kinds import F32, I32, I64, U32, U64, Kind
from maps import LONG, SHORT, VERY_LONG, Axis, Dim, plus

MOST_INDEXES = 110_000
MOST_READS = 500_000
HUGE = (32_768, 65_537, 100_003)
NEEDS_OLD_VALUE = ("*", "&", "min", "max")


@dataclass
class Slot:
    """One dimension of a view that is accumulated into, and its subscript at each access."""

    dim: Dim
    subscripts: list


class Builder(maps.Builder):
    family = "reductions"
    spellings = ("direct", "direct", "helpers", "columns", "outlined", "mixed")

    def choose_axes(self):
        axes = []
        for position in range(self.random.choice((1, 1, 2, 2, 2, 2, 3, 3, 4))):
            before, after = (1, self.random.randint(0, 2)) if self.chance(0.12) else (0, 0)
            shift = self.random.choice((-3, 5, 2**31 - 4)) if self.chance(0.05) else 0
            axes.append(Axis(Dim(f"n{position}"), before, after, shift))
        if len(axes) > 1 and self.chance(0.12):
            axes[self.random.randrange(len(axes))] = Axis(
                Dim(extra=self.random.randint(1, 4)), 0, 0, 0
            )
        return axes

    def choose_sizes(self, launch):
        """The first launch is as large as may be, the second middling, and the third empty."""
        random, sized = self.random, [axis.dim.size for axis in self.axes if axis.dim.size]
        most = MOST_INDEXES if launch == 0 else MOST_INDEXES // (6 if launch == 1 else 30)
        found = []
        while len(found) < (24, 8, 1)[min(launch, 2)]:
            sizes = {size: random.choice((*SHORT[:5], *SHORT, *SHORT, *LONG)) for size in sized}
            sizes[random.choice(sized)] = random.choice(SHORT + LONG + VERY_LONG + HUGE * 2)
            sizes["depth"] = random.choice((0, *SHORT[:9], *SHORT, 129, 300))
            sizes["rows"] = random.choice((*SHORT, 256, 5000))
            count = math.prod(axis.dim.at(sizes) for axis in self.axes)
            reads = count * (self.reads + self.reads_in_depth * sizes["depth"])
            largest = max(math.prod(dim.at(sizes) for dim in view.dims) for view in self.views)
            if (
                count <= most
                and reads <= MOST_READS * most / MOST_INDEXES
                and largest <= 3 * MOST_INDEXES
            ):
                found.append((count, sizes))
        sizes = max(found, key=lambda pair: pair[0])[1]
        return sizes | {random.choice(sized): 0} if launch == 2 else sizes

    def record_of(self, lane):
        """A struct with no padding, whose last field is wider than the others if it can be."""
        wider = [k for k in kinds.NUMBERS if (k.bits, k.is_float) == (2 * lane.bits, lane.is_float)]
        parts = (lane, lane, *wider[:1])
        fields = ", ".join(f"m{i}: {part}" for i, part in enumerate(parts))
        self.speller.structs.add(f"struct Of_{lane} {{ {fields} }}")
        return Kind(f"Of_{lane}", "struct", parts, sum(part.bits for part in parts))

    def inexact_term(self, operator, loop):
        kind, value = self.kind, self.random.choice((self.elementwise, self.rearranged))()
        if loop:
            value = f"{value} * {self.read_new([loop])}"
        elif self.chance(0.3):
            value = f"{value} * {self.random.choice((self.rearranged, self.position))()}"
        if operator == "*":
            return f"{kind}(1) + {value} / 128" if kind.is_float else f"({value}) | 1"
        if operator in "&|":  # few terms count, or every bit would be decided at once
            return f"{'~' * (operator == '&')}select(({value}) % 127 == 3, {value}, {kind}(0))"
        return value

    def exact_term(self, operator):
        kind, small = self.kind, self.index_view(self.own(), "4")[1]
        self.reads += 1
        if operator == "*":
            return f"{kind}({kind.lane}({small} % 2 * 2 - 1))"
        if kind.lane.bits == 16 and operator in "+-":  # a bf16 counts only to 256
            corner = " && ".join(f"{axis.index} < 2" for axis in self.axes)
            small = f"{corner} ? {small} % 2 : 0"
        return f"{kind}({kind.lane}({small}))"

    def emit(self, view, subscripts, selector, operator, value):
        def statement(places, term):
            place = view.name + f"[{', '.join(places)}]" * bool(places) + selector
            if operator == "atomic":
                return f"atomic_add({place}, {term});"
            if operator in ("min", "max"):
                return f"{place} = {operator}({place}, {term});"
            return f"{place} {operator}= {term};"

        if self.chance(0.75):
            self.speller.line(statement(subscripts, value))
            return
        places = [f"j{axis}" for axis in range(len(subscripts))]
        declared = view.declare([f"d{axis}" for axis in range(len(places))])
        parameters = [declared, *(f"{place}: i64" for place in places), f"term: {self.kind}"]
        helper = self.speller.function(
            "accumulate", parameters, f" {{\n{statement(places, 'term')}\n}}"
        )
        self.speller.line(f"{helper}({', '.join([view.name, *subscripts, value])});")

    def block_slot(self, dim, index, accesses, loop):
        """Multiples of an axis, and perhaps a loop's index that stays below the next of them."""
        width = loop[0].extra if loop and not loop[0].size and self.chance(0.8) else 0
        scale = max(width + self.random.choice((0, 0, 1)), 2)
        form = self.random.choice(("({0}) * {1} + {2}", "{2} + {1} * ({0})"))
        first = form.format(index, scale, loop[1] if width else 0)
        choices = [first, first, plus(first, 1), plus(first, scale), index]
        return Slot(dim.times(scale, scale), self.random.choices(choices, k=accesses))

    def kept_slots(self, accesses, loop):
        """Some of the axes, in any order and with offsets or blocks, and perhaps a constant."""
        random, share = self.random, self.random.choice((0.3, 0.6))
        slots = []
        for dim, index in [pair for pair in self.own() if self.chance(share)]:
            if self.chance(0.6 if loop else 0.15):
                slots.append(self.block_slot(dim, index, accesses, loop))
                continue
            choices = [index]
            if self.chance(0.5 if accesses > 1 else 0.1):
                dim, choices = dim.times(1, 2), [index, plus(index, 1), plus(index, 2), "1"]
            slots.append(Slot(dim, random.choices(choices, k=accesses)))
        if self.chance(0.2):
            slots.append(Slot(Dim(extra=3), random.choices("012", k=accesses)))
        if self.chance(0.2):
            random.shuffle(slots)
        return slots

    def open_loop(self, may_vary):
        """Gives the dimension and the index of a new loop, and whether its bounds are uniform."""
        index, count = f"p{next(self.speller.numbers)}", self.random.randint(1, 4)
        dim, bounds = Dim(extra=count), str(count)
        if may_vary and self.chance(0.6):
            ragged = f"min({self.axes[0].index} + 1, depth)"
            dim, bounds = Dim("depth"), self.random.choice(("depth", "depth", "1..depth", ragged))
            self.reads_in_depth += 5
            self.add_view([dim])  # which makes `depth` a size
        self.speller.line(f"for {index} in {bounds} {{")
        self.reads += 3 * count
        return (dim, index), not bounds.startswith("min")

    def choose_element(self, is_atomic):
        random = self.random
        if is_atomic:
            return random.choice((I32, U32, I64, U64, F32, F32))
        lane = random.choice((*kinds.NUMBERS, *kinds.FLOATS, F32, F32, F32, F32))
        if self.chance(0.12):
            return self.record_of(lane)
        return kinds.vector(lane, random.choice((1, 1, 1, 1, 1, 1, 2, 3, 4)))

    def choose_part(self, element):
        if element.form == "struct" or (element.parts and self.chance(0.25)):
            part = self.random.randrange(len(element.parts))
            return element.selector(part), element.parts[part]
        return "", element

    def choose_operator(self, element, lane):
        others = ["min", "max", *(("&", "|", "^") if lane.is_int else ())]
        # A product may be NaN, and the judge does not look for those within structs.
        others += ["*"] * (lane.is_int or element.is_plain)
        return "+" if self.chance(0.6) else self.random.choice(others)

    def data_slot(self, accesses):
        source, row = self.index_view(
            self.own(self.axes[self.random.randrange(len(self.axes)) :]), "rows"
        )
        if accesses == 1:  # or else which access faults first would depend on the order
            self.bad_index = self.bad_index or source
        return Slot(Dim("rows"), [self.speller.let("row", row)] * accesses)

    def accumulate(self):
        random, accesses = self.random, self.random.choice((1, 1, 1, 2, 2, 3))
        is_atomic, is_scattered = self.chance(0.1), self.chance(0.2)
        element = self.choose_element(is_atomic)
        lane = element.parts[0] if element.parts else element
        operator = "atomic" if is_atomic else self.choose_operator(element, lane)
        is_ordered = not (is_atomic or is_scattered)
        loop, is_uniform = self.open_loop(is_ordered) if self.chance(0.35) else (None, False)
        slots = self.kept_slots(accesses, loop)
        if is_scattered:
            slots.insert(random.randint(0, len(slots)), self.data_slot(accesses))
        if loop and self.chance(0.4) and (is_uniform or lane.is_int):
            slots.insert(random.randint(0, len(slots)), Slot(loop[0], [loop[1]] * accesses))
        mode = "inout" if operator in NEEDS_OLD_VALUE or self.chance(0.4) else "out"
        view = self.add_view([slot.dim for slot in slots], element, mode, "natural")
        if lane.is_float and not is_ordered:
            self.limits[view.name] = 4
        for access in range(accesses):
            selector, self.kind = self.choose_part(element)
            self.stored = self.kind
            with self.sometimes_conditional(0.25):
                is_exact = view.name in self.limits
                value = self.exact_term(operator) if is_exact else self.inexact_term(operator, loop)
                sign = random.choice("++-") if operator == "+" else operator
                self.emit(view, [slot.subscripts[access] for slot in slots], selector, sign, value)
        if loop:
            self.speller.line("}")

    def ordinary_store(self):
        self.speller.line(f"{{\nlet result = {self.elementwise()};")
        self.store()
        self.speller.line("}")

    def write_body(self, indexes):
        # A subscript that came through a variable or a struct need not count as an axis.
        self.name_axes(indexes)
        parts = [self.accumulate] * self.random.choice((1, 1, 1, 2, 2, 3))
        parts += [self.ordinary_store] * self.chance(0.4)
        self.random.shuffle(parts)
        for part in parts:
            if self.chance(0.1):
                self.speller.line(f"if !({self.condition()}) {{ return; }}")
            part()


def generate(seed, number):
    return Builder(seed, number, None).build()
