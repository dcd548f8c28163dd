"""A compiled program's own facts, and how it travels to another process."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from . import _core

VALUE, IN, OUT, INOUT = range(4)
SNAPSHOT_VERSION = 1


class Parameter(NamedTuple):
    name: str
    mode: int
    type: str


class Declaration:
    def __init__(
        self,
        name: str,
        is_kernel: bool,
        doc: str | None,
        rows: list[tuple[str, int, str]],
        types: list[tuple[str, int]],
    ) -> None:
        self.name, self.doc = name, doc
        self.type_places = dict(types)  # among its compile-time parameters
        self.parameters = [Parameter(*row) for row in rows]
        self.places = {parameter.name: index for index, parameter in enumerate(self.parameters)}
        self.result = None if is_kernel else self.places.get("result")

    def __str__(self) -> str:
        modes = ("", "in ", "out ", "inout ")
        listed = (f"{modes[mode]}{name}: {type}" for name, mode, type in self.parameters)
        return f"{self.name}({', '.join(listed)})"


class Compiled:
    """`settings` are the math mode, and whether it is unchecked and has debug information."""

    def __init__(
        self, handle: _core.Handle, settings: tuple[int, bool, bool], is_std: bool = False
    ) -> None:
        self.handle, self.settings, self.is_std = handle, settings, is_std
        self.declarations = {row[0]: Declaration(*row) for row in _core.declarations(handle)}

    def __reduce__(self) -> Any:
        files = [] if self.is_std else _core.files(self.handle)
        snapshot = tuple((name, text, tuple(imports)) for name, text, imports in files)
        return restore, (SNAPSHOT_VERSION, self.settings, snapshot)


@functools.lru_cache(maxsize=64)
def restore(version: int, settings: tuple[int, bool, bool], files: tuple[Any, ...]) -> Compiled:
    """A worker gets the same program with each task, and so compiles and prepares it once."""
    if version != SNAPSHOT_VERSION:
        raise ValueError("the program was pickled by another version of Ambi")
    name, text = files[0][:2] if files else (None, None)
    imports = {
        (importer, path): files[found][:2] for importer, _, paths in files for path, found in paths
    }
    return Compiled(_core.compile(name, text, settings, imports), settings, is_std=not files)
