"""Advice on an entry's compile-time arguments, in Python, which the compiler cannot give."""

from __future__ import annotations

import dataclasses
import re

from ._errors import CompileError
from ._source import Compiled
from ._types import KINDS, SCALARS

MISSING = re.compile(r"`(\w+)` needs its compile-time argument `(\w+)`")
UNKNOWN = re.compile(r"unknown name `(\w+)`.*")


def in_python(message: str, compiled: Compiled) -> str:
    if missing := MISSING.search(message):
        entry, name = missing.groups()
        declaration = compiled.declarations.get(entry)
        place = declaration.type_places.get(name) if declaration else None
        if place:
            return f'{message}; add its type to those given, as `"{name} = ..."`'
        spelt = f'"{name} = ..."' if place is None else "np.float32"
        return f"{message}; give it as in `{entry}[{spelt}]`"
    name = unknown[1] if (unknown := UNKNOWN.fullmatch(message)) else None
    if name == "std":
        advice = "the program's source needs `import std;`"
    elif name in KINDS:
        advice = f'write a dtype with no quotes, or "{SCALARS[KINDS[name]].name}"'
    elif name in ("np", "numpy", "torch"):
        advice = "write a dtype with no quotes"
    else:
        return message
    return f"unknown name `{name}`; {advice}"


def advise(error: CompileError, compiled: Compiled) -> None:
    text, diagnostics = str(error), []
    for each in error.diagnostics:
        old = each.message
        new = in_python(old, compiled) if each.file == "<entry>" else old
        text = text.replace(old, new)
        diagnostics.append(dataclasses.replace(each, message=new, text=each.text.replace(old, new)))
    error.args, error.diagnostics = (text,), tuple(diagnostics)
