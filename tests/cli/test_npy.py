"""`ambi run` against NumPy's own reader and writer, and how it replaces files."""

import io
import os
import resource
import signal
import stat

import numpy as np
import pytest
from cli_support import assert_refused, copied, copier, run_source

from harness import need, run

NAMES = {"b": "bool", "i": "i{}", "u": "u{}", "f": "f{}"}
STRUCTS = "struct In { a: i16, v: f32x3 }\nstruct Out { tag: u8, parts: In[2], mass: f64 }\n"
GOOD = io.BytesIO()
np.save(GOOD, np.arange(4, dtype=np.float32))
GOOD = GOOD.getvalue()


def round_trip(folder, source, array, version=None):
    given, saved = folder / "données d'entrée.npy", folder / "résultat final.npy"
    with given.open("wb") as file:
        np.lib.format.write_array(file, array, version)
    result = run_source(source, "f", f"x={given}", "--save", f"y={saved}", check=True)
    assert result.stdout == ""
    return np.load(saved)


@pytest.mark.parametrize(
    "code", ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
)
def test_each_type_in_each_form(tmp_path, code):
    source = copier(NAMES[code[0]].format(8 * int(code[1])), "a, b, c")
    array = np.random.default_rng(1).integers(0, 2 if code == "b1" else 127, (2, 3, 4)).astype(code)
    for order, layout, version in [("<", "C", 1), (">", "F", 2), (">", "C", 3)]:
        back = round_trip(tmp_path, source, array.astype(order + code, order=layout), (version, 0))
        np.testing.assert_array_equal(back, array, strict=True)


@pytest.mark.parametrize(
    ("element", "dimensions", "shape"),
    [("f32", "", ()), ("f32", "n", (0,)), ("f32", "m, n", (3, 0)), ("f32x3", "n", (5, 3))],
)
def test_shapes(tmp_path, element, dimensions, shape):
    array = np.asarray(np.random.default_rng(2).random(shape), np.float32, order="F")
    back = round_trip(tmp_path, copier(element, dimensions), array)
    np.testing.assert_array_equal(back, array, strict=True)


@pytest.mark.parametrize(("order", "align"), [("<", True), ("<", False), (">", False)])
def test_structs(tmp_path, order, align):
    def layout(order, align):
        inner = np.dtype([("a", order + "i2"), ("v", order + "f4", 3)], align=align)
        return np.dtype([("tag", "u1"), ("parts", inner, 2), ("mass", order + "f8")], align=align)

    array = np.array(
        [(i, [(-i, [1, 2, i]), (300, [4, 5, 6])], i / 3) for i in range(3)], layout(order, align)
    )
    back = round_trip(tmp_path, STRUCTS + copier("Out"), array)
    assert back.dtype == layout("=", True)
    assert (back == array).all()


def test_complex_numbers_are_pairs_and_bf16_is_raw(tmp_path):
    assert round_trip(tmp_path, copier("f32x2"), np.array([1 + 2j], ">c8")).tolist() == [[1, 2]]
    raw = np.array([0x3FC0], np.uint16).view("V2")
    assert round_trip(tmp_path, copier("bf16"), raw) == raw
    assert copied("bf16", "n", tmp_path / "résultat final.npy") == [1.5]


def test_a_file_settles_a_type_parameter(tmp_path):
    source = "kernel f[T: number](in x: T[n], a: T, out y: T[n]) for i in n { y[i] = x[i] + a; }"
    np.save(tmp_path / "x.npy", np.array([250, 1], np.uint8))
    assert (
        run_source(source, "f", f"x={tmp_path}/x.npy", "a=10", check=True).stdout == "y = [4, 11]\n"
    )
    assert run_source(source, "f[i32]", "x=[250]", "a=10", check=True).stdout == "y = [260]\n"
    assert_refused(run_source(source, "f[i32]", f"x={tmp_path}/x.npy", "a=1"), "holds u8")
    defaulted = source.replace("T: number", "T: number = f32, K: i32 = 1")
    words = [f"x={tmp_path}/x.npy", "a=10"]
    assert run_source(defaulted, "f[K = 2]", *words, check=True).stdout == "y = [4, 11]\n"
    assert_refused(run_source(source, "f", "x=[1]", "a=1"), "`T`")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"1,2,3\n", "neither a .npy file nor a PNG"),
        (b"PK\3\4rest", ".npz"),
        (GOOD[:40], "cut short"),
        (GOOD[:-1], "takes 16 bytes, and 15 follow"),
        (GOOD + GOOD, "several arrays"),
        (GOOD.replace(b"\x01\x00", b"\x04\x00", 1), "version 4.0"),
        (GOOD.replace(b"'shape'", b"'shope'"), "header is damaged"),
        (GOOD.replace(b"(4,), }" + b" " * 20, b"(4611686018427387904,9), } "), "fit in memory"),
        (GOOD.replace(b"<f4", b"<U1"), "strings"),
        (GOOD.replace(b"'<f4'", b"'|O' "), "Python objects"),
        (GOOD.replace(b"<f4", b"<i4"), "it holds i32, but the parameter takes f32"),
        (
            GOOD.replace(b"(4,), }", b"(2,2),}"),
            "it holds f32[2, 2], but the parameter takes f32[_]",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_explained(tmp_path, content, words):
    (tmp_path / "bad.npy").write_bytes(content)
    assert_refused(run_source(copier("f32"), "f", f"x={tmp_path}/bad.npy"), "bad.npy", words)


def save(path, count=3, **options):
    return run_source(copier("i32"), "f", f"x=iota:{count}", "--save", f"y={path}", **options)


def test_a_failed_save_leaves_the_old_file(tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    path = tmp_path / "y.npy"
    path.write_bytes(GOOD)
    assert_refused(save(path, 5000, preexec_fn=limit_files), "cannot write")
    faulty = "kernel f(k: i32, out y: i32[2]) { y[k] = 1; }"
    assert_refused(run_source(faulty, "f", "k=2", "--save", f"y={path}"), "out of range")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == GOOD


def test_a_save_keeps_links_modes_and_owners(tmp_path):
    target, link = tmp_path / "target.npy", tmp_path / "link.npy"
    link.symlink_to(target.name)
    save(link, check=True)
    target.chmod(0o640)
    owner = (1000, 1001) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(target, *owner)
    save(link, 2, check=True)
    assert link.is_symlink()
    assert stat.S_IMODE(target.stat().st_mode) == 0o640
    assert (target.stat().st_uid, target.stat().st_gid) == owner
    assert np.load(target).tolist() == [0, 1]


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe.npy"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        save(pipe, check=True)
        assert np.load(io.BytesIO(reader.read())).tolist() == [0, 1, 2]
    assert pipe.is_fifo()
    piped = save("-", encoding="latin-1", check=True).stdout.encode("latin-1")
    assert np.load(io.BytesIO(piped)).tolist() == [0, 1, 2]


def test_a_wrong_save_is_refused_before_the_run(tmp_path):
    source = 'kernel f(out total: i32) { total = 1; print("ran"); }'
    assert_refused(run_source(source, "f", "--save", f"totl={tmp_path}/a.npy"), "mean `total`")
    assert_refused(run_source(source, "f", "--save", f"total={tmp_path}/a.png"), "a picture is")
    assert_refused(run_source(source, "f", "--save", f"total={tmp_path}/a.csv"), ".npy", status=2)
    assert_refused(run_source(source, "f", "--save", f"total={tmp_path}/no/a.npy"), "cannot write")
    assert_refused(run_source(source, "f", "--save", f"total={tmp_path}"), "Is a directory")
    twice = ["--save", "total=a.npy", "--save", "total=./a.npy"]
    assert_refused(run_source(source, "f", *twice, cwd=tmp_path), "two results", status=2)
    assert not list(tmp_path.iterdir())


def test_a_file_of_another_kind_is_refused_unread(tmp_path):
    with (tmp_path / "huge.npy").open("wb") as file:
        file.truncate(1 << 36)

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    for path in [tmp_path / "huge.npy", "/dev/zero"]:
        result = run_source(copier("f32"), "f", f"x={path}", preexec_fn=limit_memory)
        assert_refused(result, "neither a .npy file nor a PNG file")


def test_a_command_killed_while_it_saves_leaves_nothing(tmp_path):
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        pytest.skip("needs a file system with O_TMPFILE")
    need("cc")
    folder = tmp_path / "results"
    folder.mkdir()
    killer = "#include <signal.h>\nint fsync(int file) { return raise(SIGKILL); }"
    run("cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "kill.so", input=killer, check=True)
    words = ["f", "x=[1]", "--save", f"y={folder}/y.npy"]
    result = run_source(copier("f32"), *words, env={"LD_PRELOAD": tmp_path / "kill.so"})
    assert (result.returncode, list(folder.iterdir())) == (-signal.SIGKILL, [])


@pytest.mark.parametrize("shape", [(2,), (3, 2), (4, 1, 3, 2)])
def test_an_omitted_result_is_saved_with_the_leading_axes(ambi, tmp_path, shape):
    x = np.random.default_rng(1).random(shape, np.float32)
    np.save(tmp_path / "x.npy", np.asfortranarray(x))
    words = ["x=x.npy", "--save", "y=y.npy"]
    run_source(copier("f32x2", "...n"), "f", *words, cwd=tmp_path, check=True)
    assert np.array_equal(np.load(tmp_path / "y.npy"), x)
    words = ["sum_rows", "a=x.npy", "--save", "totals=y.npy", "--device", "sim"]
    ambi("run", "std", *words, cwd=tmp_path, check=True)
    assert np.array_equal(np.load(tmp_path / "y.npy"), x.sum(axis=-1))


@pytest.mark.parametrize(("kind", "values"), [("f8e4m3", [1.5, -448]), ("f8e5m2", [1, np.nan])])
def test_a_raw_byte_is_the_8_bit_float_that_the_parameter_takes(ambi, tmp_path, kind, values):
    source = f"""kernel k(in x: {kind}[n], out y: f32[n], out z: {kind}[n]) for i in n {{
        y[i] = x[i];
        z[i] = x[i];
    }}"""
    x, y, z = (tmp_path / f"{name}.npy" for name in "xyz")
    np.save(x, np.array([0x3C, 0xFE], np.uint8).view("V1"))
    ambi("run", "-", "k", f"x={x}", f"--save=y={y}", f"--save=z={z}", input=source, check=True)
    np.testing.assert_array_equal(np.load(y), np.array(values, np.float32))
    assert np.load(z).dtype == "V1" and np.load(z).tobytes() == np.load(x).tobytes()
