"""What DLPack leaves unsaid about PyTorch, CuPy and JAX. None is imported unless it is in use."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np

from . import _autograd, _core
from ._info import DeviceType, Gpu
from ._types import SCALARS, DType, name_of, of_kind


class Library:
    """Any library whose arrays have `__dlpack__`."""

    is_writable = True

    def place_of(self, array: Any) -> Any:
        return array.__dlpack_device__()

    def export(self, array: Any, **options: int) -> object:
        try:
            return array.__dlpack__(max_version=(1, 0), **options)
        except TypeError:
            return array.__dlpack__(**options)

    def strides_of(self, array: Any, exported: list[int], size: int) -> tuple[int, ...]:
        """In bytes."""
        return tuple(stride * size for stride in exported)

    def gpu_type(self) -> DeviceType | None:
        """Whose streams its own are. A build for ROCm goes on saying `cuda` in its interface."""
        return None

    def current_stream(self, ordinal: int) -> tuple[int, object] | None:
        """The stream that the caller's work goes to, and what keeps it alive."""
        return None

    def is_capturing(self, ordinal: int) -> bool:
        """Whether that stream is being captured into a graph."""
        return False

    def allocate(self, like: Any, shape: tuple[int, ...], dtype: DType) -> Any:
        """A new array beside `like`, or None if Ambi is to make it."""
        return None

    def adopt(self, like: Any, array: Any) -> Any:
        """The library's form, beside `like`, of an array that Ambi made, if it has one."""
        return array

    def hasten(self, kind: type) -> None:
        """Lets the extension read arrays of this very type by itself."""


class Torch(Library):
    def place_of(self, array: Any) -> Any:
        """It would export some tensors that have no memory, with addresses that lead nowhere."""
        try:
            has_memory = array.untyped_storage().data_ptr() or not array.numel()
        except RuntimeError:
            has_memory = False
        if not has_memory or array.is_meta:
            raise BufferError(
                "it has no dense memory of its own, as when it is sparse, fake or in a torch.func "
                "transform"
            )
        return super().place_of(array)

    def export(self, array: Any, **options: int) -> object:
        if array.is_neg():
            raise BufferError("its negation is pending: call resolve_neg()")
        array = array.detach() if array.requires_grad else array
        # It exports only from its current device.
        with sys.modules["torch"].cuda.device(array.device) if array.is_cuda else nullcontext():
            return super().export(array, **options)

    def gpu_type(self) -> DeviceType:
        return DeviceType.ROCM if sys.modules["torch"].version.hip else DeviceType.CUDA

    def current_stream(self, ordinal: int) -> tuple[int, object]:
        stream = sys.modules["torch"].cuda.current_stream(ordinal)
        return stream.cuda_stream, stream

    def is_capturing(self, ordinal: int) -> bool:
        cuda = sys.modules["torch"].cuda
        return bool(cuda.is_current_stream_capturing() and cuda.current_device() == ordinal)

    def allocate(self, like: Any, shape: tuple[int, ...], dtype: DType) -> Any:
        torch = sys.modules["torch"]
        return torch.empty(shape, dtype=getattr(torch, name_of(dtype)), device=like.device)

    def hasten(self, kind: type) -> None:
        torch = sys.modules["torch"]
        if kind not in _core.libraries and kind in (torch.Tensor, torch.nn.Parameter):
            api = getattr(kind, "__dlpack_c_exchange_api__", None)
            if type(api).__name__ == "PyCapsule":
                _autograd.hasten()
                described = (api, self.gpu_type(), self.allocator(), torch.empty_like)
                _core.libraries.setdefault(kind, described)
                _core.unmet.pop("torch", None)

    def allocator(self) -> Callable[[Any, tuple[int, ...], int], Any]:
        """For the extension. Parsing a device would cost `torch.empty` more than allocating."""
        torch = sys.modules["torch"]
        dtypes = {kind: getattr(torch, each.numpy_name, None) for kind, each in SCALARS.items()}
        return lambda like, shape, kind: like.new_empty(shape, dtype=dtypes[kind])


class CuPy(Library):
    def export(self, array: Any, **options: int) -> object:
        with array.device:
            return super().export(array, **options)

    def strides_of(self, array: Any, exported: list[int], size: int) -> tuple[int, ...]:
        """They need not be whole elements, which is all that DLPack can say."""
        return tuple(array.strides)

    def gpu_type(self) -> DeviceType:
        return DeviceType.ROCM if sys.modules["cupy"].cuda.runtime.is_hip else DeviceType.CUDA

    def current_stream(self, ordinal: int) -> tuple[int, Any]:
        stream = sys.modules["cupy"].cuda.get_current_stream(ordinal)
        return stream.ptr, stream

    def is_capturing(self, ordinal: int) -> bool:
        native, stream = self.current_stream(ordinal)
        try:
            return bool(native and stream.is_capturing())
        except RuntimeError:
            # Its builds for ROCm that cannot capture refuse the question too.
            if self.gpu_type() == DeviceType.ROCM:
                return False
            raise

    def allocate(self, like: Any, shape: tuple[int, ...], dtype: DType) -> Any:
        """Its pool knows nothing of graphs: it would spoil a capture by growing, and would reuse
        memory that replays still write."""
        if capturing(Gpu(self.gpu_type(), like.data.device_id)):
            return None
        return self.empty(like, shape, dtype)

    def empty(self, like: Any, shape: tuple[int, ...], dtype: DType) -> Any:
        with like.device:
            return sys.modules["cupy"].empty(shape, dtype)

    def adopt(self, like: Any, array: Any) -> Any:
        with like.device:
            return sys.modules["cupy"].from_dlpack(array)

    def hasten(self, kind: type) -> None:
        cupy = sys.modules["cupy"]
        if kind is cupy.ndarray:
            described = (
                cupy.cuda.get_current_stream,
                self.gpu_type(),
                lambda like, shape, kind: self.empty(like, shape, of_kind(kind)),
                lambda model: self.empty(model, model.shape, model.dtype),
            )
            _core.libraries.setdefault(kind, described)
            _core.unmet.pop("cupy", None)


class Jax(Library):
    """Its arrays never change, though it exports them as if they could."""

    is_writable = False

    def adopt(self, like: Any, array: Any) -> Any:
        jax = sys.modules["jax"]
        # Outside its 64-bit mode it would narrow the elements, and say nothing.
        if jax.dtypes.canonicalize_dtype(array.dtype) != array.dtype:
            return array
        # NumPy's DLPack has no bfloat16.
        if isinstance(array, np.ndarray):
            return jax.device_put(array, like.device)
        return jax.numpy.from_dlpack(array)


TORCH, CUPY, OTHER = Torch(), CuPy(), Library()
KNOWN = (("torch", "Tensor", TORCH), ("cupy", "ndarray", CUPY), ("jax", "Array", Jax()))
_core.unmet.update(torch=None, cupy=None)


def library_of(array: object) -> Library:
    for module, kind, library in KNOWN:
        if isinstance(array, getattr(sys.modules.get(module), kind, ())):
            return library
    return OTHER


def using(gpu: Gpu) -> list[Library]:
    """Those with a current stream there. Another thread may be halfway through importing one."""
    found: list[Library] = []
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and getattr(getattr(torch, "cuda", None), "is_initialized", bool)():
        TORCH.hasten(torch.Tensor)
        found.append(TORCH)
    if cupy and hasattr(cupy, "ndarray") and hasattr(cupy, "cuda"):
        CUPY.hasten(cupy.ndarray)
        found.append(CUPY)
    return [library for library in found if library.gpu_type() == gpu.type]


def current_streams(gpu: Gpu) -> dict[int, object]:
    """Each one's, with what keeps it alive."""
    return dict(filter(None, (library.current_stream(gpu.ordinal) for library in using(gpu))))


def capturing(gpu: Gpu | None) -> Library | None:
    """The one that is capturing a graph on this thread and GPU."""
    if gpu is not None:
        for library in using(gpu):
            if library.is_capturing(gpu.ordinal):
                return library
    return None
