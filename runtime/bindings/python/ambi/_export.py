"""An Array's side of DLPack, as the array API standard lays it down."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

from . import _core, _libraries
from ._context import DEFAULT_STREAMS, Context
from ._info import DeviceType, Gpu
from ._types import BITS, DLPACK_CODES, READ_ONLY, host_view, name_of

if TYPE_CHECKING:
    from ._array import Array

# DLPack's word for "keep no order".
NO_STREAM = -1


class CopyNeededError(BufferError, ValueError):
    """The standard asks for the one where it describes `copy`, and for the other at `dl_device`."""


def place_of(context: Context) -> tuple[DeviceType, int]:
    backend, _, index = context.info.id.partition(":")
    if backend in ("cpu", "sim"):
        return DeviceType.OTHER, 0
    return (context.gpu.type if context.gpu else DeviceType.OPENCL), int(index)


def export(
    array: Array, stream: int | None, is_versioned: bool, place: tuple[int, int], copy: bool | None
) -> Any:
    code = DLPACK_CODES.get(name_of(array.dtype))
    if code is None:
        raise BufferError(f"DLPack has no type for the elements of {array._describe()}")
    if place == (DeviceType.CPU, 0):
        if copy is False:
            raise CopyNeededError("an Array reaches the host only by a copy")
        return _core.export_tensor(host_view(array.numpy()), place, code, is_versioned, True)
    gpu = array._context.gpu
    if gpu is None or place != gpu:
        raise BufferError(f"DLPack cannot share {array._describe()} there; numpy() copies it")
    if not copy and any(stride % array.dtype.itemsize for _, stride in array._axes.runs()):
        raise BufferError("DLPack counts strides in whole elements, and the array's are not")
    if array._flags & READ_ONLY and not is_versioned and not copy:
        raise BufferError("the array is read-only, and the borrower's DLPack cannot say so")
    lent = lend(array, gpu, native_of(stream, gpu), bool(copy))
    return _core.export_tensor(lent, place, code, is_versioned, bool(copy))


def cuda_interface(array: Array) -> tuple[_core.Handle, dict[str, Any]]:
    """Lends it as DLPack does to stream 0, and gives what keeps the memory alive too."""
    place = place_of(array._context)
    if (
        place[0] != DeviceType.CUDA
        or array.dtype.kind not in "biufc"
        or name_of(array.dtype) in BITS
    ):
        raise AttributeError(f"{array._describe()} has no __cuda_array_interface__")
    owner, address, *_, is_read_only = _core.take_tensor(export(array, None, True, place, False))
    return owner, {
        "version": 3,
        "data": (address, is_read_only),
        "typestr": array.dtype.str,
        "shape": array.shape,
        "strides": None if array._is_contiguous else array.strides,
        "stream": None,
    }


def native_of(stream: int | None, gpu: Gpu) -> int:
    native = gpu.stream_zero if stream is None else operator.index(stream)
    is_rocm = gpu.type == DeviceType.ROCM
    if native < NO_STREAM or native in ((1, 2) if is_rocm else (0,)):
        raise ValueError(
            f"{native} is no stream of DLPack's, in which {'ROCm' if is_rocm else 'CUDA'}'s "
            f"stream 0 is {gpu.stream_zero}"
        )
    return native


def lend(array: Array, gpu: Gpu, native: int, copy: bool) -> Array:
    """The borrower would never hear of a fault in what made the array, so the host waits for it."""
    stream = array._settle()
    if _libraries.capturing(gpu):
        # Nothing runs yet, so there is nothing to wait for.
        return array._copy(stream) if copy else array
    if native != NO_STREAM:
        _core.wait_stream(stream)
    borrower = borrowers_stream(array, gpu, native)
    lent = array._copy(borrower or stream) if copy else array
    if borrower:
        _core.lend(lent._buffer, borrower)
    elif copy:
        _core.wait_stream(lent._settle())
    return lent


def borrowers_stream(array: Array, gpu: Gpu, native: int) -> _core.Handle | None:
    """Only a stream that can be kept alive is used."""
    owners = dict.fromkeys(DEFAULT_STREAMS) | _libraries.current_streams(gpu)
    if native in owners:
        return array._context.borrow_stream(native, owners[native])
    own = array._buffer.parent
    return own if native == _core.native_stream(own) else None
