"""Captures a graph on the stand-in for CUDA's driver, which keeps to CUDA's rules and replays fills
and copies. A library that has just enough of CuPy's shape does the capturing."""

import contextlib
import ctypes
import gc
import sys
from ctypes import byref, c_void_p
from types import SimpleNamespace

import numpy as np
import pytest

import ambi

gpu, storage = ambi.device("cuda:0"), ambi.Device("cuda:0")
driver = ctypes.CDLL("libcuda.so.1")
move = ambi.compile("host fn move(in x: i32[n], out y: i32[n]) { copy(y, x); }").move


def call(function, *arguments):
    driver.cuCtxPushCurrent_v2()
    assert driver[function](*arguments) == 0, function
    driver.cuCtxPopCurrent_v2()


class Stream:
    def __init__(self, ptr):
        self.ptr = ptr

    def is_capturing(self):
        call("cuStreamIsCapturing", c_void_p(self.ptr), byref(status := ctypes.c_int()))
        return status.value != 0


class Theirs:
    device = contextlib.nullcontext()

    def __init__(self, values):
        self.memory = storage.array(values, np.int32)
        storage.wait()
        self.shape, self.strides = self.memory.shape, self.memory.strides
        self.dtype = self.memory.dtype
        self.data = SimpleNamespace(ptr=ambi._core.take_tensor(self.__dlpack__())[1], device_id=0)

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, **options):
        return ambi._core.export_tensor(self.memory, (2, 0), (0, 32), True, False)

    def tolist(self):
        return self.memory.tolist()


def from_dlpack(array):
    return SimpleNamespace(capsule=array.__dlpack__(stream=current[-1].ptr), values=array.tolist)


current = [Stream(0)]
cuda = SimpleNamespace(
    get_current_stream=lambda ordinal: current[-1], runtime=SimpleNamespace(is_hip=False)
)
sys.modules["cupy"] = SimpleNamespace(ndarray=Theirs, cuda=cuda, from_dlpack=from_dlpack)


@contextlib.contextmanager
def capture():
    stream, graph = c_void_p(), c_void_p()
    call("cuStreamCreate", byref(stream), 1)
    call("cuStreamBeginCapture_v2", stream, 0)
    current.append(Stream(stream.value))
    yield lambda: call("cuGraphLaunch", graph, None)
    current.pop()
    call("cuStreamEndCapture", stream, byref(graph))


def ours(values):
    return gpu.array(values, np.int32)


def check_each_way_joins_the_graph():
    ways = [move.launch, move, move.on(ambi.Stream(gpu)).launch, lambda x, y: move(y=y, x=x)]
    for make_x, make_y in ((ours, ours), (Theirs, Theirs), (Theirs, ours)):
        for run in ways:
            x, ys = make_x([1, 2]), [make_y([0, 0]) for _ in range(3)]
            with capture() as replay:
                for y in ys:
                    run(x, y)
            assert [y.tolist() for y in ys] == [[0, 0]] * 3
            replay()
            assert [y.tolist() for y in ys] == [[1, 2]] * 3
            assert make_y is Theirs or ys[2].stream.native == 0


def check_arrays_come_and_go():
    x, doomed = ours([1, 2]), [ours([0]).__dlpack__(), ambi.Stream(gpu), ambi.Device().array([1])]
    with capture() as replay:
        moved, zeros, filled = move(gpu.array(x)), gpu.empty(2, np.int32), ours([0, 0])
        filled.fill(3)
        moved.__dlpack__(stream=current[-1].ptr, copy=True)
        for use in (moved.numpy, gpu.wait, lambda: move(np.int32([1, 2]), moved)):
            with pytest.raises(ambi.Error, match="captur"):
                use()
        doomed.clear()
        gc.collect()
    for value in (5, 6):
        for array in (x, zeros, filled):
            array.fill(value)
        replay()
        assert [array.tolist() for array in (moved, zeros, filled)] == [[value] * 2, [0, 0], [3, 3]]


def check_an_output_is_lent_and_not_from_their_pool():
    x = Theirs([1, 2])
    with capture() as replay:
        y = move(x)
    replay()
    assert y.values() == [1, 2]


def check_the_cuda_array_interface():
    x = ours([[1, 2, 3], [4, 5, 6]])
    view = x.T[::-1]
    whole, part = x.__cuda_array_interface__, view.__cuda_array_interface__
    assert (whole["strides"], part["strides"], part["shape"]) == (None, (-4, 12), (3, 2))
    assert (part["data"], part["typestr"]) == ((whole["data"][0] + 8, False), "<i4")


def check_a_stream_is_not_forgotten_while_it_is_captured():
    ambi._context.MOST_BORROWED_STREAMS = 1
    x, y = Theirs([1]), ours([0])
    with capture() as replay:
        move(x, y)
        gpu._context.borrow_stream(0, None)
        move(x, y)
    replay()
    gpu.wait()
    assert y.tolist() == [1]


check_each_way_joins_the_graph()
check_arrays_come_and_go()
check_an_output_is_lent_and_not_from_their_pool()
check_the_cuda_array_interface()
check_a_stream_is_not_forgotten_while_it_is_captured()
