"""A program's kernels and host functions, as Python's functions."""

from __future__ import annotations

import functools
from typing import Any

from . import _core, _libraries
from ._call import Call
from ._context import Context
from ._device import Device, Stream, device
from ._info import DeviceType, Gpu
from ._source import Compiled
from ._tracing import untraced
from ._types import spell


def pin(place: Device | Stream | str | None) -> Device | Stream | None:
    """A place that stays open if the caller closes theirs."""
    if isinstance(place, str):
        return device(place)
    if isinstance(place, Device):
        return Device._of(place._context)
    if place is None or isinstance(place, Stream):
        return place
    raise TypeError(f"expected a Device, a Stream or a device's name, not {type(place).__name__}")


class Entry(_core.Launcher):
    """Call it to run it and wait, or `launch` it. Brackets give compile-time arguments."""

    def __init__(
        self,
        compiled: Compiled,
        spelling: str,
        place: Device | Stream | None,
        is_complex: bool = False,
    ) -> None:
        self._is_complex = is_complex
        self._compiled, self._spelling, self._place = compiled, spelling, place
        self._declaration = compiled.declarations[spelling.partition("[")[0].strip()]
        self._context: Context | None = place._context if place else None
        self._stream = place._handle if isinstance(place, Stream) else None
        handles = filter(None, (place._context.handle, self._stream)) if place else ()
        super().__init__(compiled.handle, spelling, *handles)
        self.__name__ = self._declaration.name
        self.__doc__ = f"{self._declaration}\n\n{self._declaration.doc or ''}".rstrip()

    @untraced
    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        """Runs the entry and waits. Returns the `out` arguments that were left out, and then a
        host function's result: None, one value or a tuple."""
        return self._call(*arguments, **named)

    @untraced
    def _run(self, arguments: list[Any], named: dict[str, Any], waits: bool) -> Any:
        return Call(self, tuple(arguments), named, waits).run()

    @untraced
    def _is_captured(self, kind: int, ordinal: int) -> bool:
        return _libraries.capturing(Gpu(DeviceType(kind), ordinal)) is not None

    @untraced
    def __getitem__(self, arguments: Any) -> Entry:
        """`sort[np.float32]`, `reduce["max"]`, `transpose["f32", "TILE = 16"]`."""
        listed = map(spell, arguments if isinstance(arguments, tuple) else [arguments])
        spelling = f"{self._spelling}[{', '.join(listed)}]"
        return Entry(self._compiled, spelling, self._place, self._is_complex)

    __iter__ = None

    def on(self, place: Device | Stream | str) -> Entry:
        """The same entry, for this device or stream."""
        return Entry(self._compiled, self._spelling, pin(place), self._is_complex)

    @functools.cached_property
    def complex(self) -> Entry:
        """The same entry, whose omitted outputs of `f32x2` or `f64x2` are complex arrays."""
        return Entry(self._compiled, self._spelling, self._place, is_complex=True)

    def __repr__(self) -> str:
        return f"<ambi.Entry {self._declaration}>"

    def __reduce__(self) -> Any:
        return Entry, (self._compiled, self._spelling, self._place, self._is_complex)
