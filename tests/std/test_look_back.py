"""Scans, selections and sorts where groups cannot wait: what they launch and read, and that they
are right when groups stall."""

import re

import numpy as np
import pytest
import rocm
from library import assert_same_bits, random_data
from references import running_total, stable_order

from harness import AMBI, ROOT, need, run

USES = ROOT / "tests/std/look_back.ambi"
MARK, SCAN_TILE = 12345, 8192

SIMS = [
    "sim:warp=64,shared=65536,sync=off",
    "sim:warp=1,threads=128,shared=16384,sync=off,order=1",
    "sim:warp=16,threads=256,shared=32768,sync=off,order=2",
    *(
        pytest.param(f"sim:{options},sync=off", marks=pytest.mark.slow)
        for options in ("warp=32,order=3", "warp=1,threads=256,shared=16384", "warp=64,threads=128")
    ),
]
CARDS = [pytest.param(arch, marks=pytest.mark.slow) for arch in rocm.ARCHS]


class Call:
    """Runs an entry by the command, on a device or an emulated card."""

    def __init__(self, folder, source, entry, device, seed=1, **arrays):
        env = rocm.emulated(device, seed=seed) if device in rocm.ARCHS else {}
        words = ["--device", "opencl" if env else device]
        for name, array in arrays.items():
            np.save(folder / f"{name}.npy", array)
            words.append(f"{name}={folder / name}.npy")
        changed = {"scan_in_place": "x", "sort_both": "xy"}.get(entry, "y")
        words += [f"--save={name}={folder}/new_{name}.npy" for name in changed]
        done = run(AMBI, "run", source, entry, *words, env={**env, "AMBI_LOG": 1}, check=True)
        self.lines = done.stdout.splitlines()
        self.launches = re.findall(r"launched (\w+)", done.stderr)
        self.results = [np.load(folder / f"new_{name}.npy") for name in changed]


def marked(dtype, n):
    """Data with marks all over it, each of which a pass meets once, and their number."""
    x = random_data(dtype, n)
    x[1::1024] = MARK
    return x, len(x[1::1024])


def scan(folder, source, device, n, seed=1):
    """Gives the launches, and how many times the input was read."""
    x, marks = marked("f4", n)
    call = Call(folder, source, "scan_in_place", device, seed, x=x)
    assert_same_bits(call.results[0], running_total(x))
    return call.launches, call.lines.count("read") / marks


def compact(folder, source, device, n, seed=1):
    x, marks = marked("u4", n)
    call = Call(folder, source, "keep_odd", device, seed, x=x)
    odd = x[x % 2 == 1]
    assert_same_bits(call.results[0], np.append(odd, np.zeros(n - len(odd), "u4")))
    assert any(line.startswith(f"result = {len(odd)}") for line in call.lines)
    return call.launches, call.lines.count("read") / marks


def sort(folder, source, device, n, seed=1):
    """Gives the launches, and how many stalled tiles `altered` std counted."""
    keys = random_data("u2", n)
    call = Call(folder, source, "sort_both", device, seed, x=keys, y=np.arange(n, dtype="u4"))
    order = stable_order(keys)
    assert_same_bits(call.results[0], keys[order])
    assert_same_bits(call.results[1], order.astype("u4"))
    return call.launches, call.lines.count("counted")


def altered(folder, *changes, inside="", outside=""):
    """A program with its own copy of std, with these replacements, in which groups never wait."""
    files = [f for f in ROOT.glob("stdlib/*.ambi") if not f.name.startswith(("matmul", "fft"))]
    text = re.sub(r"@ptx\(`.*?`.*?\)", "", "".join(f.read_text() for f in files), flags=re.DOTALL)
    aloud = (
        "    counters[t] = 0;\n",
        '    counters[t] = 0;\n    if t == 0 { print("counted"); }\n',
    )
    for old, new in (aloud, ("= DEVICE_SYNC &&", "= false &&"), *changes):
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    (folder / "copy.ambi").write_text(text + inside)
    uses = USES.read_text().replace("import std;", 'import "copy.ambi" as std;')
    (folder / "uses.ambi").write_text(uses + outside)
    return folder / "uses.ambi"


def reordered(step):
    """Groups take tiles by this step from the last, so most look back at one that has not begun."""
    claims = {"claim_tile(table[length - 1])": "last + 1", "claim_tile(table[pass, 0])": "tiles"}
    return [(claim, f"i32(mod(-1 + {step} * {claim}, {count}))") for claim, count in claims.items()]


IMPATIENT = "PATIENCE = 32", "PATIENCE = 0"


@pytest.mark.parametrize("name", [*SIMS, *CARDS])
def test_one_pass_if_nothing_stalls(tmp_path, name):
    assert scan(tmp_path, USES, name, 20_000, seed=0) == (["scan_tiles", "scan_unfinished"], 1)
    assert scan(tmp_path, USES, name, SCAN_TILE, seed=0) == (["scan_tiles"], 1)
    assert compact(tmp_path, USES, name, 20_000, seed=0) == (["select_tiles"], 1)
    digits = 3 if "16384" in name or "threads=128" in name else 2
    launches = ["radix_count_all"] + ["radix_move_tiles"] * digits
    assert sort(tmp_path, USES, name, 3000, seed=0)[0] == launches


@pytest.mark.parametrize("arch", CARDS)
def test_a_card_that_stalls_groups(tmp_path, arch):
    """The emulator fails a launch whose groups wait for the one that it has stalled."""
    assert scan(tmp_path, USES, arch, 70 * SCAN_TILE + 5)[1] > 1
    assert compact(tmp_path, USES, arch, 300_007)[1] > 1
    sort(tmp_path, USES, arch, 150_001)


@pytest.mark.parametrize("name", SIMS)
def test_tiles_that_have_not_begun(tmp_path, name):
    """sim would also report a tile that is read while its owner overwrites it."""
    source = altered(tmp_path, *reordered(-1))
    assert scan(tmp_path, source, name, 6 * SCAN_TILE + 9)[1] > 1
    assert compact(tmp_path, source, name, 50_000)[1] > 1
    assert sort(tmp_path, source, name, 50_000 if "warp=32" in name else 27_000)[1] > 0


@pytest.mark.parametrize(
    "name", ["sim", SIMS[1], *SIMS[3:], CARDS[0], CARDS[4], "cuda", "opencl:nvidia"]
)
def test_elements_of_any_size(name):
    if name in ("cuda", "opencl:nvidia"):
        need("cuda")
    env = rocm.emulated(name) if name in rocm.ARCHS else {}
    words = "test", "tests/std/elements.ambi", "--device", "opencl" if env else name
    assert "4 passed, 0 failed" in run(AMBI, *words, env=env, check=True).stdout


LONG = "RADIX_COUNT_BITS = 30", "RADIX_COUNT_BITS = 14"
CARRY = {
    "inside": "pub fn add_total(inout y: u32[2], v: u32) { radix_add_total(y, v); }",
    "outside": "kernel carry(in x: u32[n], inout y: u32[2]) for i in n { std.add_total(y, x[i]); }",
}


@pytest.mark.parametrize("name", [SIMS[0], *CARDS[:1]])
def test_counts_of_two_words(tmp_path, name):
    """They are for 2^30 keys and more, so the copy has narrower words."""
    source = altered(tmp_path, *reordered(-1), LONG, **CARRY)
    assert sort(tmp_path, source, name, 40_000)[1] > 0
    x = random_data("u4", 100)
    call = Call(tmp_path, source, "carry", name, x=x, y=np.zeros(2, "u4"))
    assert call.results[0].view("u8") == x.sum(dtype="u8")


# A tile is one map, so that there can be many.
LEVELS = """
fn compose(a: u32x2, b: u32x2) -> u32x2 { return u32x2(a.x * b.x, a.x * b.y + a.y); }
fn only(in x: u32x2[n], tile: i64) -> u32x2 { return x[tile]; }

kernel one_each(in x: u32x2[n], out y: u32x2[n], inout table: Posting[length])
    groups _ in n
    threads t in TILE_THREADS
{
    let tile = take_tile(table, n - 1);
    let found = look_back[compose, only](x, table, tile, n - 1, x[tile], Prefix(u32x2(1, 0), true));
    if t == 0 { y[tile] = found.prefix.value; }
}

pub host fn levels(in x: u32x2[n], out y: u32x2[n]) {
    buffer table: Posting[look_back_words(n - 1, 8)] = 0;
    one_each(x, y, table);
}
"""


@pytest.mark.parametrize(
    "name, tiles, step",
    [
        (SIMS[1], 70, -1),
        ("gfx90a", 1100, -1),
        pytest.param("gfx1100", 2100, 101, marks=pytest.mark.slow),
        pytest.param(SIMS[1], 1100, 37, marks=pytest.mark.slow),
    ],
)
def test_stalled_blocks_of_tiles(tmp_path, name, tiles, step):
    entry = "host fn levels(in x: u32x2[n], out y: u32x2[n]) { std.levels(x, y); }"
    source = altered(tmp_path, *reordered(step), inside=LEVELS, outside=entry)
    maps = random_data("u4", (tiles, 2)) | np.uint32([1, 0])
    scales = np.cumprod(np.append(np.uint32(1), maps[:-1, 0]), dtype="u4")
    shifts = np.cumsum(np.append(np.uint32(0), (scales * maps[:, 1])[:-1]), dtype="u4")
    call = Call(tmp_path, source, "levels", name, x=maps)
    assert_same_bits(call.results[0], np.stack([scales, shifts], 1))


@pytest.mark.parametrize("name", ["cuda", "opencl:nvidia"])
def test_falling_back_on_a_gpu(tmp_path, name):
    need("cuda")
    source = altered(tmp_path, IMPATIENT, LONG)
    assert scan(tmp_path, source, name, 3_000_017)[1] > 1
    assert compact(tmp_path, source, name, 3_000_017)[1] > 1
    assert sort(tmp_path, source, name, 1_000_003)[1] > 0
