"""The ways to spell one map kernel. They differ in how an element is named, never in arithmetic."""

import itertools
import math
from dataclasses import dataclass

from kinds import Kind

STYLES = ("direct", "lets", "helpers", "rows", "slices", "structs")
# `outlined` moves the whole body to a function, and `mixed` chooses a style at each access.
SPELLINGS = (*STYLES, "columns", "outlined", "mixed")

# What becomes of a subscript `j` that may lie outside its dimension `n`: it is moved inside...
MOVES = {
    "clamp": "clamp({j}, 0, {n} - 1)",
    "max": "max({j}, 0)",
    "min": "min({j}, {n} - 1)",
    "mod": "mod({j}, {n})",
    "remainder": "({j} + {n}) % {n}",
    "wrap low": "({j} < 0 ? {n} - 1 : {j})",
    "wrap high": "({j} == {n} ? 0 : {j})",
}
# ...or the element reads as zero.
GUARDS = {"guard": "{j} >= 0 && {j} < {n}", "guard low": "{j} >= 0", "guard high": "{j} < {n}"}


@dataclass(frozen=True)
class Subscript:
    text: str
    edge: str = ""  # a key of MOVES or GUARDS
    window: tuple = ()  # a start, a length and a position that give the same element of a slice


@dataclass
class View:
    name: str
    mode: str
    kind: Kind
    dims: tuple
    layout: str = "natural"  # or "flattened" by `flat`, or "linear": declared with rank 1
    placement: object = None  # of its argument, if that is not contiguous

    def declare(self, dims=None):
        separator = " * " if self.layout == "linear" else ", "
        dots = "..." * bool(not dims and self.placement and self.placement.factor)
        shape = f"[{dots}{separator.join(dims or self.lengths)}]" * bool(self.dims)
        return f"{self.mode} {self.name}: {self.kind}{shape}"

    @property
    def lengths(self):
        return [*map(str, self.dims)]

    @property
    def declared(self):
        return [f"({' * '.join(self.lengths)})"] if self.layout == "linear" else self.lengths

    def shape_at(self, sizes):
        shape = [dim.at(sizes) for dim in self.dims]
        return [math.prod(shape)] if self.layout == "linear" else shape


def operand(text):
    return f"({text})" if " " in text else text


def offset_of(places, lengths):
    offset = places[0]
    for place, length in zip(places[1:], lengths[1:]):
        offset = f"{operand(offset)} * {length} + {operand(place)}"
    return offset


def resolve(subscripts, lengths):
    """Gives the text of each subscript, and the conditions on which they are all in range."""
    pairs = [*zip(subscripts, lengths)]
    places = [MOVES.get(s.edge, "{j}").format(j=s.text, n=n) for s, n in pairs]
    return places, [GUARDS[s.edge].format(j=s.text, n=n) for s, n in pairs if s.edge in GUARDS]


def element(view, places, lengths):
    if view.layout == "natural":
        return f"{view.name}[{', '.join(places)}]"
    return f"{whole(view)}[{offset_of(places, lengths)}]"


def whole(view):
    return f"flat({view.name})" if view.layout == "flattened" else view.name


class Speller:
    """Collects the lines of a body, and the declarations that they need."""

    def __init__(self, spelling, random):
        self.spelling, self.random = spelling, random
        self.lines, self.structs, self.functions = [], set(), {}
        self.numbers = itertools.count()

    def style(self):
        return self.random.choice(STYLES) if self.spelling == "mixed" else self.spelling

    def either(self):
        return self.random.random() < 0.5

    def line(self, text):
        self.lines.append(text)

    def let(self, stem, value):
        name = f"{stem}{next(self.numbers)}"
        self.line(f"let {name} = {value};")
        return name

    def function(self, stem, parameters, rest):
        definition = f"({', '.join(parameters)}){rest}"
        return self.functions.setdefault(definition, f"{stem}{len(self.functions)}")

    def declarations(self):
        return [*sorted(self.structs), *(f"fn {f}{rest}" for rest, f in self.functions.items())]

    def point(self, places):
        fields = [f"c{axis}" for axis in range(len(places))]
        self.structs.add(f"struct Point{len(places)} {{ {': i64, '.join(fields)}: i64 }}")
        name = self.let("at", f"Point{len(places)}({', '.join(places)})")
        return [f"{name}.{field}" for field in fields]

    def indexes(self, names):
        """The names by which the body knows the kernel's indexes."""
        style = self.style()
        if style == "lets":
            return [self.let("j", name) for name in names]
        return self.point(names) if style == "structs" else names

    def through_part(self, view, places, window, style, may_declare):
        """An element by way of its row, or of a slice."""
        *outer, last = places
        first, length, at = "0", view.lengths[-1], last
        if style == "slices" and window:
            first, length, at = window
        elif style == "slices" and self.either():
            first, length, at = last, "1", "0"
        if view.layout != "natural":
            first = offset_of([*outer, first], view.lengths)
            part = f"{whole(view)}[{first}..{first} + {length}]"
        elif style == "slices":
            part = f"{view.name}[{', '.join([*outer, f'{first}..{first} + {length}'])}]"
        else:
            part = view.name + "".join(f"[{place}]" for place in outer)
        return f"{self.let('part', part) if may_declare and self.either() else part}[{at}]"

    def through_strides(self, view, places):
        """An element by way of its column, of a step, or of another order of the axes."""
        axis, roll = self.random.randrange(len(places)), self.random.random()
        if roll < 0.4:
            order = self.random.sample(range(len(places)), len(places))
            turned = f"permuted({view.name}, {', '.join(map(str, order))})"
            if order == [1, 0]:
                turned = f"transposed({view.name})"
            return f"{turned}[{', '.join(places[axis] for axis in order)}]"
        cut, at = "..", places[axis]
        if roll < 0.5:
            cut, at = f"{at}.. step 2", "0"
        return f"{view.name}[{', '.join([*places[:axis], cut, *places[axis + 1 :]])}][{at}]"

    def place(self, view, subscripts, style):
        places, guards = resolve(subscripts, view.lengths)
        if style == "lets":
            places = [self.let("j", place) for place in places]
        elif style == "structs":
            places = self.point(places)
        if style in ("rows", "slices"):
            # A row that a guard protects cannot be named ahead of it.
            found = self.through_part(view, places, subscripts[-1].window, style, not guards)
        elif style == "columns" and view.layout == "natural":
            found = self.through_strides(view, places)
        else:
            found = element(view, places, view.lengths)
        return f"({' && '.join(guards)} ? {found} : {view.kind}(0))" if guards else found

    def accessor(self, view, subscripts):
        """The parameters, arguments, `requires` clause, guards and element of a helper."""
        lengths = [f"d{axis}" for axis in range(len(subscripts))]
        inner = [Subscript(f"j{axis}", s.edge) for axis, s in enumerate(subscripts)]
        parameters, arguments = [view.declare(lengths)], [view.name]
        if view.layout == "linear":
            parameters += [f"{length}: i64" for length in lengths]
            arguments += view.lengths
        parameters += [f"{s.text}: i64" for s in inner]
        arguments += [s.text for s in subscripts]
        needs = [
            f"{n} > 0" if s.edge else f"{s.text} >= 0 && {s.text} < {n}"
            for s, n in zip(inner, lengths)
        ]
        clause = f" requires {' && '.join(needs)}" if self.either() else ""
        places, guards = resolve(inner, lengths)
        return parameters, ", ".join(arguments), clause, guards, element(view, places, lengths)

    def read_by_helper(self, view, subscripts):
        parameters, arguments, clause, guards, found = self.accessor(view, subscripts)
        if self.random.random() < 0.7:
            exits = "".join(f"if !({guard}) {{ return {view.kind}(0); }}\n" for guard in guards)
            rest = f" -> {view.kind}{clause} {{\n{exits}return {found};\n}}"
            return f"{self.function('get', parameters, rest)}({arguments})"
        exits = "".join(f"if !({guard}) {{ return; }}\n" for guard in guards)
        rest = f"{clause} {{\n{exits}result = {found};\n}}"
        helper = self.function("fetch", [*parameters, f"inout result: {view.kind}"], rest)
        name = f"got{next(self.numbers)}"
        self.line(f"var {name}: {view.kind};\n{helper}({arguments}, {name});")
        return name

    def read(self, view, subscripts):
        style = self.style()
        if style == "helpers":
            return self.read_by_helper(view, subscripts)
        found = self.place(view, subscripts, style)
        return self.let("value", found) if style == "lets" and self.either() else found

    def write(self, view, subscripts, operator, value):
        style = self.style()
        if style != "helpers":
            self.line(f"{self.place(view, subscripts, style)} {operator} {value};")
            return
        parameters, arguments, clause, _, found = self.accessor(view, subscripts)
        rest = f"{clause} {{\n{found} {operator} value;\n}}"
        helper = self.function("put", [*parameters, f"value: {view.kind}"], rest)
        self.line(f"{helper}({arguments}, {value});")

    def accumulate(self, total, kind, factors):
        """A product stays beside its sum, so that the two fuse in every spelling."""
        if self.style() != "helpers":
            self.line(f"{total} += {' * '.join(factors)};")
            return
        names = [f"f{position}" for position in range(len(factors))]
        parameters = [f"inout total: {kind}", *(f"{name}: {kind}" for name in names)]
        helper = self.function("add", parameters, f" {{\ntotal += {' * '.join(names)};\n}}")
        self.line(f"{helper}({total}, {', '.join(factors)});")

    def body(self, parameters, indexes):
        """`parameters` maps the kernel's to their declarations."""
        text = "\n".join(self.lines)
        if self.spelling != "outlined" and not (self.spelling == "mixed" and self.either()):
            return text
        declared = [*parameters.values(), *(f"{index}: i64" for index in indexes)]
        helper = self.function("body", declared, f" {{\n{text}\n}}")
        return f"{helper}({', '.join([*parameters, *indexes])});"
