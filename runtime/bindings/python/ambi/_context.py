"""An open device, as all that was made on it shares it, and the process's shared devices."""

from __future__ import annotations

import os
import threading
import warnings
import weakref
from typing import Any

from . import _core
from ._errors import RefusedError
from ._info import read_info

MOST_BORROWED_STREAMS = 128
# CUDA's stream 0, its other name, and the per-thread stream. That is another stream to each thread,
# but each of those keeps in order with stream 0, which therefore stands in for it.
DEFAULT_STREAMS = (0, 1, 2)


class Context:
    def __init__(self, name: str | None) -> None:
        self.handle, self.stream, row, fallback = _core.open_device(
            name, threading.main_thread().ident
        )
        self.info = read_info(row)
        self.borrowed: dict[int, _core.Handle] = {}
        self.created: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        if fallback:
            warnings.warn(f"using the slow `sim` device: {fallback}", RuntimeWarning, stacklevel=4)

    @property
    def ordinal(self) -> int | None:
        """CUDA's number for the device."""
        return int(self.info.id.partition(":")[2]) if self.info.backend == "cuda" else None

    def streams(self) -> list[_core.Handle]:
        """The default one, those of other libraries, and that of each `Stream` that is alive."""
        created = filter(None, [reference() for reference in self.created.valuerefs()])
        return [self.stream, *self.borrowed.values(), *(stream._handle for stream in created)]

    def borrow_stream(self, native: int, owner: object) -> _core.Handle:
        """Another library's CUDA stream, which lives as long as `owner` does."""
        if self.ordinal is None:
            raise RefusedError(f"{self.info.id} cannot use a CUDA stream")
        native = 0 if native in DEFAULT_STREAMS else native
        found = self.borrowed.get(native)
        if found is None:
            found = self.borrowed.setdefault(native, _core.wrap_stream(self.handle, native, owner))
            self.forget_oldest_stream()
        return found

    def forget_oldest_stream(self) -> None:
        """Waits for it first, so that its fault is not lost."""
        for native in list(self.borrowed)[:-MOST_BORROWED_STREAMS]:
            if (oldest := self.borrowed.pop(native, None)) is not None:
                _core.wait_stream(oldest)


_shared: dict[str | None, Context] = {}
_opening = threading.RLock()


def shared(name: str | None) -> Context:
    """The one context of the process for the device that has this name."""
    found = _shared.get(name)
    if found is not None:
        return found
    with _opening:
        opened = _shared.get(name) or Context(name)
        found = _shared[name] = _shared.setdefault(opened.info.id, opened)
        if found.ordinal is not None:
            _core.shared_streams[found.ordinal] = found.borrowed
        return found


def _start_afresh() -> None:
    """A forked child opens its own devices, or is told by Ambi why it cannot."""
    global _opening
    _opening = threading.RLock()
    _shared.clear()
    _core.shared_streams.clear()


os.register_at_fork(after_in_child=_start_afresh)
