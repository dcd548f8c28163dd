"""The behaviours that every binding shares, in Python."""

import contextlib
import ctypes
import gc
import locale
import os
import platform
import signal
import sys
import tempfile
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import ambi

PATH = os.environ["AMBI_BEHAVIOURS"]
SQUARE = "kernel square(in x: f32[n], out y: f32[n]) for i in n { y[i] = x[i] * x[i]; }"
BODY = np.dtype([("pos", "f4", 3), ("id", "u1"), ("mass", "f8")], align=True)
program = ambi.compile_file(PATH)


def f32(*values):
    return np.array(values, np.float32)


def i32(*values):
    return np.array(values, np.int32)


def refused(words):
    return pytest.raises(ambi.RefusedError, match=words)


def check_devices():
    assert "sim" in [info.id for info in ambi.devices()]
    assert ambi.Device("sim").id == "sim"
    assert ambi.device().id == os.environ["AMBI_DEVICE"]
    with pytest.raises(ambi.Error, match="no-such"):
        ambi.Device("no-such")


def check_compile_string():
    assert ambi.compile(SQUARE).square(f32(3)).tolist() == [9]
    with pytest.raises(ambi.CompileError, match=r":2:.*`oops`.*\n.*y\[0\] = oops;"):
        ambi.compile("kernel k(out y: f32[1]) {\n    y[0] = oops;\n}")


def check_compile_file():
    assert "saxpy" in ambi.compile_file(Path(PATH))
    with pytest.raises(OSError, match="absent.ambi"):
        ambi.compile_file("absent.ambi")


def check_imports():
    for value in (1, 2):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "helper.ambi").write_text(f"pub fn get() -> i32 {{ return {value}; }}")
            main = Path(folder, "main.ambi")
            main.write_text('import "helper.ambi" as h; kernel k(out y: i32) { y = h.get(); }')
            assert ambi.compile_file(main).k() == value


def check_call():
    y = program.square(f32(1, 2, 3))
    assert (y.tolist(), y.dtype) == ([1, 4, 9], np.float32)
    assert program.square(f32()).shape == (0,)


def check_unknown_entry():
    with pytest.raises(AttributeError, match="nothing"):
        program.nothing()
    with pytest.raises(KeyError, match="nothing"):
        program["nothing"]


def check_inout():
    y = f32(10, 20, 30)
    assert program.saxpy(2, f32(1, 2, 3), y=y) is None
    assert y.tolist() == [12, 24, 36]


def check_sizes():
    assert program.ramp(n=4).tolist() == [0, 1, 2, 3]
    program.ramp(y := np.ones(4, np.int32))
    assert y.tolist() == [0, 1, 2, 3]


def check_matrix():
    assert program.row_sums(i32([1, 2, 3], [4, 5, 6])).tolist() == [6, 15]


def check_generics():
    for x in (i32(1, 2), f32(1, 2)):
        y = program.twice(x)
        assert (y.tolist(), y.dtype) == ([2, 4], x.dtype)
    for entry in (program["twice[i32]"], program.twice["i32"], program.twice[np.int32]):
        assert entry([1, 2]).tolist() == [2, 4]


def check_result():
    assert program.first_plus(i32(7), 2**40) == 2**40 + 7


def check_numbers():
    assert program.echo(255, -(2**63), 2**64 - 1, True).tolist() == [255, 2**63, 2**64 - 1, 1]
    for five in (5.0, 5, np.float64(5), np.int8(5)):
        program.saxpy(five, f32(1), y := f32(0))
        assert y.tolist() == [5]


def check_vectors():
    program.shift((1, 2, 3), points := f32([0, 0, 0], [10, 10, 10]))
    assert points.tolist() == [[1, 2, 3], [11, 12, 13]]


def check_structs():
    bodies = np.array([((1, 1, 1), 1, 1), ((2, 2, 2), 2, 2)], BODY)
    program.absorb(((1, 2, 3), 4, 0.5), bodies)
    assert BODY.itemsize == 24
    assert (bodies == np.array([((2, 3, 4), 5, 1.5), ((3, 4, 5), 6, 2.5)], BODY)).all()


def check_layouts():
    inner = np.dtype([("b", "u1"), ("c", "u2")], align=True)
    program.pad(padded := np.zeros(1, np.dtype([("a", "u1"), ("inner", inner), ("d", "u8")], True)))
    with refused("`p`"):
        program.pad(np.zeros(1, np.dtype("u1, u1, u2, u8", align=True)))
    program.box(np.float32(1.5), boxes := np.zeros(1, [("value", "f4")]))
    with refused("`boxes`"):
        program.box(np.int32(1), boxes)
    assert (padded["inner"]["b"][0], boxes["value"][0]) == (1, 1.5)


def check_buffers():
    y = program.square(program.square(ambi.device().array(f32(1, 2, 3))))
    assert isinstance(y, ambi.Array) and y.numpy().tolist() == [1, 16, 81]


def check_launch():
    device = ambi.device()
    program.pick.launch(device.array(i32(1, 2, 3)), 3, device.empty(1, np.int32))
    with pytest.raises(ambi.Fault, match="out of range"):
        device.wait()
    x, y = device.array(f32(1, 2, 3)), device.zeros(3, np.float32)
    for _ in range(100):
        program.saxpy.launch(1, x, y)
    assert y.numpy().tolist() == [100, 200, 300]


def check_std():
    ambi.std.sort(x := i32(3, 1, 2))
    assert x.tolist() == [1, 2, 3] and ambi.std.sum(x) == 6


def check_fault():
    with pytest.raises(ambi.Fault, match="behaviours.ambi:.*fault.*out of range"):
        program.pick(i32(1, 2, 3), 3)
    assert program.pick(i32(1, 2, 3), 2).tolist() == [3]


def check_wrong_type():
    for dtype in ("f8", "i4", ">f8", "c8", "U1", "O", [("a", "f4")]):
        with refused("`x`"):
            program.square(np.zeros(3, dtype))


def check_wrong_shape():
    with refused("`y`"):
        program.saxpy(1, f32(1, 2, 3), y := f32(1, 2))
    assert y.tolist() == [1, 2]
    with pytest.raises(ValueError, match="shape"):
        ambi.device().empty(3, np.float32).reshape(4)


def check_wrong_count():
    with refused("missing"):
        program.saxpy(1)
    with refused("takes 3 arguments"):
        program.saxpy(1, f32(1), f32(1), f32(1))


def check_strided():
    y = f32(0, 0, 0, 0, 0, 0)
    program.saxpy(1, f32(1, 2, 3)[::-1], y[::2])
    program.saxpy(1, f32(7), y[3:4])
    assert y.tolist() == [3, 0, 2, 7, 1, 0]
    assert program.row_sums(np.asfortranarray(i32([1, 2, 3], [4, 5, 6]))).tolist() == [6, 15]
    program.saxpy(1, np.broadcast_to(f32(5), 2), y[:2])
    assert y.tolist() == [8, 5, 2, 7, 1, 0]


def check_strided_buffers():
    a = ambi.device().array(f32(1, 0, 2, 0, 3, 0))
    program.square.launch(a[4::-2], a[1::2])
    assert a.tolist() == [1, 9, 2, 4, 3, 1]
    with refused("overlap"):
        program.square(a[:3], a[::2])


def check_strided_bounds():
    a = ambi.device().zeros((2, 3), np.float32)
    for index in ((0, 3), (-3, 0)):
        with pytest.raises(IndexError, match="out of range"):
            a[index]
    assert program.square(a[1, 7:]).tolist() == []
    with refused("overlaps itself"):
        program.square(f32(1, 2), np.lib.stride_tricks.as_strided(f32(0), (2,), (0,)))


def check_leading_axes():
    a = i32(1, 2, 3, 4).reshape(2, 1, 2)
    assert program.totals(a).tolist() == [[3], [7]] and program.totals(a[0, 0]) == 3
    with refused("leading axes"):
        program.totals(a, i32(0, 0))


def check_read_only():
    frozen = f32(1, 2, 3, 4)
    frozen.flags.writeable = False
    for x in (frozen[:2], frozen[::2]):
        program.saxpy(1, x, y := f32(0, 0))
        assert (y == x).all()
        with refused("`y`.*read-only"):
            program.saxpy(1, y, x)


def check_no_fit():
    for small in (256, -1, 1.5, 2**64):
        with refused("`small`"):
            program.echo(small, 0, 0, False)
    with refused("`signed`"):
        program.echo(0, -(2**63) - 1, 0, False)
    for a in (1e300, 10**400):
        with refused("`a`"):
            program.saxpy(a, f32(1), f32(1))


def check_closed():
    device, closing = ambi.Device(), ambi.compile(SQUARE)
    array = device.array(f32(1))
    uses = (
        (array, lambda: program.square(array)),
        (array, lambda: program.square.launch(array, array)),
        (array, array.numpy),
        (closing, lambda: closing.square(f32(1))),
        (device, lambda: program.on(device)),
        (device, lambda: device.empty(1, np.float32)),
    )
    for handle, use in uses:
        handle.close()
        handle.close()
        with pytest.raises(ValueError, match="closed"):
            use()


def check_any_order():
    device = ambi.Device()
    placed = ambi.compile(SQUARE).on(device)
    x, y = device.array(f32(1, 2, 3)), device.empty(3, np.float32)
    del device
    gc.collect()
    placed.square.launch(x, y)
    del x, placed
    gc.collect()
    assert y.numpy().tolist() == [1, 4, 9]


def check_threads():
    def work(seed):
        return all(program.square(f32(seed, i)).tolist() == [seed**2, i**2] for i in range(25))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(4)))


def check_locale():
    with contextlib.suppress(locale.Error):
        locale.setlocale(locale.LC_ALL, "de_DE.UTF-8")
    assert ambi.compile_file(PATH).constant()[0] == np.float32(0.45)
    locale.setlocale(locale.LC_ALL, "C")


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def check_reopen():
    data, before = np.ones(1 << 20, np.uint8), resident_bytes()
    for _ in range(1000):
        ambi.Device("sim").array(data)
    assert resident_bytes() - before < 100 << 20


def check_two_devices():
    here, other = ambi.device().array(f32(1, 2, 3)), ambi.Device("sim")
    y = program.square(other.array(here))
    assert y.device == other and y.numpy().tolist() == [1, 4, 9]
    for run in (program.square.on(other), program.square.on(other).launch):
        with refused("another device"):
            run(here, y)


def check_interrupt():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for entry in (program.churn_often, program.churn.on("sim")):
        x = np.uint32([7])
        with ThreadPoolExecutor(1) as pool:
            other = pool.submit(program.churn.on(ambi.Device("sim")), 2_000_000, np.uint32([0]))
            with pytest.raises(KeyboardInterrupt):
                threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
                entry(2**60, x)
        assert x.tolist() == [7] and other.exception() is None
        entry(2, x)
        assert x.tolist() == [67]


@contextlib.contextmanager
def odd_float_modes():
    libm, usual = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    libm.fegetenv(usual)
    libm.fesetenv((ctypes.c_uint32 * 8)(*usual[:7], usual[7] | 0xC040))
    try:
        yield
    finally:
        libm.fesetenv(usual)


def check_float_modes():
    if platform.machine() != "x86_64":
        return
    tiny, filled = np.float32(1e-40), ambi.device().empty(1, np.float32)
    wide = float(tiny)
    with odd_float_modes():
        filled.fill(0.7)
        kept = [program.keep(value) for value in (tiny, wide, 0.7)]
        kept += [filled.numpy(), ambi.device().array([wide, 0.7], np.float32).numpy()]
        program.shift((wide, 0.7, 0), points := np.zeros((1, 3), np.float32))
        small = ambi.device().array(kept[0])
        read = [small.item(), float(small[0]), small.tolist()[0]]
    bits = np.concatenate([*kept, points[0, 1:2]]).view(np.uint32).tolist()
    assert bits == [0x116C2, 0x116C2, 0x3F333333, 0x3F333333, 0x116C2, 0x3F333333, 0x3F333333]
    assert read == [wide] * 3


def check_zeros():
    for make in (ambi.device().zeros, ambi.device().empty):
        ambi.device().array(np.ones(64, np.int32)).close()
        ambi.device().wait()
        assert make(64, np.int32).tolist() == [0] * 64


def check_eight_bits():
    e4m3, e5m2 = (ambi.device().zeros(0, name).dtype for name in ("float8_e4m3fn", "float8_e5m2"))
    y, both = program.redouble(np.uint8([0x3C, 0xFE]).view(e4m3))
    assert (y.dtype, y.tobytes(), both.tobytes()) == (e5m2, b"\x42\xe3", b"\x3c\x42\xfe\xe3")
    with refused("`x`"):
        program.redouble(y)


def check_tuning():
    sim = ambi.Device("sim")
    step = program.step.on(sim)
    assert step(n=1) == 1
    sim.load_tuning(Path(PATH).with_suffix(".tuning"))
    assert (step(n=1).tolist(), step(n=100).tolist()) == ([2], [4] * 100)
    sim.load_tuning(None)
    assert step(n=1) == 1
    with pytest.raises(ambi.FileError, match="missing.tuning"):
        sim.load_tuning("missing.tuning")


def check_streams():
    device = ambi.device()
    stream, other = ambi.Stream(device), ambi.Stream(device)
    x = device.array(f32(1, 2, 3))
    y = program.square.on(stream).launch(x)
    assert (y.stream, y.tolist()) == (stream, [1, 4, 9])
    program.pick.on(stream).launch(device.array(i32(1, 2, 3)), 3)
    other.wait()
    with pytest.raises(ambi.Fault, match="out of range"):
        stream.wait()
    with pytest.raises(ambi.Error, match="device"):
        program.square.on(ambi.Stream(ambi.Device("sim"))).launch(x)


def check_events():
    device = ambi.device()
    first, second = ambi.Stream(device), ambi.Stream(device)
    x, y = device.array(f32(1, 2)), device.zeros(2, np.float32)
    start = ambi.Event(first)
    for _ in range(100):
        program.saxpy.on(first).launch(1, x, y)
    end = ambi.Event(first)
    second.after(end)
    assert program.square.on(second).launch(y).tolist() == [10000, 40000]
    end.wait()
    assert end.is_reached() and 0 < end.seconds_since(start) < 60


def check_graphs():
    x, y = ambi.device().array(f32(1, 2)), ambi.device().zeros(2, np.float32)
    with ambi.Graph() as graph:
        program.saxpy.launch(1, x, y)
        program.saxpy.launch(1, x, y)
    assert y.tolist() == [0, 0]
    with pytest.raises(ambi.Error, match="record"), ambi.Graph():
        y.tolist()
    x.close()
    for _ in range(3):
        graph.launch()
    assert y.tolist() == [6, 12]


def main():
    if "AMBI_UNTIL_CTRL_C" in os.environ:
        print(flush=True)
        program.churn_often(2**60, np.uint32([7]))
    failures = 0
    for name, check in list(globals().items()):
        if name.startswith("check_"):
            try:
                check()
                print("ok", name.removeprefix("check_"))
            except (Exception, pytest.fail.Exception):
                traceback.print_exc()
                failures += 1
    return failures


if __name__ == "__main__":
    sys.exit(main())
