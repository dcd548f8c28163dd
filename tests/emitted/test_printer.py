"""What the output looks like, what machine code it makes, and that it holds at the limits."""

import os
import re
from pathlib import Path

import pytest
from toolchains import clang, emit, nvrtc

from harness import AMBI, ROOT, need, run

SNAPSHOTS = Path(__file__).parent / "snapshots"


@pytest.mark.parametrize(("target", "suffix"), [("cuda", ".cu"), ("opencl", ".cl"), ("c", ".c")])
@pytest.mark.parametrize("path", sorted(SNAPSHOTS.glob("*.ambi")), ids=lambda path: path.stem)
def test_snapshot(path, target, suffix, tmp_path):
    """AMBI_UPDATE_SNAPSHOTS=1 rewrites them."""
    source, _ = emit(path, tmp_path, target, "--assume", "small")
    if os.environ.get("AMBI_UPDATE_SNAPSHOTS") == "1":
        path.with_suffix(suffix).write_text(source.read_text())
    assert source.read_text() == path.with_suffix(suffix).read_text()


@pytest.mark.parametrize(
    ("element", "step"),
    [
        ("u8", "x[i] + 1"),
        ("f16", "x[i] * 2"),
        ("f32", "x[i] * 2"),
        ("Pair", "Pair(x[i].b, x[i].a)"),
    ],
)
def test_maps_move_sixteen_bytes_through_registers(element, step, tmp_path):
    text = f"""pub struct Pair {{ a: i32, b: i32 }}
        kernel map(in x: {element}[n], out y: {element}[n]) for i in n {{ y[i] = {step}; }}"""
    source, _ = emit(text, tmp_path, "cuda", "--assume", "small", "--assume", "even-rows")
    ptx = nvrtc(source)
    assert re.search(r"ld\.global\.nc\.(v4\.[ufb]32|v2\.[ufb]64)", ptx)
    assert re.search(r"st\.global\.(v4\.[ufb]32|v2\.[ufb]64)", ptx)
    assert ".local" not in ptx


@pytest.mark.parametrize("product", ["a * b", "a / 2", "log10(a)"])
def test_nvrtc_finds_nothing_to_fuse(product, tmp_path):
    """ptxas may fuse a `mul` and an `add` only if neither names its rounding."""
    text = f"kernel k(a: f32, b: f32, c: f32, out y: f32) {{ let p = {product}; y = p + c; }}"
    ptx = nvrtc(emit(text, tmp_path, "cuda")[0])
    last = re.findall(r"^\s+((?:add|fma|mul)\S*\.f32)", ptx, re.MULTILINE)[-1]
    assert last == "add.rn.f32" or (last == "add.f32" and "mul.f32" not in ptx)


def test_nvrtc_finds_no_f64_quotient_to_fuse(tmp_path):
    text = "kernel k(a: f64, b: f64, out y: f64) { let half = a / 2; y = half + b; }"
    assert "add.rn.f64" in nvrtc(emit(text, tmp_path, "cuda")[0])


def test_i16_avoids_the_instructions_that_ptxas_does_not_wrap(tmp_path):
    values = ["-x[0]", "abs(x[1])", "0 - x[2]", "x[3] * -1", "x[4] / -1", "~x[5] + 1"]
    body = "".join(f"y[{i}] = {value};" for i, value in enumerate(values))
    ptx = nvrtc(emit(f"kernel k(in x: i16[6], out y: i64[6]) {{ {body} }}", tmp_path, "cuda")[0])
    assert ptx.count("st.global") == len(values)
    assert not re.search(r"(neg|abs)\.s16", ptx)


@pytest.mark.parametrize(
    ("loop", "is_left_to_ptxas"),
    [
        ("for k in a..b step 1000 {", True),
        ("for k in a..-9 step -3 {", True),
        ("var k = a; while k < b { k += 1000;", True),
        ("for k in a..b step 1 << 30 {", False),
        ("for k in 0..-(b & 7) step -3 {", False),
        ("for k in 0..i64(a) * b {", False),
        ("var k = a; while k < b { k += 1 << 30;", False),
        ("var k = a; while k > b { k -= 3;", False),
        ("var k = a; while -k > b { k += 3;", False),
    ],
)
def test_ptxas_unrolls_only_ordinary_loops(loop, is_left_to_ptxas, tmp_path):
    text = f"kernel f(a: i32, b: i32, inout y: i32) {{ {loop} y = y * y + i32(k); }} }}"
    source, _ = emit(text, tmp_path, "cuda")
    assert ("#pragma unroll" not in source.read_text()) == is_left_to_ptxas
    if not is_left_to_ptxas:
        blocks = re.findall(r"^(\$L\w+):\n(.*?)bra\s+\1;", nvrtc(source), re.DOTALL | re.MULTILINE)
        assert blocks and all("nounroll" in body for _, body in blocks)


def test_an_axis_between_two_i32s_may_have_more_indexes_than_an_i32_counts(tmp_path):
    text = "kernel f(a: i32, b: i32, inout y: i64) for i in a..b { atomic_max(y, i); }"
    ptx = nvrtc(emit(text, tmp_path, "cuda")[0])
    assert "sub.s64" in ptx
    assert "sub.s32" not in ptx


def test_a_call_that_holds_a_barrier_is_made_even_if_its_view_is_missing(tmp_path):
    path = ROOT / "tests/language/analysis.ambi"
    text = emit(path, tmp_path, "cuda", "--entry", "missing_rows")[0].read_text()
    # A statement under a condition would be indented further.
    assert re.search(r"^    \S.*\bmirrored_\(", text, re.MULTILINE)
    assert re.search(r"^    \S.*\bpassed_on_\(", text, re.MULTILINE)


def test_nvrtc_keeps_no_value_across_a_barrier(tmp_path):
    text = """kernel k(inout y: i32[33]) groups g in 1 threads t in 32 {
        let before = y[0];
        barrier();
        if t == 1 { y[t - 1] = 50; }
        barrier();
        y[t + 1] = y[0] + before;
    }"""
    assert "ld.global" in nvrtc(emit(text, tmp_path, "cuda")[0]).split("bar.sync")[-1]


def test_a_function_of_several_kernels_is_printed_once(tmp_path):
    kernels = [f"kernel k{i}(in x: i32[n], out y: i32) {{ y = pick(x, {i}); }}" for i in range(3)]
    # A function in another math mode is not inlined.
    text = "@math(fast) fn pick(in x: i32[n], i: i32) -> i32 { return x[x[i]]; }\n"
    text += "\n".join(kernels)
    output = emit(text, tmp_path, "cuda")[0].read_text()
    assert len(re.findall(r"^static __device__ int pick", output, re.MULTILINE)) == 1
    assert output.count("typedef struct") == len(
        set(re.findall(r"^} (\w+?)_(?:\d+_)?;", output, re.M))
    )


def deep_blocks():
    heads = ["if x > 0 {", "for i in 1 {", "if x < 0 { y += 1000; } else {", "{"]
    inner = "for j in 9 { if j == 2 { continue; } if j == 5 { break; } y += j; }"
    opening = "".join(f"{heads[level % 4]} y += 1;\n" for level in range(250))
    return opening + inner + "}" * 250, 250 + 8


def long_chain(length=300):
    links = " else ".join(
        f"if x == {link + 9 - length} {{ y = {link}; }}\n" for link in range(length)
    )
    return links + " else { y = -1; }", length - 2


def longest_chain():
    return long_chain(9999)


@pytest.mark.parametrize("make", [deep_blocks, longest_chain])
def test_clang_takes_the_limits_of_nesting(make, tmp_path):
    text = f"kernel k(x: i32, inout y: i32) {{ {make()[0]} }}"
    clang(emit(text, tmp_path, "opencl")[0], "-fsyntax-only")


@pytest.mark.parametrize(
    "make", [deep_blocks, long_chain, pytest.param(longest_chain, marks=pytest.mark.slow)]
)
def test_nvrtc_takes_the_limits_of_nesting(make, tmp_path):
    text = f"kernel k(x: i32, inout y: i32) {{ {make()[0]} }}"
    assert ".entry k_ambi" in nvrtc(emit(text, tmp_path, "cuda")[0], "--device-debug")


@pytest.mark.parametrize("make", [deep_blocks, long_chain])
def test_the_limits_of_nesting_run(ambi, device, make):
    body, wanted = make()
    text = f"kernel k(x: i32, inout y: i32) {{ {body} }}"
    result = ambi("run", "-", "k", "x=7", "y=0", "--device", device, input=text, check=True)
    assert result.stdout == f"y = {wanted}\n"


def test_legal_oddities_draw_no_warning(tmp_path):
    text = """kernel k(u: u32, b: u8, x: i32, inout y: i32[4]) {
        var set_only = 0;
        set_only += x;
        var same = x;
        same = same;
        if u < 0 || u >= 0 && x == x || i32(b) > 300 { y[0] = same; }
        if !(x > 1) == (x < 5) & !(u == 2) { y[1] = - -x << 1 + x; }
        y[0] += x << (u > 2 ? i64(x) : 1 << 40);
        while true { if x > y[2] { return; } y[2] -= 1; }
        y[3] = 1;
    }
    kernel g(inout y: i32[2]) groups group in 1 threads t in 8 {
        y[0] = group_broadcast([t, 2], 1)[y[1]] + group_broadcast(t, 2);
    }"""
    for options in ([], ["--unchecked"]):
        clang(emit(text, tmp_path, "opencl", *options)[0], "-fsyntax-only")
        assert ".entry k_ambi" in nvrtc(emit(text, tmp_path, "cuda", *options)[0])


def test_no_macro_of_nvcc_is_spelt_as_a_name_is(tmp_path):
    need("nvcc")
    (tmp_path / "empty.cu").touch()
    listing = run("nvcc", "-E", "-Xcompiler", "-dM", tmp_path / "empty.cu", check=True).stdout
    macros = re.findall(r"^#define (\w+)", listing, re.MULTILINE)
    assert "NULL" in macros
    assert [name for name in macros if re.fullmatch(r"[^_]\w*_|\w*_ambi|ambi_\w*", name)] == []


def test_a_file_name_stays_text(tmp_path):
    path = tmp_path / 'a "b" \\ ??) * %s\né.ambi'
    path.write_text("kernel k(i: i32, out y: i32[2]) {\n    y[i] = 1;\n}\n")
    source, reflection = emit(path, tmp_path, "opencl", "-g")
    assert reflection["kernels"][0]["fault_sites"][0]["file"] == str(path)
    source.write_text(source.read_text() + "__constant char where[] = __FILE__;\n")
    compiled = clang(source, "-S", "-emit-llvm", "-o", "-").stdout
    assert r"a \22b\22 \\ ??) * %s\0A\C3\A9.ambi" in compiled
    source, reflection = emit(path, tmp_path, "cuda", "-g")
    assert re.search(r"\.loc\s+\d+ 2 ", nvrtc(source, *reflection["build_flags"]))


@pytest.mark.parametrize("name", ["cpu", "opencl:portable"])
def test_gdb_stops_on_a_line_of_the_source(tmp_path, name):
    need("gdb", name.partition(":")[0])
    path = tmp_path / "twice.ambi"
    path.write_text("kernel twice(x: i32, out y: i32) {\n    let sum = x + x;\n    y = sum;\n}\n")
    steps = ["set breakpoint pending on", "break twice.ambi:3", "run", "print sum_"]
    options = [word for step in steps for word in ("-ex", step)]
    program = [AMBI, "run", "-g", "--device", name, path, "twice", "x=21"]
    output = run("gdb", "-batch", "-nx", *options, "--args", *program).stdout
    assert re.search(r"Breakpoint 1[.\d]*, .*twice\.ambi:3\n", output), output
    assert re.search(r"^\$1 = \{?42", output, re.MULTILINE), output
