"""A generated program as a tree of text, and the search for a smaller one that still differs."""

import time
from dataclasses import dataclass, field

from kinds import Kind, compose


@dataclass(eq=False)
class Node:
    """`template` has a `{}` for each child. What keeps a program free of races, hangs and NaN
    payloads is in templates, so it survives the removal or replacement of any node."""

    template: str
    children: list = field(default_factory=list)
    kind: Kind = None  # of an expression
    is_list: bool = False  # its children are lines, each of which may be removed

    def __str__(self):
        if self.is_list:
            return "\n".join(map(str, self.children))
        return self.template.format(*self.children)

    def descendants(self):
        for child in self.children:
            yield child
            yield from child.descendants()


def expression(kind, template, *children):
    return Node(template, list(children), kind)


def text(template, *children):
    """A statement or declaration. `«` and `»` stand for braces."""
    return Node(template.replace("«", "{{\n").replace("»", "\n}}"), list(children))


def lines(children):
    return Node("", list(children), is_list=True)


def render(root):
    depth, result = 0, []
    for line in filter(None, map(str.strip, str(root).split("\n"))):
        depth -= line.startswith("}")
        result.append("    " * depth + line)
        depth += line.endswith("{")
    return "\n".join(result) + "\n"


def one(kind):
    return f"{kind}(1)" if kind.is_plain else compose(kind, map(one, kind.parts))


def replacements(parent, node):
    """Lists of nodes that could stand where `node` does, the smallest first."""
    if parent.is_list:
        yield []
        yield from (child.children for child in node.children if child.is_list)
    elif node.is_list and len(node.children) > 1:
        yield [lines([])]
    elif node.kind and node.children:
        yield [expression(node.kind, one(node.kind))]
        yield from [[inner] for inner in node.descendants() if inner.kind == node.kind][:3]


def shrink(parent, still_differs, deadline, is_deep):
    """One pass, from the last line up so that a use goes before its declaration."""
    has_shrunk = False
    for position in reversed(range(len(parent.children))):
        before = parent.children
        node = before[position]
        for replacement in replacements(parent, node) if is_deep or not node.kind else ():
            if time.monotonic() > deadline:
                return False
            parent.children = before[:position] + replacement + before[position + 1 :]
            if still_differs():
                has_shrunk = True
                break
            parent.children = before
        else:
            has_shrunk |= shrink(node, still_differs, deadline, is_deep)
    return has_shrunk


def reduce(root, still_differs, seconds):
    """Shrinks `root` in place for as long as `still_differs()` holds: lines, then expressions."""
    deadline = time.monotonic() + seconds
    for is_deep in (False, True):
        while shrink(root, still_differs, deadline, is_deep):
            pass
