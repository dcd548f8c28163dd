"""`ambi bench` and `ambi tune`."""

import json
import os

import numpy as np
import pytest
from cli_support import assert_refused

# Each run must start from the caller's values, or the assertion fails. SPIN = 0 is the fastest, but
# does not compile; 1 is the next, but gives another answer; 2 faults.
TUNED = """
@tune(SPIN = [0, 1, 2, 3, 3000])
kernel k[SPIN: i32 = 2000](inout x: f32[n], out spun: i32) {
    assert(SPIN > 0);
    assert(x[0] == 5 + f32(SPIN == 2));
    for i in SPIN { spun = i - i; }
    x[0] += SPIN == 1 ? 1.001 : 1;
    print("spin {}", SPIN);
}
"""


@pytest.fixture
def call(ambi, tmp_path):
    (tmp_path / "k.ambi").write_text(TUNED)
    np.save(tmp_path / "x.npy", np.float32([5]))

    def call_with(subcommand, *words, device="sim", check=True):
        words = [subcommand, "k.ambi", "k", "x=x.npy", "--device", device, *words]
        return ambi(*words, cwd=tmp_path, check=check)

    return call_with


def test_bench(ambi, device):
    words = ["bench", "examples/saxpy.ambi", "saxpy", "a=2", "x=ones:1000", "y=ones:1000"]
    report = json.loads(
        ambi(*words, "--device", device, "--runs", "11", "--json", check=True).stdout
    )
    seconds = report["seconds"]
    assert (report["format"], report["version"]) == ("ambi-bench", 1)
    assert (report["device"], report["runs"], report["bytes"]) == (device, 11, 12000)
    assert 0 < seconds["fastest"] <= seconds["p10"] <= seconds["median"] <= seconds["p90"] < 1
    assert report["bytes_per_second"] == pytest.approx(12000 / seconds["median"], rel=1e-4)
    if device.startswith("cuda"):
        assert report["kernels"][0]["registers"] > 0
        assert report["kernels"][0]["local_bytes"] == 0


def test_every_run_starts_from_the_same_values(call):
    text = call("bench", "--runs", "4").stdout
    assert "the median of 4" in text
    assert "spin" not in text


def test_tune_drops_what_is_wrong_and_keeps_the_fastest(call, tmp_path):
    result = call("tune", "--runs", "9", "--json")
    report = json.loads(result.stdout)
    dropped = [candidate.get("dropped") for candidate in report["candidates"]]
    assert "assert" in dropped[0] and "different answer" in dropped[1] and "assert" in dropped[2]
    assert dropped[3:] == [None, None, None]
    assert report["best"]["values"] == {"SPIN": 3}
    assert "[4/5] SPIN = 3: " in result.stderr
    assert np.load(tmp_path / "x.npy").tolist() == [5]
    assert call("run").stdout.startswith("spin 2000\n")
    assert call("run", "--tuning", "ambi.tuning").stdout.startswith("spin 3\n")
    assert "k[3]" in call("bench", "--tuning", "ambi.tuning", "--runs", "1").stdout


def test_tune_keeps_defaults_that_beat_every_candidate(call, tmp_path):
    call("tune", "--runs", "9")
    (tmp_path / "k.ambi").write_text(TUNED.replace("0, 1, 2, 3, 3000", "100000"))
    report = json.loads(call("tune", "--runs", "3", "--json").stdout)
    assert report["best"] == {"values": {}, "seconds": report["default_seconds"]}
    assert call("run", "--tuning", "ambi.tuning").stdout.startswith("spin 2000\n")


def test_each_size_class_keeps_its_choice(ambi, tmp_path):
    (tmp_path / "k.ambi").write_text("""
        @tune(FEW = [0, 1])
        kernel k[FEW: i32 = 0](in x: f32[n], out spun: i32) {
            for i in (n < 10) == (FEW == 1) ? 1 : 100000 { spun = i - i; }
        }""")

    def call(subcommand, length):
        words = ["k.ambi", "k", f"x=ones:{length}", "--device", "sim", "--runs", "3"]
        return ambi(subcommand, *words, "--tuning", "t", cwd=tmp_path, check=True).stdout

    call("tune", 3)
    call("tune", 100)
    assert [call("bench", n)[:4] for n in (1, 4, 90, 5000)] == ["k[1]", "k[1]", "k[0]", "k[0]"]


def test_a_tuning_file_that_changes_nothing_is_warned_of(call, tmp_path):
    path = tmp_path / "ambi.tuning"
    tuned = "ambi-tuning 1\nsim checking interpreter\tk[2000]\tSPIN=3\n"
    path.write_text(tuned)
    assert call("run", "--tuning", path).stderr == ""
    for old, new in [("sim ", "cuda "), ("\tk[", "\tother["), ("SPIN=", "GONE=")]:
        path.write_text(tuned.replace(old, new))
        result = call("run", "--tuning", "ambi.tuning")
        assert result.stdout.startswith("spin 2000\n")
        assert "warning: `ambi.tuning` holds no choice for `k[2000]` on sim" in result.stderr


def test_a_tolerance_admits_near_answers(call):
    for tolerance, dropped in [("1e-3", False), ("1e-5", True)]:
        report = json.loads(call("tune", "--runs", "1", "--json", "--tolerance", tolerance).stdout)
        assert ("dropped" in report["candidates"][1]) == dropped


def test_tune_replaces_no_other_file(call, tmp_path):
    (tmp_path / "notes").write_text("mine\n")
    assert_refused(call("tune", "-o", "notes", check=False), "notes")
    assert (tmp_path / "notes").read_text() == "mine\n"
    assert_refused(call("run", "--tuning", "absent", check=False), "absent")


def test_a_tuning_file_keeps_its_owner(call, tmp_path):
    path = tmp_path / "ambi.tuning"
    path.touch()
    owner = (1000, 1001) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(path, *owner)
    call("tune", "--runs", "1")
    assert path.read_text().startswith("ambi-tuning 2\n")
    assert (path.stat().st_uid, path.stat().st_gid) == owner


def test_tune_leaves_a_given_argument_alone(ambi, tmp_path):
    words = ["tune", "examples/matmul.ambi", "matmul[16]", "a=ones:2x2", "b=ones:2x2", "--json"]
    result = ambi(*words, "--runs", "1", "--device", "sim", "-o", tmp_path / "t", check=True)
    tried = [candidate["values"] for candidate in json.loads(result.stdout)["candidates"]]
    assert [(each.get("TILE", 16), each["ROWS"]) for each in tried] == [(16, 1), (16, 4), (16, 8)]


def test_tune_needs_candidates(ambi):
    result = ambi(
        "tune", "examples/saxpy.ambi", "saxpy", "a=1", "x=[1]", "y=[1]", "--device", "sim"
    )
    assert_refused(result, "nothing to tune")
