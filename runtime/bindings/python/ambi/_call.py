"""One call of an entry: where it runs, what its arguments become, and what it returns."""

from __future__ import annotations

import numbers
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _autograd, _context, _core, _literals
from ._advice import advise
from ._array import Array, allocate
from ._byte_order import NativeCopies
from ._context import Context
from ._errors import CompileError, RefusedError
from ._foreign import Foreign
from ._source import OUT, VALUE
from ._types import (
    FRESH,
    READ_ONLY,
    STRUCT,
    DType,
    as_complex,
    from_description,
    holds_floats,
    host_view,
    layout_of,
    spell,
)

if TYPE_CHECKING:
    from ._entry import Entry

# What needs no classifying.
READY = frozenset((type(None), bool, float, Array, np.ndarray))


class Literal:
    """A value whose type only the prepared entry can tell."""

    def __init__(self, value: Any) -> None:
        self.value = value


def classify(value: Any) -> Any:
    """An integer, a number and its type, an Array, an ndarray, a Foreign or a Literal."""
    if isinstance(value, np.ndarray) and np.ma.is_masked(value):
        raise BufferError("it has masked elements; pass its `filled` or its `data`")
    if isinstance(value, (Array, np.ndarray)):
        return value
    if isinstance(value, np.generic) and layout_of(value.dtype).is_plain:
        return _core.exactly(value.item), layout_of(value.dtype).kind
    if isinstance(value, int) and -(2**63) <= value < 2**64:
        return int(value)
    if hasattr(value, "__dlpack__"):
        return Foreign(value)
    if isinstance(value, (numbers.Number, list, tuple, range, Mapping, np.void)):
        return Literal(value)
    if hasattr(value, "__array__"):
        # It may well be a copy, where writing would be lost.
        return np.broadcast_to(array := np.asarray(value), array.shape)
    try:
        return np.asarray(memoryview(value))
    except TypeError:
        raise BufferError(f"{type(value).__name__} is neither a number nor an array") from None


class Call:
    def __init__(
        self, entry: Entry, values: tuple[Any, ...], keywords: dict[str, Any], waits: bool
    ) -> None:
        self.entry = entry
        self.declaration = entry._declaration
        self.parameters = self.declaration.parameters
        self.values: list[Any] = [*values, *[None] * (len(self.parameters) - len(values))]
        self.named = self.place_keywords(keywords, len(values))
        for index, value in enumerate(self.values):
            if type(value) not in READY:
                with self.blaming(index):
                    self.values[index] = classify(value)
        self.foreign = [value for value in self.values if isinstance(value, Foreign)]
        self.own = [value for value in self.values if isinstance(value, Array)]
        self.tensors = self.find_tensors()
        self.context = self.choose_context()
        self.context.refuse_beside_recording()
        self.captured = self.context.capturing_stream()
        self.stream = self.choose_stream()
        # Nothing runs during a capture, so there a call is a launch.
        self.waits = waits and not self.captured
        self.copies: NativeCopies | None = None
        self.items = [self.make_item(index) for index in range(len(self.values))]

    def refusal(self, index: int, problem: str) -> RefusedError:
        name = f"`{self.parameters[index].name}`" if index < len(self.parameters) else index + 1
        return RefusedError(f"the argument {name} of `{self.declaration.name}` {problem}")

    @contextmanager
    def blaming(self, index: int) -> Iterator[None]:
        try:
            yield
        except (BufferError, RefusedError) as problem:
            raise self.refusal(index, f"cannot be used: {problem}") from None

    def place_keywords(self, keywords: dict[str, Any], placed: int) -> list[tuple[str, Any]]:
        """Gives back the sizes, and the mistakes, which Ambi has the words for."""
        rest = []
        for name, value in keywords.items():
            index = self.declaration.places.get(name, -1)
            if index >= placed:
                self.values[index] = value
            else:
                is_size = isinstance(value, (int, np.integer)) and 0 <= int(value) < 2**63
                rest.append((name, int(value) if is_size else None))
        return rest

    def find_tensors(self) -> dict[int, Any]:
        """PyTorch's, whether they are given as they are or as Arrays."""
        return {
            index: value._tensor
            for index, value in enumerate(self.values)
            if isinstance(value, (Array, Foreign)) and value._tensor is not None
        }

    def choose_context(self) -> Context:
        if self.entry._context or self.own:
            return self.entry._context or self.own[0]._context
        return _context.shared(next((value.gpu.id for value in self.foreign if value.gpu), None))

    def choose_stream(self) -> _core.Handle:
        streams = (
            self.captured,
            self.entry._stream,
            *(value.callers_stream(self.context) for value in self.foreign),
            *(array._settle() for array in self.own if array._context is self.context),
        )
        return next(filter(None, streams), self.context.stream)

    def make_item(self, index: int) -> Any:
        value = self.values[index]
        if isinstance(value, Foreign):
            with self.blaming(index):
                value = self.values[index] = self.borrow(value)
        if not isinstance(value, np.ndarray):
            return None if isinstance(value, Literal) else value
        if not value.dtype.isnative:
            self.copies = self.copies or NativeCopies(self.values)
            with self.blaming(index):
                value = self.values[index] = self.copies.take(index, self.is_written)
        # Ambi takes any layout for a view, but only C's for a value.
        if index < len(self.parameters) and self.parameters[index].mode == VALUE:
            value = np.asarray(value, order="C")
        try:
            return host_view(value, 0 if value.flags.writeable else READ_ONLY)
        except ValueError as problem:
            raise self.refusal(index, f"cannot be used: {problem}") from None

    def borrow(self, value: Foreign) -> Array | NDArray[Any]:
        if value.gpu is None:
            return value.on_host()
        return value.on_device(self.context, self.stream)

    def is_written(self, index: int) -> bool:
        return index < len(self.parameters) and self.parameters[index].mode >= OUT

    def prepare(self) -> None:
        try:
            self.prepared = self.entry._prepare(self.context.handle, self.items)
        except CompileError as error:
            advise(error, self.entry._compiled)
            raise

    def infer_complex(self) -> None:
        """In `x: T[...n]` Ambi takes a complex array's lanes for one more of the leading axes."""
        for index, (parameter, value) in enumerate(zip(self.parameters, self.values)):
            is_complex = isinstance(value, (Array, np.ndarray)) and value.dtype.kind == "c"
            name = parameter.type.partition("[")[0]
            is_open = name in self.declaration.type_places and "[" not in self.entry._spelling
            if is_complex and is_open and not self.element(index).shape:
                self.entry = self.entry[f"{name} = {spell(value.dtype)}"]
                # If the type must be a number, the refusal of the array says more.
                with suppress(CompileError):
                    self.prepare()

    def run(self) -> Any:
        self.prepare()
        self.infer_complex()
        for index, value in enumerate(self.values[: len(self.parameters)]):
            if isinstance(value, Literal):
                self.items[index] = self.pack(index, value.value)
            elif isinstance(value, (Array, np.ndarray)):
                self.check_element(index, value.dtype)
            if not self.waits:
                self.check_on_device(index)
        for index in self.tensors:
            self.check_gradient(index)
        if self.context.autotuner and not self.captured:
            self.context.autotuner.tune(self)
        outputs = self.make_outputs()
        for index in filter(self.is_written, self.tensors):
            _autograd.note_write(self.tensors[index])
        _core.run(self.prepared, self.stream, self.items, self.named, self.waits)
        if self.copies:
            self.copies.give_back()
        if not self.waits:
            self.hold_back_lenders()
        results = tuple(self.finish(output) for output in outputs)
        return results if len(results) > 1 else results[0] if results else None

    def element(self, index: int) -> DType:
        return from_description(_core.parameter(self.prepared, index)[0])

    def pack(self, index: int, value: Any) -> _core.View:
        if self.is_written(index):
            raise self.refusal(index, f"is a {type(value).__name__}, but must be an array")
        description, rank, has_leading_axes = _core.parameter(self.prepared, index)
        element = from_description(description)
        found, least = _literals.rank_of(value, element, rank), rank - has_leading_axes
        wanted = max(found, least) if has_leading_axes else rank
        try:
            return host_view(_core.exactly(_literals.pack, value, element, wanted))
        except ValueError as problem:
            if found != wanted and not element.shape and layout_of(element).is_plain:
                more = " or more" if has_leading_axes else ""
                raise self.refusal(
                    index, f"has rank {found}, but must have rank {least}{more}"
                ) from None
            raise self.refusal(index, str(problem)) from None

    def check_element(self, index: int, dtype: DType) -> None:
        """Ambi sees only the size of a struct, and a complex number as one more axis."""
        if layout_of(dtype).is_plain:
            return
        element = self.element(index)
        wanted = element.base if layout_of(dtype).kind == STRUCT else as_complex(element)
        if wanted is None or dtype != wanted:
            raise self.refusal(index, f"has elements of {dtype}, but they must be {element}")

    def check_gradient(self, index: int) -> None:
        """Integers have no gradient, so an entry that writes nothing else loses none."""
        try:
            _autograd.check_untracked(self.tensors[index])
        except BufferError as problem:
            written = filter(self.is_written, range(len(self.parameters)))
            if any(holds_floats(self.element(at)) for at in written):
                raise self.refusal(index, f"cannot be used: {problem}") from None

    def check_on_device(self, index: int) -> None:
        value = self.values[index]
        is_view = self.parameters[index].mode and index != self.declaration.result
        if is_view and value is not None and not isinstance(value, Array):
            if self.captured:
                raise self.refusal(index, "is on the host, and a graph is being captured")
            raise self.refusal(
                index, "is on the host, and a launch copies nothing: pass an Array, or call it"
            )

    def make_outputs(self) -> list[Any]:
        omitted = [
            index
            for index, parameter in enumerate(self.parameters)
            if parameter.mode == OUT and self.values[index] is None
        ]
        shapes = _core.shapes(self.prepared, self.items, self.named) if omitted else []
        return [self.make_output(index, shapes[index]) for index in omitted]

    def make_output(self, index: int, dimensions: list[int]) -> Any:
        element = self.element(index)
        arrays = [value for value in self.values if isinstance(value, (Array, np.ndarray))]
        is_complex = self.entry._is_complex or any(array.dtype.kind == "c" for array in arrays)
        if element.shape and is_complex:
            paired = as_complex(element)
            element = element if paired is None else paired
        shape, dtype = (*dimensions, *element.shape), element.base
        is_result = index == self.declaration.result
        on_device = not self.waits or any(isinstance(array, Array) for array in arrays)
        lender = None if is_result or layout_of(dtype).kind == STRUCT else self.lender(on_device)
        output = lender.library.allocate(lender.array, shape, dtype) if lender else None
        if output is not None:
            memory = self.borrow(Foreign(output))
        elif on_device and not is_result:
            output = memory = allocate(self.context, self.stream, shape, dtype)
            self.own.append(output)
        else:
            output = memory = np.empty(shape, dtype)
        fresh = memory._view(flags=FRESH) if isinstance(memory, Array) else None
        self.items[index] = host_view(memory, FRESH) if isinstance(memory, np.ndarray) else fresh
        return output

    def lender(self, on_device: bool) -> Foreign | None:
        """The argument whose library the outputs are to be of."""
        alike = (value for value in self.foreign if (value.gpu is not None) == on_device)
        return next(alike, None)

    def finish(self, output: Any) -> Any:
        if isinstance(output, np.ndarray) and not output.ndim:
            return output[()]
        if isinstance(output, (Array, np.ndarray)) and layout_of(output.dtype).kind != STRUCT:
            lender = self.lender(isinstance(output, Array))
            return lender.library.adopt(lender.array, output) if lender else output
        return output

    def hold_back_lenders(self) -> None:
        """A library's later work must follow a launch that went to another stream than its own."""
        for array in self.own:
            array._settle()
        for stream in {value.callers_stream(self.context) for value in self.foreign}:
            if stream is not None and stream is not self.stream and not self.captured:
                _core.after(stream, _core.record(self.stream))
