"""Ambi's work inside a CUDA graph that PyTorch or CuPy captures."""

import contextlib
import gc
import sys

import numpy as np
import pytest

import ambi
from harness import ROOT, STAND_INS, library_path, need, run

PATH = ROOT / "tests/bindings/behaviours.ambi"
program = ambi.compile_file(PATH)
gather = ambi.compile(
    "kernel gather(in x: f32[m], in at: i64[n], out y: f32[n]) for i in n { y[i] = x[at[i]]; }"
).gather


class Torch:
    def __init__(self):
        self.module = pytest.importorskip("torch")
        self.module.cuda.init()

    def array(self, values):
        return self.module.as_tensor(values, device="cuda")

    @contextlib.contextmanager
    def capture(self):
        graph = self.module.cuda.CUDAGraph()
        with self.module.cuda.graph(graph, stream=self.module.cuda.Stream()):
            yield
        self.replay = graph.replay

    def dawdle(self):
        self.module.cuda._sleep(20_000_000)


class CuPy:
    def __init__(self):
        self.module = pytest.importorskip("cupy")
        self.array = self.module.asarray

    @contextlib.contextmanager
    def capture(self):
        self.module.cuda.Device().synchronize()
        with self.module.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture(self.module.cuda.runtime.streamCaptureModeGlobal)
            try:
                yield
            finally:
                graph = stream.end_capture()
        self.replay = graph.launch

    def dawdle(self):
        self.module.zeros(1 << 28, np.uint8).fill(1)


@pytest.fixture(params=[Torch, CuPy])
def library(request):
    need("cuda")
    return request.param()


@pytest.fixture
def gpu():
    need("cuda")
    return ambi.device("cuda:0")


@pytest.fixture(params=["theirs", "ours"])
def array(request, library, gpu):
    return library.array if request.param == "theirs" else gpu.array


def assign(target, values, library):
    if isinstance(target, ambi.Array):
        target.copy_from(values)
    else:
        target[...] = library.array(values)


def ones():
    return np.ones(4, np.float32)


def test_on_the_stand_in_for_cuda():
    need(STAND_INS / "libcuda.so.1")
    settings = {
        "LD_LIBRARY_PATH": library_path(STAND_INS),
        "AMBI_DEVICE": "cuda:0",
        "AMBI_CACHE": "off",
    }
    script = ROOT / "tests/bindings/python/graph_on_stand_in.py"
    assert "misused" not in run(sys.executable, script, env=settings, check=True).stdout


@pytest.mark.parametrize("way", ["launch", "call", "named", "elsewhere"])
def test_hundreds_of_launches_run_in_each_replay_and_not_before(library, array, gpu, way):
    saxpy = ambi.compile_file(PATH).saxpy  # which is thus built during the capture
    queue = {
        "launch": saxpy.launch,
        "call": saxpy,
        "named": lambda a, x, y: saxpy.launch(a=a, x=x, y=y),
        "elsewhere": saxpy.on(ambi.Stream(gpu)).launch,
    }[way]
    x, y = array(ones()), array(0 * ones())
    with library.capture():
        for _ in range(300):
            queue(1, x, y)
    assert y.tolist() == [0] * 4
    for total in (300, 600):
        library.dawdle()
        library.replay()
        assert y.tolist() == [total] * 4


def test_both_kinds_of_array_in_one_launch(library, gpu):
    x, y = library.array(ones()), gpu.zeros(4, np.float32)
    program.saxpy.launch(1, x, y)
    with library.capture():
        for _ in range(2):
            program.saxpy.launch(1, x, y)
    library.dawdle()
    library.replay()
    program.saxpy.on(ambi.Stream(gpu)).launch(10, x, y)
    library.replay()
    assert y.tolist() == [15] * 4


def test_a_fault_in_a_replay_is_raised_afterwards(library, array, gpu):
    x, at = array(np.float32([5, 6])), array(np.int64([1, 0]))
    with library.capture():
        y = gather.launch(x, at)
    library.replay()
    gpu.wait()
    assert y.tolist() == [6, 5]
    assign(at, np.int64([0, 2]), library)
    for read in (gpu.wait, lambda: ambi.from_dlpack(y).numpy(), lambda: ambi.std.sum(y)):
        library.dawdle()
        library.replay()
        with pytest.raises(ambi.Fault, match="out of range"):
            read()
    assign(at, np.int64([0, 0]), library)
    library.replay()
    gpu.wait()
    assert y.tolist() == [5, 5]


def test_an_output_is_the_library_s_and_may_be_dropped_in_a_graph(library):
    x = library.array(2 * ones())
    with library.capture():
        y = program.square.launch(program.square.launch(x))
    assert type(y) is type(x)
    others = [library.array(9 * ones()) for _ in range(8)]
    library.replay()
    assert y.tolist() == [16] * 4
    assert all(other.tolist() == [9] * 4 for other in others)


def test_a_sort_keeps_its_temporaries(library, array, gpu):
    random, count = np.random.default_rng(1), 1 << 20
    x = array(random.random(count, np.float32))
    with library.capture():
        ambi.std.sort.launch(x)
    gpu.wait()
    others = [gpu.array(np.zeros(count, np.float32)) for _ in range(3)]
    for _ in range(2):
        assign(x, values := random.random(count, np.float32), library)
        library.replay()
        assert (ambi.from_dlpack(x).numpy() == np.sort(values)).all()
    assert not any(other.numpy().any() for other in others)


def test_arrays_are_made_filled_copied_lent_and_dropped_in_a_graph(library, gpu):
    x, lent = gpu.array(2 * ones()), library.module.from_dlpack(gpu.array(ones()))
    doomed = [lent, ambi.Stream(gpu), ambi.Device("cuda:0").array(ones())]
    del lent
    with library.capture():
        total, three = gpu.zeros(4, np.float32), gpu.empty(4, np.float32)
        three.fill(3)
        program.saxpy.launch(1, program.square.launch(gpu.array(x)), total)
        program.saxpy.launch(1, three, total)
        result = library.module.from_dlpack(total)
        del three
        doomed.clear()
        gc.collect()
    others = [gpu.array(9 * ones()) for _ in range(8)]
    for value in (2, 3):
        x.fill(value)
        library.replay()
        assert result.tolist() == [value**2 + 3] * 4
    assert all(other.tolist() == [9] * 4 for other in others)


def test_what_needs_the_host_is_refused_and_spoils_nothing(library, gpu):
    x, y = gpu.array(ones()), gpu.zeros(4, np.float32)
    uses = (y.numpy, gpu.wait, lambda: ambi.std.sum(y), lambda: program.saxpy(1, ones(), y))
    with library.capture():
        program.saxpy.launch(1, x, y)
        for use in uses:
            with pytest.raises(ambi.Error, match="captur"):
                use()
    library.replay()
    assert y.tolist() == [1] * 4


def test_the_other_library_s_array_in_a_graph(gpu):
    torch, cupy = Torch(), CuPy()
    x, y = cupy.array(ones()), torch.array(ones())
    with torch.capture():
        program.saxpy.launch(1, x, y)
    torch.replay()
    assert y.tolist() == [2] * 4
