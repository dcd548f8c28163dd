"""Just enough of PyTorch and CuPy, as their sources say that their builds for ROCm behave: both go
on saying `cuda`, export as kDLROCM, and call stream 0 by that number. They need the mock of HIP."""

import contextlib
import ctypes
import sys
from ctypes import CFUNCTYPE, POINTER, byref, c_int, c_int32, c_uint32, c_void_p, py_object
from types import SimpleNamespace

import numpy as np

import ambi

ROCM = 10
storage = {ordinal: ambi.Device(f"hip:{ordinal}") for ordinal in (0, 1)}
hip = ctypes.CDLL("libamdhip64.so.6")
python = ctypes.pythonapi
python.PyCapsule_New.restype = py_object
python.PyCapsule_GetPointer.restype = c_void_p


def call(function, *arguments):
    assert hip[function](*arguments) == 0, function


def last_stream():
    return c_void_p.in_dll(hip, "hip_mock_last_stream").value or 0


class Stream:
    def __init__(self, native=None):
        if native is None:
            call("hipStreamCreateWithFlags", byref(made := c_void_p()), 1)
        self.ptr = self.cuda_stream = made.value if native is None else native

    def __enter__(self):
        current.append(self)
        return self

    def __exit__(self, *failure):
        current.pop()

    def is_capturing(self):
        raise RuntimeError("This function is not supported on HIP")


current = [Stream(0)]


def is_current_stream_capturing():
    call("hipStreamIsCapturing", c_void_p(current[-1].ptr), byref(status := c_int()))
    return status.value != 0


@contextlib.contextmanager
def capture():
    graph = c_void_p()
    with Stream() as stream:
        call("hipStreamBeginCapture", c_void_p(stream.ptr), 0)
        yield lambda: call("hipGraphLaunch", graph, None)
        call("hipStreamEndCapture", c_void_p(stream.ptr), byref(graph))


class Place(contextlib.nullcontext):
    def __init__(self, ordinal):
        super().__init__()
        self.index = ordinal


class Lender:
    """A library with no current stream. `streams` has those that it was asked to export to."""

    def __init__(self, values, ordinal=0):
        is_view = isinstance(values, ambi.Array)
        self.memory = values if is_view else storage[ordinal].array(values, np.int32)
        storage[ordinal].wait()
        self.device, self.streams = Place(ordinal), []
        self.address = ambi._core.take_tensor(self.capsule())[1]

    def capsule(self):
        return ambi._core.export_tensor(self.memory, self.__dlpack_device__(), (0, 32), True, False)

    def __dlpack_device__(self):
        return ROCM, self.device.index

    def __dlpack__(self, stream=None, max_version=None):
        assert stream not in (1, 2), f"unsupported stream on ROCm: {stream}"
        self.streams.append(stream)
        return self.capsule()

    def __getitem__(self, index):
        return type(self)(self.memory[index], self.device.index)

    def tolist(self):
        return self.memory.tolist()


class Ndarray(Lender):
    def __init__(self, values, ordinal=0):
        super().__init__(values, ordinal)
        self.shape, self.strides = self.memory.shape, self.memory.strides
        self.dtype = self.memory.dtype
        self.data = SimpleNamespace(ptr=self.address, device_id=ordinal)


class ExchangeApi(ctypes.Structure):
    _fields_ = [
        ("version", c_uint32 * 2),
        ("unused", c_void_p * 4),
        ("describe", CFUNCTYPE(c_int, py_object, c_void_p)),
        ("stream", CFUNCTYPE(c_int, c_int32, c_int32, POINTER(c_void_p))),
    ]


def describe(tensor, place):
    """The DLTensor, of 48 bytes, follows 32 of a DLManagedTensorVersioned."""
    tensor.described = py_object(tensor.capsule())
    ctypes.memmove(
        place, python.PyCapsule_GetPointer(tensor.described, b"dltensor_versioned") + 32, 48
    )
    return 0


def tell_stream(kind, ordinal, place):
    place[0] = current[-1].ptr if kind == ROCM else None
    return 0


KINDS = dict(ExchangeApi._fields_)
API = ExchangeApi((1, 0), describe=KINDS["describe"](describe), stream=KINDS["stream"](tell_stream))
API_NAME = b"dlpack_exchange_api"


class Tensor(Lender):
    __dlpack_c_exchange_api__ = python.PyCapsule_New(byref(API), API_NAME, None)
    is_cuda, is_meta, requires_grad = True, False, False

    def untyped_storage(self):
        return SimpleNamespace(data_ptr=lambda: self.address)

    def new_empty(self, shape, dtype):
        return Tensor(np.full(shape, -1), self.device.index)

    def is_neg(self):
        return False

    def is_inference(self):
        return False


def install_cupy(is_hip=True):
    cuda = SimpleNamespace(
        get_current_stream=lambda ordinal: current[-1], runtime=SimpleNamespace(is_hip=is_hip)
    )
    sys.modules["cupy"] = SimpleNamespace(
        ndarray=Ndarray, cuda=cuda, empty=lambda shape, dtype: Ndarray(np.full(shape, -1))
    )
    return Ndarray


def install_torch():
    forward_ad = SimpleNamespace(
        _current_level=-1, unpack_dual=lambda tensor: SimpleNamespace(tangent=None)
    )
    sys.modules["torch"] = SimpleNamespace(
        Tensor=Tensor,
        nn=SimpleNamespace(Parameter=None),
        _C=None,
        version=SimpleNamespace(hip="6.3.42134", cuda=None),
        int32=None,
        empty=lambda shape, dtype, device: Tensor(np.full(shape, -1), device.index),
        empty_like=lambda model: model.new_empty(model.memory.shape, None),
        is_grad_enabled=lambda: True,
        autograd=SimpleNamespace(
            forward_ad=forward_ad, graph=SimpleNamespace(increment_version=id)
        ),
        cuda=SimpleNamespace(
            is_initialized=lambda: True,
            device=lambda place: place,
            current_device=lambda: 0,
            current_stream=lambda ordinal: current[-1],
            is_current_stream_capturing=is_current_stream_capturing,
        ),
    )
    return Tensor
