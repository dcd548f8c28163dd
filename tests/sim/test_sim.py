"""Holds sim to what it must report and what it must not, and to its options."""

import pytest

ORDERS = ["sim", "sim:order=1", "sim:order=2,warp=8", "sim:order=7,warp=64"]


@pytest.mark.parametrize(
    ("name", "choices"),
    [
        ("races", ORDERS),
        ("mistakes", [*ORDERS, "sim:races=off"]),
        ("ordered", [*ORDERS, "sim:warp=1", "sim:races=off", "sim:facts=on"]),
        ("host", ["sim"]),
    ],
    ids=["races", "mistakes", "ordered", "host"],
)
def test_programs(ambi, name, choices):
    flags = [word for choice in choices for word in ("--device", choice)]
    result = ambi("test", f"tests/sim/{name}.ambi", *flags, check=True)
    assert result.stdout.count("ok  ") == len(choices)


def run_source(ambi, source, *arguments, device="sim", **options):
    return ambi("run", "-", "k", *arguments, "--device", device, input=source, **options)


RACE = """kernel k(out y: i32[2, 3]) groups g in 2 threads ty in 1, tx in 1..4 {
    shared row: i32[3];
    row[tx - 1] = tx;
    y[g, tx - 1] = row[0];
}"""


def test_a_race_names_both_places_and_both_threads(ambi):
    result = run_source(ambi, RACE)
    assert result.returncode == 1
    assert (
        ":4:20: fault: data race: thread (ty = 0, tx = 2) of group g = 0 reads element 0 of `row`, "
        "which thread (ty = 0, tx = 1) of group g = 0 wrote"
    ) in result.stderr
    assert ":3:5: note: thread (ty = 0, tx = 1) of group g = 0 wrote it here" in result.stderr


def test_races_can_be_left_unchecked(ambi):
    assert "[[1, 1, 1]," in run_source(ambi, RACE, device="sim:races=off", check=True).stdout


def test_order_is_a_repeatable_permutation(ambi):
    source = 'kernel k() groups g in 6 threads t in 4 { print("{}", g * 4 + t); }'

    def order(seed):
        output = run_source(ambi, source, device=f"sim:order={seed}", check=True).stdout
        return tuple(int(word) for word in output.split())

    orders = [order(seed) for seed in range(6)]
    assert orders[0] == tuple(range(24)) == orders[1][::-1]
    assert all(sorted(each) == list(range(24)) for each in orders)
    assert len(set(orders)) >= 5
    assert orders[4] == order(4)


def test_waiting_for_an_earlier_group_relies_on_order(ambi):
    source = """kernel k(out done: i32[20]) groups g in 20 threads t in 1 {
        while g > 0 && atomic_load(done[g - 1]) == 0 {}
        atomic_store(done[g], 1);
    }"""
    run_source(ambi, source, check=True)
    assert "waits forever" in run_source(ambi, source, device="sim:order=1").stderr


def test_options_set_the_targets_constants(ambi):
    source = """kernel k(out y: i32[4]) {
        y[0] = WARP; y[1] = MAX_THREADS; y[2] = SHARED_BYTES; y[3] = i32(DEVICE_SYNC);
    }"""
    device = "sim:warp=4,threads=256,shared=32768,sync=off"
    assert run_source(ambi, source, device=device).stdout == "y = [4, 256, 32768, 0]\n"


def test_shared_memory_is_held_to_the_limit(ambi):
    source = """kernel k(m: i32, out y: u8) groups g in 1 threads t in 1 {
        shared a: u8[32]; shared b: u8[m];
        a[0] = 1; b[m - 1] = 2; y = a[0] + b[m - 1];
    }"""
    assert run_source(ambi, source, "m=32", device="sim:shared=64").stdout == "y = 3\n"
    assert "80 bytes" in run_source(ambi, source, "m=33", device="sim:shared=64").stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("warp=3", "power of two"),
        ("warp=128", "from 1 to 64"),
        ("threads=8", "at least its `warp`, which is 32"),
        ("warp=", "from 1 to 64"),
        ("order=99999999999999999999", "from 0 to 4294967295"),
        ("races=no", "`on` or `off`"),
        ("warp=8,fast=on", "no option `fast=on`"),
    ],
)
def test_a_bad_option_is_refused(ambi, options, words):
    result = run_source(ambi, "kernel k() {}", device=f"sim:{options}")
    assert result.returncode != 0
    assert words in result.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["m=9"], "`z` of `k` would have length -6, which is negative (n = 3 from `x`, m = 9 as"),
        (["m=2", "y=[1]"], "`y` has length 1, but `k` needs `m`, which is 2"),
    ],
)
def test_sizes_are_explained(ambi, arguments, words):
    source = "kernel k(in x: i32[n], out y: i32[m], out z: i32[n - m]) {}"
    assert words in run_source(ambi, source, "x=[1,2,3]", *arguments).stderr


def test_a_constant_stops_at_the_limit_on_steps(ambi):
    source = """fn count(n: i64) -> i64 { var s: i64 = 0; for i in n { s += i; } return s; }
    kernel k(out y: i64) { const TOTAL = count(%d); y = TOTAL; }"""
    assert run_source(ambi, source % 49_000_000).stdout == "y = 1200499975500000\n"
    assert "limit of 100 million steps" in run_source(ambi, source % 51_000_000).stderr


def test_a_fault_in_a_constant_points_at_both_ends(ambi):
    source = (
        "fn f(d: i32) -> i32 { return 1 / d; }\nconst C = f(0);\nkernel k(out y: i32) { y = C; }"
    )
    lines = [line for line in run_source(ambi, source).stderr.splitlines() if line[:1].strip()]
    assert any(":1:" in line and "error: division by zero" in line for line in lines)
    assert any(":2:" in line and "note: while evaluating" in line for line in lines)
