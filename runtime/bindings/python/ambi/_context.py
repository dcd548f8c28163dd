"""An open device, as all that was made on it shares it, and the process's shared devices."""

from __future__ import annotations

import contextlib
import os
import threading
import warnings
import weakref
from typing import TYPE_CHECKING

from . import _core, _libraries
from ._errors import Error, RefusedError
from ._info import gpu_of, read_info

if TYPE_CHECKING:
    from ._tuning import Autotuner

MOST_BORROWED_STREAMS = 128
# Stream 0, its other name, and the per-thread stream. That is another stream to each thread,
# but each of those keeps in order with stream 0, which therefore stands in for it.
DEFAULT_STREAMS = (0, 1, 2)


class Context:
    def __init__(self, name: str | None) -> None:
        self.handle, self.stream, row, fallback = _core.open_device(
            name, threading.main_thread().ident
        )
        self.info = read_info(row)
        self.gpu = gpu_of(self.info)
        self.borrowed: dict[int, _core.Handle] = {}
        self.alive: weakref.WeakValueDictionary[int, _core.Handle] = weakref.WeakValueDictionary()
        self.autotuner: Autotuner | None = None
        if fallback:
            warnings.warn(f"using the slow `sim` device: {fallback}", RuntimeWarning, stacklevel=4)

    def keep_track(self, stream: _core.Handle) -> _core.Handle:
        self.alive[id(stream)] = stream
        return stream

    def wait(self) -> None:
        """A graph's replay goes to its library's current stream, which Ambi may never have used."""
        if self.gpu is not None:
            for native, owner in _libraries.current_streams(self.gpu).items():
                self.borrow_stream(native, owner)
        others = filter(None, [reference() for reference in self.alive.valuerefs()])
        for stream in (*others, self.stream):
            _core.wait_stream(stream)

    def current_stream(self, library: _libraries.Library | None) -> _core.Handle | None:
        if library is None or self.gpu is None or library.gpu_type() != self.gpu.type:
            return None
        current = library.current_stream(self.gpu.ordinal)
        return self.borrow_stream(*current) if current else None

    def recording_stream(self) -> _core.Handle | None:
        """Where this thread is recording an ambi.Graph."""
        return _core.recordings.get((threading.get_ident(), self.handle))

    def refuse_beside_recording(self) -> None:
        """Work here would run at once, and be missing from the graph."""
        threads = [thread for thread, _ in list(_core.recordings)]
        if threading.get_ident() in threads and not self.recording_stream():
            raise RefusedError(
                "a graph is being recorded on another device; name this one in `ambi.Graph(...)`"
            )

    def capturing_stream(self) -> _core.Handle | None:
        """Work that went to any other would run once, at once, and never in a replay."""
        return self.recording_stream() or self.current_stream(_libraries.capturing(self.gpu))

    def borrow_stream(self, native: int, owner: object) -> _core.Handle:
        """Another library's stream, which lives as long as `owner` does."""
        if self.gpu is None:
            raise RefusedError(f"{self.info.id} cannot use a CUDA or HIP stream")
        native = 0 if native in DEFAULT_STREAMS else native
        found = self.borrowed.get(native)
        if found is None:
            wrapped = self.keep_track(_core.wrap_stream(self.handle, native, owner))
            found = self.borrowed.setdefault(native, wrapped)
            self.forget_oldest_stream()
        return found

    def forget_oldest_stream(self) -> None:
        """The default stream follows it, and so inherits its fault, unless it is being captured."""
        for native, oldest in list(self.borrowed.items())[:-MOST_BORROWED_STREAMS]:
            with contextlib.suppress(Error):
                end = _core.record(oldest)
                _core.is_reached(end, True)
                _core.after(self.stream, end)
                self.borrowed.pop(native, None)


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
        if found.gpu is not None:
            _core.shared_streams.setdefault(found.gpu.type, {})[found.gpu.ordinal] = found.borrowed
        return found


def _start_afresh() -> None:
    """A forked child opens its own devices, or is told by Ambi why it cannot."""
    global _opening
    _opening = threading.RLock()
    _shared.clear()
    _core.shared_streams.clear()
    _core.recordings.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
