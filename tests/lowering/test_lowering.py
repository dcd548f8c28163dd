"""What range analysis proves, and what tiling makes of map kernels."""

import re
import resource

import numpy as np
import pytest

from harness import ROOT, need

CHECKS = "tests/lowering/checks.ambi"
TILES = "tests/lowering/tiles.ambi"
PROMISES = ("--assume", "small", "--assume", "even-rows", "--assume", "distinct")


def test_the_checks_that_remain(ambi):
    result = ambi("check", CHECKS, "--checks")
    found = {
        int(line)
        for line in re.findall(r"checks\.ambi:(\d+):\d+: note", result.stdout + result.stderr)
    }
    lines = (ROOT / CHECKS).read_text().splitlines()
    assert found == {number for number, line in enumerate(lines, 1) if line.endswith("// checked")}


@pytest.mark.parametrize(
    ("entry", "loads", "stores"), [("brighten", 1, 1), ("blur", 6, 4), ("inner", 4, 2)]
)
def test_a_tile_moves_16_bytes_at_a_time(ambi, entry, loads, stores):
    text = ambi("emit", TILES, "--target", "cuda", "--entry", entry, *PROMISES).stdout
    kernel = text[text.index("__global__") :]
    assert (kernel.count("ambi_load16"), kernel.count("ambi_store16")) == (loads, stores)
    assert "long long" not in kernel


@pytest.mark.parametrize("entry", ["brighten_flat", "brighten_reshaped"])
def test_flat_and_reshaped_views_are_vectorized(ambi, entry):
    said = ambi("check", TILES, "--remarks", "--arch", "sm_90", "--entry", entry).stderr
    assert "`a` is read 16 elements" in said and "`b` is written 16 elements" in said


def test_a_tile_is_small_where_its_indexes_keep_their_checks(ambi):
    source = """
        kernel conv(h: i32, w: i32, in k: i16[81], in x: i16[(h + 8) * (w + 8)], out y: f32[w * h])
            for i in h, j in w
        {
            var sum: f32;
            for t in 9 {
                for u in 9 { sum += f32(k[t * 9 + u]) * f32(x[(i + t) * (w + 8) + j + u]); }
            }
            y[j * h + i] = sum;
        }"""
    text = ambi("emit", "-", "--target", "cuda", *PROMISES, input=source, check=True).stdout
    assert text.count("in_range") < 300


def test_a_tile_tests_its_indexes_once_and_then_loads_them_all(ambi):
    text = ambi("emit", TILES, "--target", "cuda", "--entry", "shrink", *PROMISES).stdout
    tile = text[text.index("__global__") : text.rindex("return;")]
    assert "in_range" not in tile
    assert tile.rindex("= a_[") < tile.index("mix_f32")


def blur(a):
    padded = np.pad(a, 1, mode="wrap")
    h, w = a.shape
    return sum(padded[y : y + h, x : x + w] for y in range(3) for x in range(3))


def inner(a):
    b = np.zeros_like(a)
    b[1:-1, 1:-1] = a[:-2, 1:-1] - a[2:, 1:-1] + a[1:-1, :-2] * a[1:-1, 2:]
    return b


# Rows that are a multiple of 16 bytes and rows that are not, with part of a tile left over.
@pytest.mark.parametrize("shape", [(131, 260), (130, 259)])
@pytest.mark.parametrize("reference", [blur, inner])
def test_tiles_reach_every_edge(ambi, device, tmp_path, reference, shape):
    a = np.random.default_rng(1).integers(-99, 99, shape, dtype=np.int32)
    np.save(tmp_path / "a.npy", a)
    ambi(
        "run",
        TILES,
        reference.__name__,
        f"a={tmp_path}/a.npy",
        "--save",
        f"b={tmp_path}/b.npy",
        "--device",
        device,
    )
    np.testing.assert_array_equal(np.load(tmp_path / "b.npy"), reference(a))


def test_tiles_on_slices(ambi, device):
    assert ambi("test", TILES, "--device", device).stdout.endswith("4 passed, 0 failed\n")


def test_many_variables_and_many_joins_take_linear_time(ambi):
    count = 6000
    declared = "".join(f"var v{k} = 0;\n" for k in range(count))
    arms = " else ".join(f"if k == {k} {{ v{k} = {k}; break; }}\n" for k in range(count))
    used = "".join(f"y += v{k};\n" for k in range(count))
    source = f"kernel f(k: i32, inout y: i32) {{ {declared} while y < 9 {{ {arms} }} {used} }}"
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    ambi("emit", "-", "--target", "cuda", input=source)
    # A quadratic analysis takes fifty times as long as a linear one here.
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before < 8


SMALL_GROUPS = """
kernel line(out y: i32[n]) for i in n { y[i] = i32(i) + 1; }
kernel plane(out y: i32[m, n]) for r in m, c in n { y[r, c] = i32(r * n + c) + 1; }
kernel count(in y: i32[n], inout right: i32) for i in n { atomic_add(right, i32(y[i] == i + 1)); }

host fn covered(m: i64, n: i64) -> bool {
    buffer right: i32 = 0;
    buffer y: i32[m * n + 1] = 0;
    line(y[1..m * n + 1]);
    count(y[1..m * n + 1], right);
    fill(y, 0);
    plane(reshape(y[0..m * n], m, n));
    count(y[0..m * n], right);
    return right == 2 * m * n;
}

test "every index runs" { assert(covered(131, 259) && covered(70000, 64)); }
"""


@pytest.mark.parametrize("threads", [1, 96])
def test_a_map_kernel_fits_a_device_of_small_groups(ambi, threads):
    need("opencl")
    limit = {"POCL_MAX_WORK_GROUP_SIZE": threads}
    ambi("test", "-", "--device", "opencl", input=SMALL_GROUPS, env=limit, check=True)


HELPERS = """\
fn get(in x: i32[n], i: i64) -> i32 { return x[i]; }
fn share(in x: i32[n], i: i64, parts: i32) -> i32 { return x[i] / parts; }
"""


@pytest.mark.parametrize(
    ("value", "parts", "place"),
    [
        ("x[get(x, i)]", 1, "4:10"),
        ("x[share(x, i, parts)]", 1, "4:10"),
        ("x[share(x, i, parts)]", 0, "2:60"),
        ("x[i >= 0 && parts > 0 ? get(x, i) + share(x, i, 3) : 0]", 1, "4:10"),
        ("x[x[i] / parts + 0]", 0, "4:10"),
        ("0 + x[i] / parts", 0, "4:12"),
    ],
)
def test_a_fault_keeps_its_place_through_the_optimizer(ambi, device, value, parts, place):
    source = f"""{HELPERS}kernel k(parts: i32, in x: i32[n], out y: i32[n]) for i in n {{
y[i] = {value};
}}
test "t" {{ buffer y: i32[2]; k({parts}, [9, 9], y); }}"""
    result = ambi("test", "-", "--device", device, input=source)
    assert f":{place}: fault" in result.stdout + result.stderr


def test_a_grid_stride_loop_is_versioned_by_the_sign_of_its_step(ambi):
    source = """kernel k(stride: i64, inout x: f32[n]) groups g in 4 threads t in 64 {
        for i in g * 64 + t..n step stride { x[i] *= 2; }
    }"""
    text = ambi("emit", "-", "--target", "cuda", *PROMISES, input=source, check=True).stdout
    rising, other = text[text.index("stride_ > 0") :].split("} else {", 1)
    assert "x_[" in rising and "fault" not in rising and "fault" in other
