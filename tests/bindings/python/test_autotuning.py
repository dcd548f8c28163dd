"""Tuning on first use."""

import numpy as np
import pytest

import ambi

# FEW = 1 is quick below 10 elements, and 0 above. 2 gives another answer, 3 faults, and 4 does not
# compile. Each run must start from the caller's values.
program = ambi.compile("""
@tune(FEW = [0, 1, 2, 3, 4])
kernel k[FEW: i32 = 0](in step: f32, inout x: f32[n], out spun: i32) {
    assert(FEW != 4);
    assert(x[0] == 5 + f32(FEW == 3));
    for i in FEW >= 2 ? 1 : (n < 10) == (FEW == 1) ? 3000 : 100000 { spun = i - i; }
    x[0] += FEW == 2 ? step + 0.001 : step;
    print("few {}", FEW);
}
@tune(BY = [2])
host fn scaled[BY: i32 = 1](in x: i32[n]) -> i32 { return BY * x[0]; }
""")


@pytest.fixture
def sim():
    return ambi.Device("sim")


def chosen(device, length, capsys):
    x = np.full(length, 5, np.float32)
    program.k.on(device)(1, x)
    assert x[0] == pytest.approx(6, abs=0.002)
    return capsys.readouterr().out


def test_each_size_class_is_tuned_once_and_saved(sim, tmp_path, capsys):
    sim.autotune(path := tmp_path / "ambi.tuning")
    assert [chosen(sim, n, capsys) for n in (3, 100, 4)] == ["few 1\n", "few 0\n", "few 1\n"]
    lines = [line.split("\t")[2] for line in path.read_text().splitlines()[1:]]
    assert lines == ["n=4", "n=128"]
    path.write_text(path.read_text().replace("FEW=1", "FEW=0"))
    (other := ambi.Device("sim")).autotune(path)
    assert chosen(other, 3, capsys) == "few 0\n"


def test_a_launch_is_tuned_and_runs_once(sim, capsys):
    sim.autotune()
    step, x = sim.array(1, np.float32), sim.array([5, 0], np.float32)
    assert program.k.launch(step, x).item() == 0
    assert (x.tolist(), capsys.readouterr().out) == ([6, 0], "few 1\n")


def test_a_tolerance_admits_near_answers(sim, capsys):
    sim.autotune(tolerance=1e-3)
    assert chosen(sim, 3, capsys) == "few 2\n"


def test_the_defaults_stay_if_no_candidate_agrees(sim):
    sim.autotune()
    with pytest.warns(RuntimeWarning, match="every candidate of `scaled`"):
        assert program.scaled.on(sim)([7]) == 7


def test_a_fault_of_the_defaults_is_the_calls(sim):
    sim.autotune()
    with pytest.raises(ambi.Fault, match="assert"):
        program.k.on(sim)(1, np.float32([0]))


def test_another_file_is_left_alone(sim, tmp_path):
    (notes := tmp_path / "notes").write_text("mine\n")
    for path in (notes, tmp_path / "no/such"):
        with pytest.raises(ambi.FileError, match=path.name):
            sim.autotune(path)
    assert notes.read_text() == "mine\n"
