"""Work that is recorded once and replayed."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any

from . import _context, _core, _libraries
from ._device import Device, Stream
from ._errors import RefusedError
from ._tracing import untraced

if TYPE_CHECKING:
    from typing import Self


class Graph:
    """Records, in a `with` block, all that the thread gives the device. `launch` replays it."""

    def __init__(self, device: Device | str | None = None) -> None:
        self._context = device._context if isinstance(device, Device) else _context.shared(device)
        self._stream = _core.create_stream(self._context.handle)
        self._handle: _core.Handle | None = None
        self._buffers: set[_core.Handle] | None = None

    def _refuse_in_capture(self, action: str) -> None:
        if self._context.capturing_stream():
            raise RefusedError(f"a graph cannot be {action} while one is being captured")

    def __enter__(self) -> Self:
        self._refuse_in_capture("recorded")
        if self._buffers is not None:
            raise RefusedError("a graph is recorded only once")
        _core.begin_graph(self._stream)
        self._buffers = self._stream.recorded = set()
        self._key = (threading.get_ident(), self._context.handle)
        _core.recordings[self._key] = self._stream
        return self

    def __exit__(self, failure: object, *rest: object) -> None:
        del _core.recordings[self._key]
        self._stream.recorded = None
        handle = _core.end_graph(self._stream)
        self._context.keep_track(self._stream)
        self._handle = None if failure else handle

    @property
    def stream(self) -> Stream:
        """Where its replays go."""
        return Stream._of(self._context, self._stream)

    @untraced
    def launch(self) -> None:
        """Queues all that was recorded, in order with other work on its arrays."""
        if self._handle is None or self._buffers is None:
            raise RefusedError("the graph is not recorded: use it in a `with` block first")
        self._refuse_in_capture("launched")
        lenders = self._gather(self._buffers)
        for lender in lenders:
            _core.after(self._stream, _core.record(lender))
        _core.launch_graph(self._handle)
        for lender in lenders:
            _core.after(lender, _core.record(self._stream))

    def _gather(self, buffers: set[_core.Handle]) -> set[_core.Handle]:
        """Moves Ambi's arrays to its stream. Gives the streams of other libraries', which stay."""
        context, lenders = self._context, set()
        for buffer in buffers:
            if buffer.parent is self._stream:
                continue
            if buffer.parent in context.borrowed.values():
                lenders.add(buffer.parent)
            else:
                _core.order(buffer, self._stream)
        if lenders and context.gpu:
            current = _libraries.current_streams(context.gpu)
            lenders.update(context.borrow_stream(*each) for each in current.items())
        return lenders

    def __reduce__(self) -> Any:
        raise TypeError("an ambi.Graph cannot leave its process")
