"""Compiling, and programs."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal

from . import _core
from ._device import Device, Stream
from ._entry import Entry, pin
from ._errors import CompileWarning, read_diagnostics
from ._source import SNAPSHOT_VERSION, Compiled, restore

if TYPE_CHECKING:
    from typing import Self

MATH_MODES = ("precise", "reproducible", "fast")


class Program:
    """Its entries are its attributes. `program["name[f32]"]` spells one as Ambi does."""

    __slots__ = ("__compiled", "__dict__", "__place")

    def __init__(self, compiled: Compiled, place: Device | Stream | None = None) -> None:
        self.__compiled: Compiled | None = compiled
        self.__place = place
        # An entry hides a method of the same name.
        for name in compiled.declarations.keys() & {"close", "on"}:
            vars(self)[name] = self[name]

    def __getitem__(self, spelling: str) -> Entry:
        if spelling.partition("[")[0].strip() not in opened(self).declarations:
            raise KeyError(self.__no_such_entry(spelling))
        return Entry(opened(self), spelling, self.__place)

    def __getattr__(self, name: str) -> Entry:
        if name.startswith("__") or name not in opened(self).declarations:
            raise AttributeError(self.__no_such_entry(name))
        entry = vars(self)[name] = self[name]
        return entry

    def __no_such_entry(self, name: str) -> str:
        return f"the program has no kernel or host function named `{name}`"

    def __iter__(self) -> Iterator[str]:
        """The names of its entries."""
        return iter(opened(self).declarations)

    def __dir__(self) -> list[str]:
        return list({*self, "close", "on"})

    def on(self, place: Device | Stream | str) -> Program:
        """The same program, for this device or stream."""
        return Program(opened(self), pin(place))

    def close(self) -> None:
        """Lets go of the program, which lasts while any of its entries does."""
        self.__compiled = self.__place = None
        vars(self).clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        Program.close(self)

    def __repr__(self) -> str:
        return f"<ambi.Program {', '.join(self) if self.__compiled else 'closed'}>"

    def __reduce__(self) -> Any:
        return Program, (opened(self), self.__place)


def opened(program: Program) -> Compiled:
    """Not a method, which would hide an entry of its name."""
    compiled: Compiled | None = object.__getattribute__(program, "_Program__compiled")
    if compiled is None:
        raise ValueError("the program is closed")
    return compiled


def settings_of(math: str, unchecked: bool, debug: bool) -> tuple[int, bool, bool]:
    if math not in MATH_MODES:
        raise ValueError(f"math must be one of {MATH_MODES}, not {math!r}")
    return MATH_MODES.index(math), bool(unchecked), bool(debug)


def build(
    name: str | os.PathLike[str],
    text: bytes | None,
    include: Iterable[str | os.PathLike[str]],
    math: str,
    unchecked: bool,
    debug: bool,
) -> Program:
    if isinstance(include, (str, os.PathLike)):
        raise TypeError("include must be a list of folders")
    settings = settings_of(math, unchecked, debug)
    handle = _core.compile(os.fsencode(name), text, settings, tuple(map(os.fsencode, include)))
    for warning in read_diagnostics(_core.warnings(handle)):
        warnings.warn(warning.text, CompileWarning, stacklevel=3)
    return Program(Compiled(handle, settings))


def compile(
    source: str | bytes,
    *,
    name: str = "<string>",
    include: Iterable[str | os.PathLike[str]] = (),
    math: Literal["precise", "reproducible", "fast"] = "precise",
    unchecked: bool = False,
    debug: bool = False,
) -> Program:
    """Compiles source text. `name` stands for it in messages, and its imports are beside that."""
    if not isinstance(source, (str, bytes)):
        raise TypeError("compile takes source text; compile_file takes a path")
    text = source.encode() if isinstance(source, str) else source
    return build(name, text, include, math, unchecked, debug)


def compile_file(
    path: str | os.PathLike[str],
    *,
    include: Iterable[str | os.PathLike[str]] = (),
    math: Literal["precise", "reproducible", "fast"] = "precise",
    unchecked: bool = False,
    debug: bool = False,
) -> Program:
    """Compiles a file. Its imports are looked for beside it, and then in `include`."""
    return build(path, None, include, math, unchecked, debug)


def compile_std(
    *,
    math: Literal["precise", "reproducible", "fast"] = "precise",
    unchecked: bool = False,
    debug: bool = False,
) -> Program:
    """The standard library, with options. `ambi.std` has the default ones."""
    return Program(restore(SNAPSHOT_VERSION, settings_of(math, unchecked, debug), ()))
