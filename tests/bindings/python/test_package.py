"""What the Python package has beyond the shared behaviours."""

import array
import collections
import gc
import pickle
import re
import sys
import threading
import time

import numpy as np
import pytest

import ambi
from harness import ROOT, need, run

BODY = np.dtype([("pos", "f4", 3), ("id", "u1"), ("mass", "f8")], align=True)
program = ambi.compile_file(ROOT / "tests/bindings/behaviours.ambi").on("sim")
extra = ambi.compile("""
/// Gives both.
kernel split(in x: i32[n], out low: i32[n], out total: i32) for i in n {
    low[i] = x[i] & 1;
    atomic_add(total, x[i]);
}
kernel same[T: type](in x: T[n], out y: T[n]) for i in n { y[i] = x[i]; }
kernel swap(in x: f32x2[n], out y: f32x2[n]) for i in n { y[i] = x[i].yx; }
kernel width[N: i32](in x: i32[n, N], out y: i32) { y = N + x[0, 0]; }
kernel size[T: number](value: T, out y: i32) { y = sizeof(T) + i32(value < 0); }
kernel narrow(in x: f32[n], out y: bf16[n]) for i in n { y[i] = bf16(x[i]); }
kernel widen(in x: bf16[n], out y: f32[n]) for i in n { y[i] = x[i]; }
@in_place(x, y)
kernel next(in x: i32[n], out y: i32[n]) for i in n { y[i] = x[i] + 1; }
kernel say(x: i32) { print("x = {}", x); }
kernel spin(n: i32, out y: u32) { y = 1; for _ in n { y = y * 3 + 1; } }
""").on("sim")


def test_outputs_are_returned_in_order_and_start_as_zeros():
    x = np.array([1, 2, 4], np.int32)
    for given in (x, ambi.device("sim").array(x)):
        low, total = extra.split(given)
        assert (np.asarray(low).tolist(), np.asarray(total).item()) == ([1, 0, 0], 7)
    assert extra.split(x, low=np.empty(3, np.int32)) == 7


def test_an_entry_is_prepared_anew_only_for_what_changes_its_instance():
    for columns in (2, 3, 2):
        assert extra.width(np.zeros((1, columns), np.int32)) == columns
    assert [extra.size(value) for value in (1, 2**40, 1, np.int8(1), 1.5)] == [4, 8, 4, 1, 4]
    with ambi.Device("sim") as device:
        for length in range(1, 20):
            program.twice.on(device)(np.ones(length, np.int32))
        assert device.counters.builds <= 1


def test_more_entries_than_a_device_keeps():
    source = "kernel k[N: i32](out y: i32) { y = N; }"
    entry = ambi.compile(source).k.on(ambi.Device("sim"))
    assert [entry[n]() for n in [*range(300), 0]] == [*range(300), 0]


def test_complex_numbers_are_pairs_of_lanes_and_nothing_else():
    z = np.array([1 + 2j], np.complex64)
    assert extra.swap(z).tolist() == [2 + 1j]
    assert extra.swap(ambi.device("sim").array(z)).numpy().tolist() == [2 + 1j]
    assert extra.swap(z.view(np.float32).reshape(1, 2)).tolist() == [[2, 1]]
    with pytest.raises(ambi.RefusedError, match="complex64"):
        ambi.std.sum_rows[np.float32].on("sim")(z)


def test_bfloat16_goes_out_and_comes_back():
    assert extra.widen(extra.narrow([1.5, 257])).tolist() == [1.5, 256]


@pytest.mark.parametrize(
    "other",
    [
        {"mass": 0.5, "id": 4, "pos": [1, 2, 3]},
        collections.namedtuple("Body", "id mass pos")(4, 0.5, (1, 2, 3)),
        np.array([((1, 2, 3), 4, 0.5)], BODY)[0],
        np.array(((1, 2, 3), 4, 0.5), BODY),
    ],
)
def test_a_struct_value(other):
    program.absorb(other, bodies := np.zeros(1, BODY))
    assert bodies == np.array([((1, 2, 3), 4, 0.5)], BODY)


def test_a_struct_of_the_right_size_but_another_layout_is_refused():
    wrong = np.zeros(1, [("mass", "f8"), ("pos", "f4", 3), ("id", "u4")])
    for bodies in (wrong, ambi.device("sim").array(wrong)):
        with pytest.raises(ambi.RefusedError, match="`bodies`.*must be"):
            program.absorb(((0, 0, 0), 0, 0), bodies)


def test_elements_that_are_arrays_of_structs():
    source = "struct Q { a: i32 } kernel k(in q: Q[2][1], out r: Q[2][1]) { r[0][0] = q[0][1]; }"
    made = ambi.compile(source).k.on("sim")(np.array([[(1,), (2,)]], [("a", "i4")]))
    assert made["a"].tolist() == [[2, 0]]


def test_an_omitted_struct_array_has_the_struct_s_layout():
    source = "struct P { a: u8, b: f64x2 } kernel k(out p: P[2]) { p[1] = P(1, f64x2(2, 3)); }"
    made = ambi.compile(source).k.on("sim")()
    assert made.dtype == np.dtype([("a", "u1"), ("b", "f8", 2)], align=True)
    assert made["b"].tolist() == [[0, 0], [2, 3]]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: program.row_sums([[1, 2], [3]]), "1 values where 2"),
        (lambda: program.row_sums([[1.5]]), "1.5, which does not fit int32"),
        (lambda: program.row_sums([[2**31]]), "does not fit int32"),
        (lambda: program.row_sums([[1], 2]), "sequence"),
        (lambda: program.square([1e300]), "does not fit float32"),
        (lambda: program.square(["1"]), "does not fit float32"),
        (lambda: program.square(np.ma.masked_equal(np.ones(1, "f4"), 1)), "`x`.*masked"),
        (lambda: program.twice[np.uint8]([1, -1]), "-1, which does not fit uint8"),
        (lambda: program.twice[np.float16]([1, 65520]), "65520, which does not fit float16"),
        (lambda: program.square("abc"), "`x`.*str"),
        (lambda: program.square([1], [0]), "`y`.*must be an array"),
        (lambda: program.square([1], x=[1]), "twice"),
        (lambda: program.square([1], z=1), "`z`"),
        (lambda: program.square(np.zeros((1,) * 13, np.float32)), "`x`.*shape"),
        (lambda: program.ramp(n=-1), "whole number"),
        (lambda: program.ramp(), "`n`"),
        (lambda: program.absorb({"id": 1}, np.zeros(1, BODY)), "fields"),
        (lambda: program.square.launch(np.zeros(1, np.float32)), "`x`.*on the host"),
    ],
)
def test_a_wrong_argument_is_named(call, words):
    with pytest.raises(ambi.RefusedError, match=words):
        call()


def test_strided_arrays_may_interleave_but_not_overlap():
    x = np.arange(6, dtype=np.float32)
    repeated = np.lib.stride_tricks.as_strided(x, (3,), (0,))
    for pair in ((x[::2], x[::2]), (x[::-1], x), (x, x[::-1]), (np.ones(3, "f4"), repeated)):
        with pytest.raises(ambi.RefusedError, match="overlap"):
            program.saxpy(1, *pair)
    program.saxpy(1, x[::2], x[1::2])
    assert x.tolist() == [0, 1, 2, 5, 4, 9]
    y = np.zeros(4, np.int32)
    extra.next(y[::2], y[::2])
    assert y.tolist() == [1, 0, 1, 0]


def test_any_buffer_is_an_array():
    program.saxpy(2, array.array("f", [1, 2]), y := array.array("f", [1, 1]))
    assert y.tolist() == [3, 5]
    assert extra.same(b"ab").tolist() == [97, 98]


class Lender:
    """A library that Ambi knows only through DLPack."""

    def __init__(self, values):
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__


def test_dlpack_on_the_host_keeps_strides_and_constness_and_lets_go():
    x, y = np.arange(4, dtype=np.float32), np.zeros(8, np.float32)
    x.flags.writeable = False
    references = sys.getrefcount(x)
    program.saxpy(1, Lender(x), Lender(y[::2]))
    assert y.tolist() == [0, 0, 1, 0, 2, 0, 3, 0] and sys.getrefcount(x) == references
    with pytest.raises(ambi.RefusedError, match="read-only"):
        program.saxpy(1, y[:4], Lender(x))


def test_an_array_s_views_share_its_memory(device):
    whole = ambi.device(device).zeros((4, 2), np.int16)
    whole[1:3].fill(7)
    whole[-1].copy_from(np.array([1, 2], np.int16))
    assert whole.reshape(-1, 4).shape == whole.reshape((2, 4)).shape == (2, 4)
    row = whole.reshape(8)[5:]
    whole.close()
    assert row.numpy().tolist() == [7, 1, 2]
    assert np.from_dlpack(row, device="cpu").tolist() == [7, 1, 2]
    with pytest.raises(ValueError, match="does not fit"):
        row.fill(2**15)
    with pytest.raises(ValueError, match="cannot copy"):
        row.copy_from(np.zeros(3, np.uint16))


def test_filling_with_a_complex_number_or_a_struct():
    z, bodies = ambi.device("sim").empty(2, np.complex64), ambi.device("sim").empty(2, BODY)
    for value in (1 + 2j, 3):
        z.fill(value)
        assert z.numpy().tolist() == [value] * 2
    bodies.fill(((1, 2, 3), 4, 5))
    assert bodies.numpy()["mass"].tolist() == [5, 5]


def test_work_on_an_array_keeps_its_order_across_streams(device):
    opened = ambi.device(device)
    streams = [ambi.Stream(opened), ambi.Stream(opened)]
    x, y = opened.array(np.ones(1000, np.float32)), opened.zeros(1000, np.float32)
    start = ambi.Event(opened.stream)
    for turn in range(20):
        program.saxpy.on(streams[turn % 2]).launch(1, x, y)
    end = ambi.Event(y.stream)
    assert y.stream == streams[1] and (y.numpy() == 20).all()
    assert end.seconds_since(start) >= 0 and end.is_reached()


def test_a_device_waits_for_all_its_streams():
    device = ambi.Device("sim")
    pick = program.pick.on(ambi.Stream(device))
    pick.launch(device.zeros(3, np.int32), 3)
    with pytest.raises(ambi.Fault, match="out of range"):
        device.wait()


@pytest.mark.parametrize(
    "read",
    [
        lambda y: y.numpy(),
        lambda y: y[0].item(),
        lambda y: y[0] == 0,
        lambda y: np.from_dlpack(y, device="cpu"),
        lambda y: ambi.std.sum(y),
        lambda y: ambi.Device("sim").array(y),
        lambda y: y.device.array(y).numpy(),
        lambda y: y.device.wait(),
    ],
)
@pytest.mark.parametrize("moves", [False, True])
def test_reading_what_a_faulted_launch_fed_raises(device, read, moves):
    opened = ambi.Device(device)
    y = program.pick.on(ambi.Stream(opened)).launch(opened.zeros(3, np.int32), 3)
    if moves:
        y = program.twice.on(ambi.Stream(opened)).launch(program.twice.on(opened.stream).launch(y))
    gc.collect()
    with pytest.raises(ambi.Fault, match="out of range"):
        read(y)


def test_a_program_pickles_with_its_imports_and_options(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/deep.ambi").write_bytes(b"// caf\xe9\npub const K = 41;")
    (tmp_path / "near.ambi").write_text('import "deep.ambi" as d; pub const K = d.K + 1;')
    main = tmp_path / "main.ambi"
    main.write_text('import "near.ambi" as n; kernel k(out y: i32) { y = n.K; }')
    compiled = ambi.compile_file(main, include=[tmp_path / "lib"], math="fast", debug=True)
    pickled = pickle.dumps((compiled.on("sim"), ambi.std.sum[np.int32].on("sim")))
    for path in tmp_path.rglob("*.ambi"):
        path.unlink()
    script = f"import pickle; p, s = pickle.loads({pickled!r}); print(p.k(), s([1, 2]))"
    result = run(sys.executable, "-c", script)
    assert result.stdout == "42 3\n", result.stderr
    assert pickle.loads(pickled)[0].k._compiled.settings == compiled.k._compiled.settings


def test_errors_and_warnings_have_their_places():
    with pytest.raises(ambi.CompileError) as caught:
        ambi.compile("\nfn f() { oops(); }", name="é.ambi")
    error = pickle.loads(pickle.dumps(caught.value))
    (first,) = error.diagnostics
    assert (first.file, first.line, first.column) == ("é.ambi", 2, 10)
    assert str(error) == str(caught.value)
    with pytest.warns(ambi.CompileWarning, match="unused|never used") as warned:
        ambi.compile("kernel k(idle: i32) {}")
    assert warned[0].filename == __file__


def test_an_entry_hides_a_method_and_has_its_doc():
    with ambi.compile("kernel close(out y: i32) { y = 1; }").on("sim") as closing:
        assert closing.close() == 1
    assert "closed" in repr(closing)
    assert extra.split.__doc__.endswith("out total: i32)\n\nGives both.")


def test_calls_leak_no_objects():
    x = ambi.device("sim").array(np.ones(2, np.float32))
    y = ambi.device("sim").zeros(2, np.float32)

    def work():
        for _ in range(1000):
            program.saxpy.launch(1.5, x, y)
            program.square.launch(x=x[1:]).numpy()
            program.absorb(((1, 2, 3), 4, 5), np.zeros(1, BODY))
            program.square(Lender(np.ones(4, np.float32)[::2]))
            with pytest.raises(ambi.RefusedError):
                program.saxpy.launch(1, x, x)
        gc.collect()
        return (
            sys.getallocatedblocks(),
            sys.getrefcount(x._source),
            sys.getrefcount(x._source.parent),
        )

    before, after = work(), work()
    assert after[0] - before[0] < 500 and after[1:] == before[1:]


def test_print_goes_to_sys_stdout(capsys):
    extra.say(3)
    assert capsys.readouterr().out == "x = 3\n"


def test_other_threads_run_during_a_wait():
    worker = threading.Thread(target=extra.spin, args=(5_000_000,))
    ticks = 0
    worker.start()
    while worker.is_alive():
        ticks += 1
        time.sleep(0.001)
    assert ticks > 10


FORK = """
import os, ambi
entry = ambi.compile("kernel k(out y: i32) { y = 1; }").k
entry()
if os.fork() == 0:
    try:
        print(entry(), flush=True)
    except ambi.Error as error:
        print(error, flush=True)
else:
    assert os.wait()[1] == 0
"""


def test_a_forked_child_works_or_is_told_why_not(device):
    said = run(sys.executable, "-c", FORK, env={"AMBI_DEVICE": device}, check=True).stdout
    assert said == "1\n" if device in ("sim", "cpu") else "do not survive `fork`" in said


def test_an_array_of_more_than_2_to_the_31_elements():
    need("cuda")
    if ambi.device("cuda").info.memory_bytes < 32 << 30:
        pytest.skip("needs a GPU with 32 GiB")
    count = 3_300_000_000
    source = "kernel k(inout x: f32[n]) for i in n { x[i] -= f32(i % 1000); }"
    x = ambi.Device("cuda").zeros(count, np.float32)
    ambi.compile(source).k(x)
    for start in (0, 2**31 - 500, count - 1000):
        assert (x[start : start + 1000].numpy() == -(np.arange(start, start + 1000) % 1000)).all()


@pytest.mark.parametrize("page", ["python.md", "many-devices.md"])
def test_the_manual_s_examples_run(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert blocks
    run(sys.executable, "-c", "".join(blocks), env={"AMBI_DEVICE": "sim"}, check=True)
