"""Strided views and leading axes, against NumPy."""

import math
import random

import numpy as np
import pytest

import ambi
from harness import ROOT

PAIR = np.dtype([("a", "u1"), ("b", "i2")], align=True)
program = ambi.compile_file(ROOT / "tests/bindings/behaviours.ambi").on("sim")
extra = ambi.compile("""
struct Pair { a: u8, b: i16 }
kernel mix(in x: i32[... n], inout y: i32[... n], out z: i32[... n]) for i in n {
    z[i] = x[i] - y[i];
    y[i] += 2 * x[i];
}
kernel width[N: i32](in x: i32[... n, N], out y: i32) { y = N + x[0, 0]; }
kernel swap(in x: f32x2[... n], out y: f32x2[... n]) for i in n { y[i] = x[i].yx; }
kernel same(in x: Pair[... n], out y: Pair[... n]) for i in n { y[i] = x[i]; }
host fn table(k: i32x3[2], in x: i32x3[2], inout y: i32x3[2], out z: i32x3[2]) -> i32x3[2] {
    for i in 2 {
        z[i] = x[i] - k[i];
        y[i] += x[i];
    }
    return [k[1], k[0]];
}
kernel lanes(k: i32x3[2], in x: i32x3[2], inout y: i32x3[2], out z: i32x3[2]) for i in 2 {
    z[i] = x[i] - k[i];
    y[i] += x[i];
}
""")
sim = ambi.device("sim")


def counting(shape, dtype=np.int32):
    return np.arange(math.prod(shape)).astype(dtype).reshape(shape)


def any_index(rng, shape):
    def part(length):
        if length and rng.random() < 0.25:
            return rng.randrange(-length, length)
        bounds = [rng.choice([None, None, None, rng.randint(-6, 6)]) for _ in range(2)]
        return slice(*bounds, rng.choice([None, 1, 2, 3, -1, -2]))

    first, last = sorted(rng.randint(0, len(shape)) for _ in range(2))
    index = [*map(part, shape[:first]), ..., *map(part, shape[last:])]
    if rng.random() < 0.3:
        index.insert(rng.randint(0, len(index)), None)
    return tuple(index)


def any_shape(rng, size):
    shape = []
    for _ in range(rng.randint(0, 3)):
        shape.append(rng.choice([n for n in range(1, 7) if size % n == 0]))
        size //= shape[-1]
    return rng.sample([*shape, size], len(shape) + 1)


def any_step(rng, host):
    index, shape = any_index(rng, host.shape), any_shape(rng, host.size)
    order = rng.sample(range(host.ndim), host.ndim)
    steps = [lambda a: a[index]] * 3 + [lambda a: a.reshape(shape)] * 2
    steps += [lambda a: a.T, lambda a: a.transpose(order), lambda a: a.transpose(*order)]
    return rng.choice(steps + [lambda a: a.swapaxes(order[0], -1)] * bool(order))


def any_layout(rng, shape):
    """A shape for a new array, and how to cut a view of `shape` from that."""
    order = rng.sample(range(len(shape)), len(shape))
    steps = [rng.choice([1, 1, 2, -1, -2]) for _ in shape]
    whole = [shape[axis] * abs(step) for axis, step in zip(order, steps)]
    index = (*(slice(None, None, step) for step in steps), ...)
    return whole, lambda a: a[index].transpose(np.argsort(order))


def moving_strides(array):
    return [
        stride for length, stride in zip(array.shape, array.strides) if length > 1 and array.size
    ]


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.complex64, PAIR], ids=str)
def test_views_are_numpy_s_and_share_memory_when_its_do(dtype):
    rng = random.Random(str(dtype))
    for _ in range(150):
        host = whole_host = counting([rng.randint(1, 6) for _ in range(rng.randint(0, 4))], dtype)
        array = whole = sim.array(host)
        for _ in range(4):
            step = any_step(rng, host)
            is_view = np.may_share_memory(step(host), host)
            host, array = step(host), step(array)
            assert array.shape == host.shape and np.array_equal(array.numpy(), host)
            assert not is_view or moving_strides(array) == moving_strides(host)
        shape = [rng.choice([1, n]) for n in host.shape[rng.randint(0, host.ndim) :]]
        host[...] = value = counting(shape, dtype)
        array[...] = rng.choice([np.asarray, sim.array, ambi.Device("sim").array])(value.T.copy()).T
        assert np.array_equal(whole.numpy(), whole_host)


def test_an_assignment_may_overlap_its_value(device):
    host = counting((5, 5, 2))
    array = ambi.device(device).array(host)
    for a in (host, array):
        a[...] = a.swapaxes(0, 1)
        a[:, 1:] = a[:, :-1]
        a[::-1] = a
        a[1:] = a[:-1]
        a[..., 0] = a[2, :, 1]
        a[3, ::-2] = 7.5
        a[0, 0] = np.array([[8, 9]])
        a[4] = -1
    assert array.tolist() == host.tolist()


def test_fills_copies_and_exports_of_a_strided_array(device):
    array = ambi.device(device).zeros((3, 4), np.int16)
    array[:, ::3].fill(7)
    array.T[1].copy_from(np.int16([1, 0, 2, 0, 3])[::2])
    array[::-1, 2] = sim.array(np.float32([4, 5, 6]))
    copy = array[::-1, :3].copy()
    assert np.from_dlpack(array.T, device="cpu")[1].tolist() == [1, 2, 3]
    assert sim.array(array[:, 2]).tolist() == [6, 5, 4]
    array.fill(0)
    assert (copy.tolist(), copy.strides) == ([[7, 3, 4], [7, 2, 5], [7, 1, 6]], (6, 2))
    assert not hasattr(sim.zeros(1, np.int16), "__cuda_array_interface__")


@pytest.mark.parametrize(
    ("mistake", "kind", "words"),
    [
        (lambda a: a[0, 3], IndexError, "3 is out of range"),
        (lambda a: a[0, None, 0, 0], IndexError, "too many"),
        (lambda a: a[..., ...], IndexError, "only one"),
        (lambda a: a[::0], ValueError, "zero"),
        (lambda a: a[[0, 1]], TypeError, "mask or array"),
        (lambda a: a[a > 0], TypeError, "mask or array"),
        (lambda a: a[0.5], TypeError, "float"),
        (lambda a: a[(None,) * 11], ValueError, "shape"),
        (lambda a: a.transpose(0, 0), ValueError, "repeated"),
        (lambda a: a.swapaxes(0, 2), ValueError, "out of bounds"),
        (lambda a: a.T.reshape(4), ValueError, "reshape"),
        (lambda a: a.__setitem__(0, [1, 2]), ValueError, r"broadcast the shape \(2,\) to \(3,\)"),
        (lambda a: a.__setitem__(0, a), ValueError, "broadcast"),
        (lambda a: a.__setitem__(0, 2**40), OverflowError, "int32"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(mistake, kind, words):
    array = sim.array(counting((2, 3)))
    with pytest.raises(kind, match=words):
        mistake(array)
    assert array.tolist() == counting((2, 3)).tolist()


@pytest.mark.parametrize("way", ["host", "call", "launch"])
def test_any_layout_is_an_argument_and_its_gaps_are_untouched(device, way):
    rng, mix = random.Random(way), extra.mix.on(device)
    for _ in range(60 if device == "sim" else 6):
        shape = [rng.randint(1, 4) for _ in range(rng.randint(0, 3))]
        shapes, cuts = zip(*(any_layout(rng, shape) for _ in range(3)))
        wanted = [counting(whole) for whole in shapes]
        given = list(map(np.copy if way == "host" else ambi.device(device).array, wanted))
        x, y, z = (cut(whole) for cut, whole in zip(cuts, wanted))
        z[...], y[...] = x - y, y + 2 * x
        (mix.launch if way == "launch" else mix)(*(cut(it) for cut, it in zip(cuts, given)))
        assert [it.tolist() for it in given] == [it.tolist() for it in wanted]


def test_a_broadcast_array_is_not_spread_out_on_the_host():
    with ambi.Device("sim") as device:
        x = np.broadcast_to(np.int32([1, 2]), (500, 2))
        assert program.row_sums.on(device)(x).tolist() == [3] * 500
        assert device.counters.uploaded < 100


def test_a_value_and_the_lanes_of_vectors_may_be_strided():
    points = np.zeros((3, 2), np.float32)
    program.shift(counting([6], np.float32)[::2], points.T)
    assert points.tolist() == [[0, 0], [2, 2], [4, 4]]


@pytest.mark.parametrize("way", ["host", "call", "launch"])
@pytest.mark.parametrize(("entry", "count"), [("table", 5), ("lanes", 4)])
def test_strides_may_break_up_a_value_an_element_or_a_result(device, entry, count, way):
    rng, function = random.Random(way), getattr(extra, entry).on(device)
    for _ in range(30 if device == "sim" else 3):
        shapes, cuts = zip(*(any_layout(rng, (2, 3)) for _ in range(count)))
        wanted = [counting(whole) for whole in shapes]
        place = np.copy if way == "host" else ambi.device(device).array
        given = [wanted[0].copy(), *map(place, wanted[1:])]
        k, x, y, z, *results = (cut(whole) for cut, whole in zip(cuts, wanted))
        z[...], y[...] = x - k, y + x
        for result in results:
            result[...] = k[::-1]
        run = function.launch if way == "launch" else function
        run(*(cut(it) for cut, it in zip(cuts, given)))
        assert [it.tolist() for it in given] == [it.tolist() for it in wanted]


def test_reading_a_view_of_what_a_faulted_launch_fed_raises(device):
    opened = ambi.Device(device)
    y = opened.zeros(20, np.int32)
    program.pick.on(ambi.Stream(opened)).launch(opened.zeros(3, np.int32), 3, y[:1])
    with pytest.raises(ambi.Fault, match="out of range"):
        y[::2].numpy()


@pytest.mark.parametrize("leading", [(), (3,), (2, 0), (2, 1, 3)], ids=str)
def test_an_omitted_out_has_the_leading_axes(leading):
    x = counting((*leading, 2), np.float32)
    for place in (np.asarray, sim.array):
        for entry, given, wanted in (
            (program.totals, x, x.sum(-1)),
            (extra.swap, x, x[..., ::-1]),
            (extra.swap, counting(leading, np.complex64), 1j * counting(leading)),
            (extra.same, counting(leading, PAIR), counting(leading, PAIR)),
        ):
            assert np.array_equal(entry.on(sim)(place(given)), wanted)


def test_a_list_gives_leading_axes_by_its_depth():
    totals, swap = program.totals[np.int32], extra.swap.on(sim)
    assert [totals(x).tolist() for x in ([1, 2], [[[1, 2]], [[3, 4]]], [[]])] == [
        3,
        [[3], [7]],
        [0],
    ]
    assert [swap(x).tolist() for x in ([1, 2], [[1, 2]], [1 + 2j])] == [[2, 1], [[2, 1]], [[2, 1]]]
    assert extra.same.on(sim)([[(1, 2), {"a": 3, "b": 4}]]).tolist() == [[(1, 2), (3, 4)]]


def test_an_entry_is_prepared_anew_for_a_constant_length_but_not_for_leading_ones():
    for shape in ((2,), (3,), (2, 2), (2, 3), (2, 2, 2), (2, 2, 3), (2, 2)):
        assert extra.width.on(sim)(np.zeros(shape, np.int32)) == shape[-1]
    views = [sim.zeros(shape, np.int32) for shape in ((2, 3, 4), (5, 6, 7))]
    first, second = (program.totals._prepare(sim._context.handle, [a, None]) for a in views)
    assert first is second
