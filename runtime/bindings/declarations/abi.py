"""The C ABI as clang reads it from ambi.h and ambi_compiler.h."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[3]
NOTICE = "Made from ambi.h and ambi_compiler.h by `make binding-declarations`. Do not edit."
ARG = "ambi_arg"
NUMBERS = {
    "int": "i32",
    "uint32_t": "u32",
    "int64_t": "i64",
    "uint64_t": "u64",
    "size_t": "size",
    "intptr_t": "i64",
    "double": "f64",
}
Node = dict[str, Any]


@dataclass(frozen=True)
class Type:
    base: str
    pointers: int
    is_const: bool
    # How it is passed: `void`, `pointer`, `struct`, or a value of NUMBERS.
    carrier: str

    @property
    def is_string(self) -> bool:
        return (self.base, self.pointers, self.is_const) == ("char", 1, True)


@dataclass(frozen=True)
class Function:
    name: str
    result: Type
    parameters: dict[str, Type]


@dataclass(frozen=True)
class Field:
    path: tuple[str, ...]  # `value`, `i` for a member of a union
    type: Type
    length: int  # 0 unless it is an array
    offset: int


@dataclass
class Abi:
    enums: dict[str, dict[str, int]] = field(default_factory=dict)  # "" has the unnamed ones
    # All but the makers of an ambi_arg, which a binding fills in for itself.
    functions: list[Function] = field(default_factory=list)
    arg_fields: list[Field] = field(default_factory=list)
    arg_size: int = 0

    @property
    def constants(self) -> dict[str, int]:
        return {name: value for each in self.enums.values() for name, value in each.items()}

    def type_of(self, spelling: str) -> Type:
        """Of a type as clang prints it. One that is not known here raises a KeyError."""
        words = spelling.replace("*", " * ").split()
        (base,) = (word for word in words if word not in ("const", "*"))
        carriers = {**NUMBERS, **dict.fromkeys(self.enums, "i32"), "void": "void", ARG: "struct"}
        carrier = "pointer" if "*" in words else carriers[base]
        return Type(base, words.count("*"), words[0] == "const", carrier)


def parse(text: str, flags: tuple[str, ...]) -> list[Node]:
    includes = [f"-I{ROOT}/{part}/include" for part in ("compiler", "runtime")]
    command = ["clang", *flags, "-ffreestanding", "-fsyntax-only", "-Xclang", "-ast-dump=json"]
    source = f"#include <ambi.h>\n{text}".encode()
    dump = subprocess.check_output([*command, *includes, "-x", "c", "-"], input=source)
    return children(json.loads(dump))


def children(node: Node, kind: str | None = None) -> list[Node]:
    return [child for child in node.get("inner", []) if kind in (None, child["kind"])]


def value_of(node: Node) -> int:
    return int(node["value"]) if "value" in node else value_of(children(node)[0])


def members_of(enum: Node) -> dict[str, int]:
    return {each["name"]: value_of(each) for each in children(enum, "EnumConstantDecl")}


def function_of(abi: Abi, node: Node) -> Function:
    result = node["type"]["qualType"].partition("(")[0]
    parameters = {
        each["name"]: abi.type_of(each["type"]["qualType"])
        for each in children(node, "ParmVarDecl")
    }
    return Function(node["name"], abi.type_of(result), parameters)


def leaves(record: Node) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each field's path and type. A record comes just before the field whose type it is."""
    inner = None
    for node in children(record):
        if node["kind"] == "RecordDecl":
            inner = node
        elif inner:
            yield from (((node["name"], *path), spelling) for path, spelling in leaves(inner))
            inner = None
        elif node["kind"] == "FieldDecl":
            yield (node["name"],), node["type"]["qualType"]


def lay_out(abi: Abi, record: Node, flags: tuple[str, ...]) -> None:
    fields = list(leaves(record))
    asked = [f"sizeof({ARG})", *(f"offsetof({ARG}, {'.'.join(path)})" for path, _ in fields)]
    members = ", ".join(f"answer{i} = {each}" for i, each in enumerate(asked))
    abi.arg_size, *offsets = members_of(parse(f"enum {{ {members} }};", flags)[-1]).values()
    for (path, spelling), offset in zip(fields, offsets):
        element, _, length = spelling.removesuffix("]").partition("[")
        abi.arg_fields.append(Field(path, abi.type_of(element), int(length or 0), offset))


def read(*flags: str) -> Abi:
    """The flags are clang's."""
    abi = Abi()
    for node in parse("", flags):
        kind, name = node["kind"], node.get("name", "")
        if kind == "EnumDecl":
            abi.enums.setdefault(name, {}).update(members_of(node))
        elif kind == "FunctionDecl" and name.startswith("ambi_"):
            function = function_of(abi, node)
            if function.result.base != ARG:
                abi.functions.append(function)
        elif kind == "RecordDecl" and name == ARG:
            lay_out(abi, node, flags)
    return abi
