"""The source that Ambi writes for other compilers."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from . import _core
from ._advice import advise
from ._device import Device
from ._entry import Entry
from ._errors import CompileError
from ._program import Program, opened

DIALECTS = ("cuda", "opencl", "hip", "c")
ASSUMPTIONS = ("small", "aligned", "even-rows", "distinct", "device-memory")


@dataclass(frozen=True)
class Emitted:
    """One standalone file, the flags that its compiler needs, and how to launch its kernels."""

    text: str
    flags: tuple[str, ...]
    reflection: dict[str, Any]

    def __str__(self) -> str:
        return self.text


def listed(words: str | Iterable[str]) -> tuple[str, ...]:
    return (words,) if isinstance(words, str) else tuple(words)


def place_in(choices: tuple[str, ...], word: str, what: str) -> int:
    if word not in choices:
        raise ValueError(f"{what} must be one of {choices}, not {word!r}")
    return choices.index(word)


def emit(
    source: Program | Entry,
    target: str | Device,
    *,
    arch: str | None = None,
    assume: str | Iterable[str] = (),
    strided: str | Iterable[str] = (),
) -> Emitted:
    """As `ambi emit`: an entry, or each kernel of a program that needs no compile-time argument,
    in "cuda", "hip", "opencl" or "c", or for a device."""
    if isinstance(target, Device) and arch is not None:
        raise ValueError("a device has its own architecture, so it takes no `arch`")
    place = (
        target._context.handle
        if isinstance(target, Device)
        else (place_in(DIALECTS, target, "the target") + 1, arch)
    )
    facts = sum({1 << place_in(ASSUMPTIONS, fact, "an assumption") for fact in listed(assume)})
    if not isinstance(source, (Program, Entry)):
        raise TypeError("emit takes a Program or an Entry, as ambi.compile gives")
    compiled = source._compiled if isinstance(source, Entry) else opened(source)
    entries = (source._spelling,) if isinstance(source, Entry) else ()
    try:
        text, flags, reflection = _core.emit(
            compiled.handle, place, entries, facts, listed(strided)
        )
    except CompileError as error:
        advise(error, compiled)
        raise
    return Emitted(text, tuple(flags), json.loads(reflection))
