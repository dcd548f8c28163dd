"""Other libraries' arrays, taken through DLPack without a copy."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _autograd, _context, _core
from ._array import Array
from ._axes import Axes
from ._context import Context
from ._export import NO_STREAM
from ._info import DeviceType, Gpu
from ._libraries import Library, Torch, library_of
from ._tracing import untraced
from ._types import DLPACK_NAMES, READ_ONLY, DType, named

HOST_MEMORY = (DeviceType.CPU, DeviceType.CPU_PINNED, DeviceType.ROCM_PINNED)
GPU_MEMORY = {
    DeviceType.CUDA: DeviceType.CUDA,
    DeviceType.CUDA_MANAGED: DeviceType.CUDA,
    DeviceType.ROCM: DeviceType.ROCM,
}


class Tensor(NamedTuple):
    owner: _core.Handle
    address: int
    dtype: DType
    axes: Axes
    is_read_only: bool


class Foreign:
    """An array with `__dlpack__`. `gpu` is None if it is on the host."""

    def __init__(self, array: Any) -> None:
        self.array = array
        self.library: Library = library_of(array)
        self._tensor = array if isinstance(self.library, Torch) else None
        memory, index = self.library.place_of(array)
        if memory not in (*HOST_MEMORY, *GPU_MEMORY):
            raise BufferError("it is in neither the host's memory nor CUDA's or ROCm's")
        self.gpu = Gpu(GPU_MEMORY[memory], index) if memory in GPU_MEMORY else None

    def callers_stream(self, context: Context) -> _core.Handle | None:
        return context.current_stream(self.library) if self.gpu == context.gpu else None

    def take(self, **options: int) -> Tensor:
        capsule = self.library.export(self.array, **options)
        owner, address, code, shape, strides, is_read_only = _core.take_tensor(capsule)
        if code not in DLPACK_NAMES:
            raise BufferError(f"Ambi has no type for {getattr(self.array, 'dtype', code)}")
        is_read_only = is_read_only or not self.library.is_writable
        dtype = named(DLPACK_NAMES[code])
        axes = Axes.row_major(tuple(shape), dtype.itemsize)
        if strides:
            axes = Axes(axes.shape, self.library.strides_of(self.array, strides, dtype.itemsize))
        return Tensor(owner, address, dtype, axes, is_read_only)

    def on_host(self) -> NDArray[Any]:
        """As np.from_dlpack, which knows no bfloat16."""
        tensor = self.take()
        if 0 in tensor.axes.shape:
            return np.empty(tensor.axes.shape, tensor.dtype)
        interface = {
            "version": 3,
            "data": (tensor.address, tensor.is_read_only),
            "typestr": f"V{tensor.dtype.itemsize}",
            "shape": tensor.axes.shape,
            "strides": tensor.axes.strides,
        }
        holder = SimpleNamespace(owner=tensor.owner, __array_interface__=interface)
        return np.asarray(holder).view(tensor.dtype)

    def on_device(self, context: Context, launch: _core.Handle | None = None) -> Array:
        """For one launch on that stream, or else to last. It starts on its library's current
        stream, and a library that has none orders its work before the stream that it is told of."""
        assert self.gpu
        if self.gpu != context.gpu:
            raise BufferError(f"it is on {self.gpu.id}, not on {context.info.id}")
        stream = current = self.callers_stream(context)
        if stream is None:
            # Work that is outside a capture would spoil it.
            stream = launch if launch and not context.capturing_stream() else context.stream
        tensor = self.take(
            stream=NO_STREAM if current else _core.native_stream(stream) or self.gpu.stream_zero
        )
        self.library.hasten(type(self.array))
        lowest, size = tensor.axes.reach(tensor.dtype.itemsize)
        address, axes = tensor.address + lowest, tensor.axes._replace(offset=-lowest)
        is_in_order = current and current is launch and not tensor.is_read_only
        buffer = _core.wrap_in_order(stream, address, size) if is_in_order else None
        buffer = buffer or _core.wrap_buffer(stream, address, size, tensor.owner)
        flags = READ_ONLY if tensor.is_read_only else 0
        return Array(context, buffer, axes, tensor.dtype, flags, self._tensor)


@untraced
def borrow(array: Any) -> Array | NDArray[Any]:
    """Where it is, and on its library's current stream."""
    foreign = Foreign(array)
    if foreign._tensor is not None:
        _autograd.check_untracked(foreign._tensor)
    if foreign.gpu is None:
        return foreign.on_host()
    context = _context.shared(foreign.gpu.id)
    return foreign.on_device(context)
