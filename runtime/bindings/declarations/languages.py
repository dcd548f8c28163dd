"""Spells the C ABI in the languages that cannot read a C header."""

from __future__ import annotations

import os
from collections.abc import Iterator

from abi import ARG, NOTICE, Abi, Field, Function, Type

# ---- Java

JAVA_LETTERS = {"void": "v", "pointer": "p", "f64": "d", "i32": "i", "u32": "i"}
JAVA_LETTERS |= dict.fromkeys(["i64", "u64", "size"], "l")


def java(abi: Abi) -> Iterator[str]:
    yield from [f"// {NOTICE}", "// clang-format off", "package ambi;", "", "/** The C API. */"]
    yield "final class Native {"
    for name, value in abi.constants.items():
        yield f"    static final int {name} = {value};"
    yield from ["", "    /** The offsets in an ambi_arg. */", "    static final class RawArg {"]
    for each in abi.arg_fields:
        yield f"        static final long {'_'.join(each.path).upper()} = {each.offset};"
    yield from [f"        static final long BYTES = {abi.arg_size};", "    }", ""]
    for function in abi.functions:
        types = [function.result, *function.parameters.values()]
        letters = "".join(JAVA_LETTERS[each.carrier] for each in types)
        made = f'new Downcall("{function.name}", "{letters[0]}:{letters[1:]}")'
        yield f"    static final Downcall {function.name.removeprefix('ambi_').upper()} = {made};"
    yield "}"


# ---- Ruby

RUBY_TYPES = {"void": "void", "pointer": "pointer", "f64": "double", "size": "size_t"}
RUBY_TYPES |= {"i32": "int", "u32": "uint32", "i64": "int64", "u64": "uint64"}


def ruby_type(type: Type) -> str:
    return "string" if type.is_string else RUBY_TYPES[type.carrier]


def ruby_field(field: Field) -> str:
    element = f":{RUBY_TYPES[field.type.carrier]}"
    spelt = f"[{element}, {field.length}]" if field.length else element
    return f":{'_'.join(field.path)}, {spelt}, {field.offset}"


def ruby(abi: Abi) -> Iterator[str]:
    yield from ["# frozen_string_literal: true", "", f"# {NOTICE}", "module Ambi"]
    yield "  module Native"
    for name, value in abi.constants.items():
        yield f"    {name} = {value}"
    yield from ["", "    class Arg < FFI::Struct"]
    yield "      layout " + ",\n             ".join(map(ruby_field, abi.arg_fields))
    yield from ["    end", "", "    # Other threads run during a call that can fail."]
    for function in abi.functions:
        parameters = " ".join(map(ruby_type, function.parameters.values()))
        blocking = ", blocking: true" if can_fail(function) else ""
        result = ruby_type(function.result)
        yield f"    attach_function :{function.name}, %i[{parameters}], :{result}{blocking}"
    yield from ["  end", "end"]


def can_fail(function: Function) -> bool:
    types = function.parameters.values()
    return any((each.base, each.pointers) == ("ambi_error", 2) for each in types)


# ---- C#

# Integers are signed, as .NET's lengths are.
CSHARP_TYPES = {"void": "void", "pointer": "nint", "f64": "double", "size": "nint"}
CSHARP_TYPES |= {"i32": "int", "u32": "int", "i64": "long", "u64": "long"}
# What the binding keeps in a SafeHandle. Any other object is an nint.
CSHARP_OWNED = "buffer device device_list entry event graph options program stream tuning"
CSHARP_HANDLES = [f"ambi_{name}" for name in CSHARP_OWNED.split()]


def pascal(name: str) -> str:
    """`AMBI_ERROR_FILE` is `ErrorFile`, and `AMBI_BF16` is `BF16`."""
    words = name.upper().removeprefix("AMBI_").split("_")
    return "".join(word.capitalize() if word.isalpha() else word for word in words)


def csharp_value(abi: Abi, type: Type) -> str:
    if type.base in abi.enums and not type.pointers:
        return "RawMath" if type.base == "ambi_math" else pascal(type.base)  # System has a Math
    return CSHARP_TYPES[type.carrier]


def csharp_parameter(abi: Abi, type: Type) -> str:
    if type.base == "char":
        return "string?" if type.is_string else "string[]"
    if type.base == ARG:
        return "RawArg[]" if type.is_const else "[Out] RawArg[]"
    if type.base in CSHARP_HANDLES:
        return f"{'out ' * (type.pointers - 1)}{pascal(type.base)}Handle"
    if type.pointers and (type.base == "void" or type.base.endswith("_callback")):
        return "void*"
    if type.pointers and not type.base.startswith("ambi_"):
        number = csharp_value(abi, abi.type_of(type.base))
        return f"{number}[]" if type.is_const else f"out {number}"
    return "out nint" if type.pointers == 2 else csharp_value(abi, type)


def csharp_forms(abi: Abi, function: Function) -> Iterator[tuple[str, list[str]]]:
    """Results and parameters. A bare pointer may be released, or retained to make a handle."""
    types = [csharp_parameter(abi, each) for each in function.parameters.values()]
    base, _, verb = function.name.rpartition("_")
    if base in CSHARP_HANDLES and verb == "retain":
        yield from [(types[0], types), (types[0], ["nint"])]
    else:
        yield csharp_value(abi, function.result), ["nint"] if verb == "release" else types


def csharp_types(abi: Abi) -> Iterator[str]:
    for name, members in abi.enums.items():
        if name:
            start = os.path.commonprefix(list(members)).rfind("_") + 1
            listed = ", ".join(f"{pascal(each[start:])} = {members[each]}" for each in members)
            yield f"internal enum {csharp_value(abi, abi.type_of(name))} {{ {listed} }}"
    yield ""
    for name in CSHARP_HANDLES:
        yield f"internal sealed class {pascal(name)}Handle() : Handle(Native.{name}_release);"
    yield from ["", f"[StructLayout(LayoutKind.Explicit, Size = {abi.arg_size})]"]
    yield from ["internal unsafe struct RawArg", "{"]
    for each in abi.arg_fields:
        spelt = f"{csharp_value(abi, each.type)} {pascal('_'.join(each.path))}"
        spelt = f"fixed {spelt}[{each.length}]" if each.length else spelt
        yield f"    [FieldOffset({each.offset})] public {spelt};"
    yield "}"


def csharp(abi: Abi) -> Iterator[str]:
    yield from [f"// {NOTICE}", "using System.Runtime.InteropServices;", "", "namespace Ambi;", ""]
    yield from csharp_types(abi)
    yield from ["", "internal static unsafe partial class Native", "{"]
    for name, value in abi.enums[""].items():
        yield f"    internal const int {pascal(name)} = {value};"
    yield ""
    for function in abi.functions:
        for result, types in csharp_forms(abi, function):
            listed = ", ".join(f"{type} @{name}" for type, name in zip(types, function.parameters))
            strings = ", StringMarshalling = Utf8" if "string" in " ".join(types) else ""
            declared = f"internal static partial {result} {function.name}({listed});"
            yield f"    [LibraryImport(Library{strings})] {declared}"
    yield "}"


# ---- Fortran

FORTRAN_TYPES = {"pointer": "type(c_ptr)", "f64": "real(c_double)", "size": "integer(c_size_t)"}
FORTRAN_TYPES |= dict.fromkeys(["i32", "u32"], "integer(c_int)")
FORTRAN_TYPES |= dict.fromkeys(["i64", "u64"], "integer(c_int64_t)")
# What a program needs beside a module from `ambi build`.
FORTRAN_FUNCTIONS = """
    version error_message error_release program_release entry_release
    device_open device_stream device_release
    stream_create stream_wait stream_after stream_release
    event_record event_wait event_elapsed event_release
    graph_begin graph_end graph_launch graph_release
    buffer_create buffer_write buffer_read buffer_copy buffer_release
"""
FORTRAN_END = """\
  end interface
contains
  ! A copy of a string that the library gave.
  function ambi_string(text) result(copy)
    type(c_ptr), intent(in) :: text
    character(:), allocatable :: copy
    character(kind=c_char), pointer :: bytes(:)
    interface
      integer(c_size_t) function strlen(text) bind(C)
        import
        type(c_ptr), value :: text
      end function
    end interface
    call c_f_pointer(text, bytes, [strlen(text)])
    allocate(character(size(bytes)) :: copy)
    copy = transfer(bytes, copy)
  end function
end module"""


def fortran_parameter(abi: Abi, name: str, type: Type) -> str:
    if type.is_string:
        return f"character(kind=c_char), intent(in) :: {name}(*)"
    if type.base == "void":
        return f"type(*), intent({'in' if type.is_const else 'inout'}) :: {name}(*)"
    if type.pointers == 2:
        return f"type(c_ptr), intent(inout) :: {name}"
    if type.pointers and not type.base.startswith("ambi_"):
        return f"{FORTRAN_TYPES[abi.type_of(type.base).carrier]}, intent(inout) :: {name}"
    return f"{FORTRAN_TYPES[type.carrier]}, value :: {name}"


def fortran(abi: Abi) -> Iterator[str]:
    yield from [f"! {NOTICE}", "module ambi", "  use, intrinsic :: iso_c_binding"]
    yield "  implicit none"
    for name, value in abi.enums["ambi_status"].items():
        yield f"  integer(c_int), parameter :: {name} = {value}"
    yield "  interface"
    functions = {each.name: each for each in abi.functions}
    for function in (functions[f"ambi_{name}"] for name in FORTRAN_FUNCTIONS.split()):
        result = FORTRAN_TYPES.get(function.result.carrier)
        opening = f"{result} function" if result else "subroutine"
        yield f"    {opening} {function.name}({', '.join(function.parameters)}) bind(C)"
        yield "      import"
        for name, type in function.parameters.items():
            yield f"      {fortran_parameter(abi, name, type)}"
        yield f"    end {opening.split()[-1]}"
    yield FORTRAN_END
