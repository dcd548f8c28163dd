"""What a user of NumPy expects of arrays, and of messages."""

import copy
import json
import pickle
import re

import numpy as np
import pytest

import ambi
from harness import BUILD, ROOT, run

PATH = ROOT / "tests/bindings/behaviours.ambi"
sim = ambi.device("sim")
program, std = ambi.compile_file(PATH).on(sim), ambi.std.on(sim)


@pytest.mark.parametrize("shape", [(), (0, 2), (3,), (2, 3), (1001,), (7, 200), (40, 2, 50)])
def test_an_array_prints_as_numpys(shape):
    values = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    assert str(sim.array(values).T) == f"{sim.array(values).T}" == str(values.T)


def test_only_what_is_shown_is_fetched():
    device = ambi.Device("sim")
    assert repr(device.array([1.5, 2])) == "ambi.Array([1.5, 2. ], dtype=float64, device='sim')"
    assert repr(device.zeros(10**6, np.int8)) == (
        "ambi.Array([0, 0, 0, ..., 0, 0, 0], shape=(1000000,), dtype=int8, device='sim')"
    )
    assert device.counters.downloaded == 16 + 8
    assert f"{device.array(0.25):.1e}" == "2.5e-01" and float(device.array([2, 3])[1]) == 3


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda a: pickle.loads(pickle.dumps(a))]
)
def test_a_duplicate_has_memory_of_its_own(duplicate):
    array = sim.array([[1, 2j], [3, 4]], np.complex64).T
    made = duplicate(array)
    array.fill(0)
    assert (made.device, made.dtype, made.tolist()) == (sim, np.complex64, [[1, 3], [2j, 4]])


def test_big_endian_arrays():
    x, y = np.array([1, 2], ">f4"), np.array([10, 0, 20], ">f4")
    program.saxpy(2, x, y[::2])
    assert y.tolist() == [12, 0, 24] and program.twice(x).tolist() == [2, 4]
    assert std.fft(np.array([1, 1j], ">c8")).tolist() == [1 + 1j, 1 - 1j]
    body = np.dtype([("pos", ">f4", 3), ("id", "u1"), ("mass", ">f8")], align=True)
    program.absorb(((1, 2, 3), 4, 0.5), bodies := np.zeros(1, body))
    assert bodies["mass"] == 0.5
    assert sim.array(x).dtype == sim.zeros(1, ">f4").dtype == np.float32
    assert sim.array(x).tolist() == [1, 2]
    for first, second in [(y, y), (y[:2], y[1:])]:
        with pytest.raises(ambi.RefusedError, match="overlap"):
            program.saxpy(1, first, second)
    with pytest.raises(ambi.RefusedError, match="read-only"):
        program.saxpy(1, x, np.broadcast_to(y[:1], 2))
    assert y.tolist() == [12, 0, 24]


def test_a_real_transform_is_complex_if_asked():
    x = np.float32([1, 2, 4, 3])
    assert std.rfft(x).shape == (3, 2)
    for spectrum in (std.rfft.complex(x), std.rfft.complex[np.float32].launch(sim.array(x))):
        assert spectrum.dtype == np.complex64 and spectrum.tolist() == np.fft.rfft(x).tolist()


def test_a_real_number_among_complex_ones_has_no_imaginary_part():
    for values in [1j, 2], [2, 1j]:
        assert std.fft.complex[np.float32](values)[0] == 2 + 1j


def test_complex_values_are_summed_whole():
    z = np.array([[1 + 2j, 3], [1j, 1]])
    assert std.sum(z) == std.sum(sim.array(z, np.complex64)) == 5 + 3j
    assert std.sum_rows(z).tolist() == [4 + 2j, 1 + 1j]
    with pytest.raises(ambi.RefusedError, match="complex128"):
        program.totals(z)


def test_std_takes_options():
    fast = ambi.compile_std(math="fast")
    texts = [ambi.emit(each.softmax[np.float32], "cuda").text for each in (fast, ambi.std)]
    assert texts[0] != texts[1]
    assert pickle.loads(pickle.dumps(fast.sum))._compiled.settings == (2, False, False)


def test_emit_writes_what_the_command_does(tmp_path):
    options = {"arch": "sm_90", "assume": ["small", "aligned"], "strided": "x"}
    emitted = ambi.emit(program.twice[np.float32], "cuda", **options)
    words = [
        "--target",
        "cuda",
        "--arch",
        "sm_90",
        "--assume",
        "small",
        "--assume",
        "aligned",
        "--strided",
        "x",
    ]
    reflection = tmp_path / "k.json"
    words += ["--entry", "twice[f32]", "--reflect", reflection]
    assert str(emitted) == run(BUILD / "ambi", "emit", PATH, *words, check=True).stdout
    assert emitted.reflection == json.loads(reflection.read_text())
    assert "saxpy" in ambi.emit(program, ambi.device("cpu")).text
    with pytest.raises(ValueError, match="opencl"):
        ambi.emit(program, "metal")


def test_the_advice_is_python_that_works():
    for entry, arguments, answer in [
        (std.sum, [[1, 2]], 3),
        (std.reduce, [np.int32([1, 2]), 0], 2),
    ]:
        with pytest.raises(ambi.CompileError) as caught:
            entry(*arguments)
        advice = re.findall("`(.*?)`", caught.value.diagnostics[0].message)[-1]
        assert advice in str(caught.value)
        assert eval(f"std.{advice.replace('...', 'max')}")(*arguments) == answer
    for words, advice in [("std.Thing", "source needs"), ("float32", '"f32"')]:
        with pytest.raises(ambi.CompileError, match=advice):
            program.twice[words](sim.array([1]))


def test_a_wrong_rank_says_so():
    for a in (np.int32([1]), sim.array([1], np.int32), [1]):
        with pytest.raises(ambi.RefusedError, match="has rank 1, but must have rank 2"):
            program.row_sums(a)
    with pytest.raises(ambi.RefusedError, match="the last axis holds each element, f32x3"):
        program.shift(1, np.float32([1, 2, 3]))


def test_the_reference_has_every_public_name():
    page = (ROOT / "docs/python.md").read_text()
    listed = set(re.findall(r"\w+", page[page.index("## Errors") :]))
    classes = (
        ambi.Array,
        ambi.Device,
        ambi.Entry,
        ambi.Event,
        ambi.Graph,
        ambi.Program,
        ambi.Stream,
    )
    names = {*ambi.__all__, *(name for each in classes for name in dir(each))}
    assert {name for name in names if not name.startswith("_")} - listed == set()
