"""Each function checks ROCm's arrays, in a process of its own: `on_the_mock_of_hip.py FUNCTION`."""

import sys

import numpy as np
import pytest
import rocm_stand_ins as theirs
from rocm_stand_ins import ROCM, Lender, Stream, last_stream

import ambi

program = ambi.compile("""
kernel twice(in x: i32[n], out y: i32[n]) for i in n { y[i] = 2 * x[i]; }
kernel gather(in x: i32[n], out y: i32[n]) for i in n { y[i] = x[x[i]]; }
""")
twice, gpu = program.twice, ambi.device("hip:0")


def pass_in_place_on_the_current_stream(array):
    for stream in (Stream(0), Stream()):
        with stream:
            x, y = array([1, 2]), array([0, 0])
            twice.launch(x=x, y=y)
            assert (last_stream(), y.tolist(), x.streams) == (stream.ptr, [2, 4], [-1])
            twice.launch(y, x)  # the quick way, which asks for no capsule
            assert (last_stream(), x.tolist(), x.streams) == (stream.ptr, [4, 8], [-1])
            made = twice(x)
            assert (last_stream(), type(made), made.tolist()) == (stream.ptr, array, [8, 16])
            assert twice.launch(x).tolist() == [8, 16] and x.streams == [-1]
            ambi.from_dlpack(x).fill(7)
            assert x.tolist() == [7, 7]
    assert gpu.counters.uploaded == gpu.counters.downloaded == 0

    x, y = array([3], 1), array([0], 1)
    for _ in range(2):
        twice.launch(x, y)
    assert y.tolist() == [6] and ambi.device("hip:1").counters.bytes_held == 0
    with pytest.raises(ambi.RefusedError, match="it is on hip:1, not on hip:0"):
        twice.launch(array([1]), y)
    program.gather.launch(array([5]), array([0]))
    with pytest.raises(ambi.Fault, match="index 5"):
        gpu.wait()


def pass_with_strides(array):
    twice.launch(array([0]), array([0]))
    for is_quick, run in ((False, lambda x, y: twice(x, y=y)), (True, twice), (True, twice.launch)):
        a = array([[1, 0], [2, 0], [3, 0]])
        x, y = a[::-1, 0], a[:, 1]
        run(x, y)
        gpu.wait()
        assert (a.tolist(), x.streams) == ([[1, 6], [2, 4], [3, 2]], [] if is_quick else [-1])
        with pytest.raises(ambi.RefusedError, match="overlap"):
            run(x[:2], a[:2, 0])
    assert gpu.counters.uploaded == gpu.counters.downloaded == 0


def pytorchs_strides():
    pass_with_strides(theirs.install_torch())


def cupys_strides():
    pass_with_strides(theirs.install_cupy())


def pytorch():
    pass_in_place_on_the_current_stream(theirs.install_torch())


def cupy():
    pass_in_place_on_the_current_stream(theirs.install_cupy())


def pytorchs_graph():
    tensor = theirs.install_torch()
    x, y, ours = tensor([1, 2]), tensor([0, 0]), [gpu.zeros(2, np.int32) for _ in range(2)]
    gpu.wait()
    with theirs.capture() as replay:
        twice.launch(x, y)
        twice.launch(y, ours[0])
        twice.launch(*ours)
    assert ours[1].tolist() == [0, 0]
    replay()
    assert ours[1].tolist() == [8, 16]


def an_assignment_joins_a_graph():
    theirs.install_torch()
    a = gpu.array(range(12), np.int32)
    gpu.wait()
    with theirs.capture() as replay:
        a[::-1] = a
        a[::2] = -1
    assert a.tolist() == list(range(12))
    replay()
    assert a.tolist() == [-1, 10, -1, 8, -1, 6, -1, 4, -1, 2, -1, 0]


def ambis_graph_keeps_in_order_with_a_library():
    tensor = theirs.install_torch()
    x = tensor([1, 2])
    with ambi.Graph(gpu) as graph:
        y = twice(twice(x))
    assert y.tolist() == [-1, -1]
    with Stream():
        graph.launch()
    assert (type(y), y.tolist(), last_stream() != 0) == (tensor, [4, 8], True)
    with theirs.capture(), pytest.raises(ambi.RefusedError, match="being captured"):
        graph.launch()


def a_library_with_no_stream():
    x = Lender([1, 2])
    assert twice(x).tolist() == [2, 4] and x.streams == [gpu.stream.native]
    theirs.install_cupy()
    twice(x, theirs.Ndarray([0, 0]))
    assert x.streams[1:] == [0]


def lending():
    array = ambi.device("hip:1").array([1, 2], np.int32)
    assert array.__dlpack_device__() == (ROCM, 1)
    for stream in (None, -1, 0, array.stream.native):
        owner, address, *_ = ambi._core.take_tensor(array.__dlpack__(stream=stream))
        assert list((theirs.c_int32 * 2).from_address(address)) == [1, 2]
    _, last, _, shape, strides, _ = ambi._core.take_tensor(array[::-1].__dlpack__())
    assert (last - address, shape, strides) == (4, [2], [-1])
    for stream in (1, 2, -2):
        with pytest.raises(ValueError, match="ROCm's stream 0 is 0"):
            array.__dlpack__(stream=stream)
    with pytest.raises(BufferError):
        array.__dlpack__(dl_device=(2, 1))


def cudas_streams_are_not_taken_for_hips():
    theirs.install_cupy(is_hip=False)
    x, y = gpu.array([1], np.int32), gpu.zeros(1, np.int32)
    with Stream(0xBAD):
        twice.launch(x, y)
        gpu.wait()
    assert (last_stream(), y.tolist()) == (gpu.stream.native, [2])


globals()[sys.argv[1]]()
