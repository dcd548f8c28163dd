"""PyTorch, CuPy and JAX on a GPU. The tests of each skip without it."""

import gc
import os

import numpy as np
import pytest

import ambi
from harness import ROOT, need

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
program = ambi.compile_file(ROOT / "tests/bindings/behaviours.ambi")
# It takes long enough that work which failed to wait for it would be seen.
slow = ambi.compile("""
kernel add_one(rounds: i32, inout x: f32[n]) for i in n {
    var state = u32(i);
    for _ in rounds { state = state * state + 7; }
    x[i] += state == 100 ? 2 : 1;
}
""").add_one
ROUNDS = 3_000_000


class Torch:
    def __init__(self):
        self.module = pytest.importorskip("torch")
        self.from_dlpack = self.module.from_dlpack

    def array(self, values):
        return self.module.as_tensor(values, device="cuda")

    def address(self, array):
        return array.data_ptr()

    def new_stream(self):
        self.module.cuda.synchronize()
        stream = self.module.cuda.Stream()
        return self.module.cuda.stream(stream), stream.cuda_stream

    def dawdle(self):
        self.module.cuda._sleep(20_000_000)


class CuPy:
    def __init__(self):
        self.module = pytest.importorskip("cupy")
        self.array, self.from_dlpack = self.module.asarray, self.module.from_dlpack
        source = (
            'extern "C" __global__ void k() { auto t = clock64(); while (clock64() < t + 2e7); }'
        )
        self.sleep = self.module.RawKernel(source, "k")

    def address(self, array):
        return array.data.ptr

    def new_stream(self):
        self.module.cuda.Device().synchronize()
        stream = self.module.cuda.Stream(non_blocking=True)
        return stream, stream.ptr

    def dawdle(self):
        self.sleep((1,), (1,), ())


@pytest.fixture(params=[Torch, CuPy])
def library(request):
    need("cuda")
    return request.param()


def ones(count=64):
    return np.ones(count, np.float32)


def transfers():
    counters = ambi.device("cuda:0").counters
    return counters.uploaded, counters.downloaded


def test_arrays_pass_without_a_copy_and_outputs_are_the_library_s(library):
    x, y = library.array(2 * ones()), library.array(ones())
    before = transfers()
    for call in (program.saxpy, program.saxpy.launch, program.saxpy.launch):
        call(1, x, y)
    squares = program.square.launch(y)
    assert transfers() == before
    assert type(squares) is type(x) and squares.tolist() == [49] * 64
    assert ambi.std.sum(y) == 7 * 64


def test_a_launch_keeps_its_place_on_the_caller_s_stream(library):
    x = library.array(ones())
    slow(0, x)
    scope, native = library.new_stream()
    with scope:
        for _ in range(3):
            library.dawdle()
            x *= 2
            slow.launch(ROUNDS, x)
        stream = ambi.from_dlpack(x).stream
        assert stream.native == native and not ambi.Event(stream).is_reached()
        assert (x * 1).tolist() == [2 * (2 * (2 * 2 + 1) + 1) + 1] * 64


def test_a_launch_on_another_stream_is_ordered_both_ways(library):
    x, elsewhere = library.array(ones()), slow.on(ambi.Stream(ambi.device("cuda:0")))
    with library.new_stream()[0]:
        for _ in range(2):
            library.dawdle()
            x *= 2
            elsewhere.launch(ROUNDS, x)
        assert (x * 1).tolist() == [7] * 64


def test_an_array_is_lent_after_its_work_and_outlives_its_handle(library):
    for _ in range(2):
        with library.new_stream()[0]:
            x = ambi.Device("cuda:0").array(ones())
            slow.launch(ROUNDS, x)
            borrowed, tail = library.from_dlpack(x), library.from_dlpack(x[16:])
            assert library.address(tail) - library.address(borrowed) == 64
            borrowed *= 3
            assert x.numpy().tolist() == [6] * 64
            del x
            gc.collect()
            assert borrowed.tolist() == [6] * 64


def test_what_cannot_be_read_in_place_is_refused(library):
    x, y = library.array(ones()), library.array(ones())
    matrix = library.array(np.ones((4, 4), np.int32))
    program.saxpy.launch(1, x, y)
    wrong = [
        (lambda: program.saxpy.launch(1, x[:16:2], x[:8]), "overlap"),
        (lambda: program.saxpy.launch(1, x, library.module.broadcast_to(y[:1], (64,))), "itself"),
        (lambda: program.saxpy.launch(1, matrix.reshape(16), y[:16]), "`x`.*i32"),
        (lambda: program.saxpy.launch(1, x[:8], x[4:12]), "overlap"),
        (lambda: program.saxpy.on("sim").launch(1, x, y), "not on sim"),
    ]
    for call, words in wrong:
        with pytest.raises(ambi.RefusedError, match=words):
            call()
    program.saxpy.launch(1, x[:0], y[:0])
    program.saxpy.launch(1, x[1:3], y[3:5])
    assert y[:6].tolist() == [2, 2, 2, 3, 3, 2]


@pytest.mark.parametrize("run", [program.totals, program.totals.launch], ids=["call", "launch"])
def test_strided_arrays_pass_without_a_copy(library, run):
    host = np.arange(120, dtype=np.float32).reshape(4, 5, 6)
    cuts = [lambda a: a[1:, ::2, 1:5], lambda a: a.swapaxes(0, 2), lambda a: a[2, :, 3]]
    if isinstance(library, CuPy):
        cuts.append(lambda a: a[::-1, :, ::-2])
    x, wanted = library.array(host), [cut(host).sum(-1) for cut in cuts]
    for cut, sums in zip(cuts, wanted):
        both = library.array(np.full((*sums.shape, 2), -1, np.float32))
        before = transfers()
        made = run(cut(x))
        run(cut(x), both[..., 1])
        assert transfers() == before and type(made) is type(x)
        assert made.tolist() == both[..., 1].tolist() == sums.tolist()
        assert (both[..., 0] == -1).all()
    assert run(library.module.broadcast_to(x[0, 0], (3, 6))).tolist() == [15] * 3


def test_views_of_one_array_may_interleave(library):
    x = library.array(np.arange(6, dtype=np.float32))
    for run in (program.saxpy, program.saxpy.launch):
        run(1, x[::2], x[1::2])
    assert x.tolist() == [0, 1, 2, 7, 4, 13]


def test_a_view_is_lent_and_borrowed_with_its_strides(library):
    for borrow in (library.from_dlpack, library.array):
        x = ambi.device("cuda:0").zeros((2, 4), np.float32)
        theirs = borrow(x.T[1::2])
        theirs[1] = 3
        again = ambi.from_dlpack(theirs)
        again[0, 1] = 5
        assert again.strides == (8, 16) and x.tolist() == [[0, 0, 0, 3], [0, 5, 0, 3]]


def test_a_quick_launch_reads_each_type(library):
    for dtype in ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"):
        x = library.array(np.arange(3, dtype=dtype))
        program.twice.launch(x, y := library.array(np.zeros(3, dtype)))
        assert y.tolist() == [0, 2, 4]


def test_a_fault_on_the_caller_s_stream_is_raised_by_the_device_s_wait(library):
    with library.new_stream()[0]:
        program.pick.launch(library.array(np.zeros(3, np.int32)), 3)
    with pytest.raises(ambi.Fault, match="out of range"):
        ambi.device("cuda:0").wait()


def test_a_fault_is_raised_when_its_array_is_lent(library):
    y = program.pick.launch(ambi.device("cuda:0").zeros(3, np.int32), 3)
    with pytest.raises(ambi.Fault, match="out of range"):
        library.from_dlpack(y)


def test_a_fault_follows_a_library_s_array_to_another_of_its_streams(library):
    x = library.array(np.zeros(3, np.int32))
    with library.new_stream()[0]:
        y = program.pick.launch(x, 3)
    with library.new_stream()[0], pytest.raises(ambi.Fault, match="out of range"):
        ambi.std.sum(y)


def test_a_fault_outlasts_its_place_among_the_borrowed_streams(library, monkeypatch):
    monkeypatch.setattr(ambi._context, "MOST_BORROWED_STREAMS", 1)
    device = ambi.Device("cuda:0")
    x, pick = library.array(np.zeros(3, np.int32)), program.pick.on(device)
    for at in (3, 0, 0):
        with library.new_stream()[0]:
            pick.launch(x, at)
    with pytest.raises(ambi.Fault, match="out of range"):
        device.wait()


def test_complex_arrays_go_both_ways(library):
    z = library.array(np.array([[1, 1j]], np.complex64))
    assert ambi.std.transpose["f32x2"](z).tolist() == [[1], [1j]]
    assert library.from_dlpack(ambi.from_dlpack(z)).tolist() == [[1, 1j]]


def test_pytorch_and_cupy_in_one_launch():
    need("cuda")
    torch, cupy = Torch(), CuPy()
    x, y = torch.array(ones()), cupy.array(ones())
    with torch.new_stream()[0], cupy.new_stream()[0]:
        for _ in range(2):
            torch.dawdle()
            x *= 2
            program.saxpy.launch(1, x, y)
        assert y.tolist() == [7] * 64


def test_cupy_s_per_thread_stream():
    need("cuda")
    cupy = CuPy()
    x = cupy.array(ones())
    slow(0, x)
    with cupy.module.cuda.Stream.ptds:
        for _ in range(2):
            cupy.dawdle()
            x *= 2
            slow.launch(ROUNDS, x)
        assert (x * 1).tolist() == [11] * 64


def test_jax_s_arrays_are_read_but_never_written():
    jax = pytest.importorskip("jax")
    x = jax.numpy.arange(4, dtype=np.float32) + 1
    is_on_gpu = x.device.platform == "gpu"
    before = is_on_gpu and transfers()
    y = (program.square.launch if is_on_gpu else program.square)(x)
    assert isinstance(y, jax.Array) and y.device == x.device and y.tolist() == [1, 4, 9, 16]
    assert before == (is_on_gpu and transfers())
    with pytest.raises(ambi.RefusedError, match="read-only"):
        program.saxpy(1, y, x)


def test_an_output_for_jax_keeps_its_type():
    jnp = pytest.importorskip("jax").numpy
    doubled = program.twice(jnp.array([1.5], jnp.bfloat16))
    assert (doubled.dtype, doubled.tolist()) == (jnp.bfloat16, [3])
    widen = ambi.compile("kernel k(in x: i32[1], out y: i64[1]) { y[0] = i64(x[0]) << 40; }").k
    assert np.asarray(widen(jnp.ones(1, np.int32))).tolist() == [2**40]


def test_jax_borrows_an_array_after_its_work():
    need("cuda")
    jax = pytest.importorskip("jax")
    x = ambi.device("cuda:0").array(ones())
    slow.launch(ROUNDS, x)
    assert (jax.numpy.from_dlpack(x) * 1).tolist() == [2] * 64
