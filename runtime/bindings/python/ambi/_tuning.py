"""Tuning files, and autotuning on first use, which searches as `ambi tune` does."""

from __future__ import annotations

import itertools
import math
import os
import statistics
import threading
import time
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._array import Array, allocate
from ._context import Context
from ._errors import (
    CompileError,
    DeviceError,
    Error,
    Fault,
    FileError,
    OutOfMemoryError,
    RefusedError,
)
from ._source import VALUE
from ._types import BITS_NAMES, holds_floats

if TYPE_CHECKING:
    from ._call import Call

MOST_COMBINATIONS = 100_000
FEWEST_RUNS, MOST_RUNS, BUDGET_SECONDS = 3, 200, 0.1


def apply(context: Context, choices: _core.Handle, autotuner: Autotuner | None) -> None:
    _core.set_tuning(context.handle, choices)
    context.autotuner, context.handle.autotunes = autotuner, autotuner is not None


def load(context: Context, path: str | os.PathLike[str] | None) -> None:
    apply(context, _core.load_tuning(None if path is None else os.fsencode(path)), None)


def begin(context: Context, path: str | os.PathLike[str] | None, tolerance: float) -> None:
    if not 0 <= tolerance < math.inf:
        raise ValueError(f"the tolerance must be a fraction such as 1e-5, not {tolerance!r}")
    autotuner = Autotuner(None if path is None else os.path.abspath(os.fsencode(path)), tolerance)
    apply(context, autotuner.choices, autotuner)


class Autotuner:
    def __init__(self, path: bytes | None, tolerance: float) -> None:
        self.path, self.tolerance = path, tolerance
        self.turn = threading.RLock()
        # Only a set that was loaded from the file is merged with what other processes save there.
        if path is not None and not os.path.exists(path):
            try:
                open(path, "ab").close()
            except OSError as problem:
                raise FileError(f"cannot write the tuning file: {problem}") from None
        self.choices = _core.load_tuning(path)

    def tune(self, call: Call) -> None:
        """Does nothing if there is a choice for the call already. Else prepares it anew."""
        if not _core.candidates(call.prepared) or is_tuned(call):
            return
        with self.turn:
            call.prepare()
            if is_tuned(call):
                return
            trial = Trial(call)
            _core.choose(self.choices, trial.search(self.tolerance), trial.items, call.named)
            if call.context.autotuner is self:
                _core.set_tuning(call.context.handle, self.choices)
            if self.path is not None:
                _core.save_tuning(self.choices, self.path)
        call.prepare()


def is_tuned(call: Call) -> bool:
    return _core.is_tuned_for(call.prepared, call.items, call.named)


class Trial:
    """A call on copies of what it writes, to be run many times from the same values."""

    def __init__(self, call: Call) -> None:
        self.call, self.defaults = call, _core.retune(call.prepared, b"")
        shapes = _core.shapes(self.defaults, call.items, call.named)
        # What earlier work printed, or faulted on, is not the candidates' doing.
        _core.wait_stream(call.stream)
        self.stream = _core.create_stream(call.context.handle)
        self.items = [self.on_device(index, shape) for index, shape in enumerate(shapes)]
        self.originals = {at: item for at, item in enumerate(self.items) if call.is_written(at)}
        for index, original in self.originals.items():
            self.items[index] = original._copy(self.stream)

    def on_device(self, index: int, shape: list[int]) -> Any:
        call, item = self.call, self.call.items[index]
        if isinstance(item, Array) or call.parameters[index].mode == VALUE:
            return item
        if item is None:
            return allocate(call.context, self.stream, tuple(shape), call.element(index))
        if not isinstance(item, _core.View):
            item = call.pack(index, item[0] if isinstance(item, tuple) else item)
        made = allocate(call.context, self.stream, item._source.shape, item._source.dtype)
        made.copy_from(item._source)
        return made

    def run(self, entry: _core.Handle) -> float:
        for index, original in self.originals.items():
            original._copy_to(self.items[index])
        return _core.time_run(entry, self.stream, self.items, self.call.named)

    def answer(self, entry: _core.Handle) -> list[NDArray[Any]]:
        self.run(entry)
        return [self.items[index].numpy() for index in self.originals]

    def median_seconds(self, entry: _core.Handle) -> float:
        deadline = time.perf_counter() + BUDGET_SECONDS
        times = [self.run(entry) for _ in range(FEWEST_RUNS)]
        while len(times) < MOST_RUNS and time.perf_counter() < deadline:
            times.append(self.run(entry))
        return statistics.median(times)

    def search(self, tolerance: float) -> _core.Handle:
        """Gives the fastest entry that has the answer of the defaults, which compete too."""
        name, candidates = self.call.declaration.name, _core.candidates(self.defaults)
        if math.prod(map(len, candidates)) > MOST_COMBINATIONS:
            raise RefusedError(f"`{name}` has over {MOST_COMBINATIONS} combinations to tune")
        expected = self.answer(self.defaults)
        best, least, agreeing = self.defaults, self.median_seconds(self.defaults), 0
        for values in itertools.product(*candidates):
            try:
                entry = _core.retune(self.defaults, np.array(values, np.int64).tobytes())
                if all(agree(*pair, tolerance) for pair in zip(expected, self.answer(entry))):
                    agreeing += 1
                    if (seconds := self.median_seconds(entry)) < least:
                        best, least = entry, seconds
            except Error as problem:
                if not is_candidates_own(problem):
                    raise
        if not agreeing:
            advice = "if floats may differ, give `autotune` a tolerance"
            warnings.warn(
                f"every candidate of `{name}` was dropped; {advice}", RuntimeWarning, stacklevel=7
            )
        return best


def is_candidates_own(problem: Error) -> bool:
    """It does not compile, does not fit the device, or faults."""
    own = (CompileError, Fault, OutOfMemoryError, RefusedError)
    return isinstance(problem, own) or (isinstance(problem, DeviceError) and problem._is_misfit)


def agree(expected: NDArray[Any], found: NDArray[Any], tolerance: float) -> bool:
    if expected.dtype.names and expected.dtype not in BITS_NAMES:
        return all(agree(expected[name], found[name], tolerance) for name in expected.dtype.names)
    if expected.tobytes() == found.tobytes():
        return True
    if expected.dtype in BITS_NAMES or not holds_floats(expected.dtype):
        return False
    wide = complex if expected.dtype.kind == "c" else float
    return np.allclose(found.astype(wide), expected.astype(wide), tolerance, 0, equal_nan=True)
