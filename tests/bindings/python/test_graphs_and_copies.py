"""Ambi's own graphs, and pinned memory."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ambi
from harness import ROOT

program = ambi.compile_file(ROOT / "tests/bindings/behaviours.ambi")


@pytest.fixture
def opened(device):
    return ambi.Device(device)


def test_a_graph_runs_at_each_replay_and_not_before(opened):
    x, y = opened.array([1, 2], np.float32), opened.zeros(2, np.float32)
    program.saxpy.on(ambi.Stream(opened)).launch(0, y.copy(), x)
    with ambi.Graph(opened) as graph:
        program.saxpy.launch(1, x, y)
        program.saxpy.on(ambi.Stream(opened))(1, x, y)
        squares, count = program.square(y), opened.zeros(2, np.float32)
        program.saxpy.launch(1, squares, count)
        x[::-1] = x
    assert y.tolist() == [0, 0]
    del squares
    gc.collect()
    graph.launch()
    assert (y.tolist(), count.tolist(), x.tolist()) == ([2, 4], [4, 16], [2, 1])
    x.copy_from(np.float32([1, 0]), stream=opened.stream)
    graph.launch()
    assert (y.tolist(), count.tolist()) == ([4, 4], [16, 16])


def test_what_would_wait_is_refused_and_other_threads_go_on(opened):
    x, other = opened.array([3], np.float32), opened.array([4], np.float32)
    with ambi.Graph(opened) as graph, ThreadPoolExecutor() as pool:
        for use in (
            x.numpy,
            graph.launch,
            ambi.Graph(opened).__enter__,
            lambda: program.square(np.float32([1]), x),
        ):
            with pytest.raises(ambi.Error, match="graph"):
                use()
        assert repr(x).startswith("<ambi.Array of float32")
        assert pool.submit(lambda: program.square(other).tolist()).result() == [16]
        y = program.square(x)
    graph.launch()
    assert y.tolist() == [9]


def test_a_replay_faults_at_the_next_wait(opened):
    x = opened.array([1], np.int32)
    with ambi.Graph(opened) as graph:
        program.pick(x, 3)
    graph.launch()
    with pytest.raises(ambi.Fault, match="out of range"):
        opened.wait()


def test_a_recording_that_raises_makes_no_graph(opened):
    x = opened.zeros(1, np.int32)
    with pytest.raises(KeyError), ambi.Graph(opened) as graph:
        x.fill(1)
        raise KeyError
    with pytest.raises(ambi.RefusedError, match="not recorded"):
        graph.launch()
    x.fill(2)
    assert x.tolist() == [2]


def test_rows_of_pinned_memory_go_and_come_on_their_own_streams(opened):
    given, taken = opened.pinned((2, 1000), np.float32), opened.pinned((2, 1000), np.float32)
    assert not given.any()
    given[:] = np.arange(2000).reshape(2, -1)
    for row, x in enumerate((opened.zeros(1000, "f4"), opened.zeros(2000, "f4")[::-2])):
        stream = ambi.Stream(opened)
        x.copy_from(given[row], stream=stream)
        program.square.launch(x).copy_to(taken[row], stream=stream)
        assert x.stream == stream
    opened.wait()
    assert np.array_equal(taken, given**2)


def test_a_copy_to_the_host_takes_any_layout(opened):
    x = opened.array([1, 2], np.int32)
    for target in (np.zeros(4, "i4")[::2], np.zeros(2, ">i4"), opened.pinned(2, "i4")[::-1]):
        x.copy_to(target, stream=opened.stream)
        assert target.tolist() == [1, 2]
    for target in (np.zeros(2, "f4"), np.broadcast_to(np.int32(0), 2)):
        with pytest.raises(ValueError, match="cannot copy|read-only"):
            x.copy_to(target)
    assert opened.pinned((0, 3), "i4").shape == (0, 3)


def test_work_for_another_device_is_refused_while_recording():
    x = ambi.device("sim").array([1, 2], np.float32)
    with pytest.raises(ambi.RefusedError, match="another device"), ambi.Graph("sim:warp=8"):
        program.square.launch(x)
