"""Headers from `ambi build`, compiled as C and as C++, and run with their sources gone."""

import json
import os
import re
import shutil

import pytest
from cli_support import C_FLAGS, assert_refused

from harness import ROOT, need, run

FOLDER = 'mes "noyaux" é */??'
FILES = {
    "main.ambi": r"""
import "lib/body.ambi" as body;
import "far.ambi" as far;

/// Ends a comment */ opens one /* "quotes" %s ??/
/// and a backslash \
kernel move(in new: body.Body[n], int: f32x3, error: f16, out args: body.Body[n]) for i in n {
    args[i] = new[i];
    args[i].pos += int * f32(error);
}
kernel load(class: i32[2], class_: i32, size_t: i32, out __FILE__: i32[size_t + 1])
    for i in size_t + 1 { __FILE__[i] = class[i % 2] + class_; }
host fn answer() -> i32 { return body.ANSWER + far.ONE; }
kernel double[T: number](inout x: T[...n]) for i in n { x[i] *= 2; }
host fn nothing() { }
""",
    "lib/body.ambi": """
import "far.ambi" as far;
pub struct Body { class: u8, pos: f32x3, errno: i16[2, 2], unix: bool, NULL: f64 }
pub const ANSWER = 40 + far.ONE;
""",
    "elsewhere/far.ambi": "pub const ONE = 1;",
}
ENTRIES = ["move", "load", "answer", "double[u8]", "nothing"]
PRINTED = "2 66 8 0.25\n105 105 42 144\n2 4 3 4 10 12\n4 16\n"


def build_user(ambi, folder, compiler, *words):
    for name, text in FILES.items():
        (folder / FOLDER / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / FOLDER / name).write_text(text)
    words = [*words, *(f"--entry={entry}" for entry in ENTRIES), "-I", f"{FOLDER}/elsewhere"]
    ambi("build", f"{FOLDER}/main.ambi", "-o", "kernels.h", *words, cwd=folder, check=True)
    shutil.rmtree(folder / FOLDER)
    run(
        *compiler,
        ROOT / "tests/cli/header_user.c",
        "-I",
        folder,
        "-o",
        folder / "user",
        *C_FLAGS,
        check=True,
    )
    return folder / "user"


@pytest.mark.parametrize(
    "compiler", [["cc", "-std=c99"], ["c++", "-x", "c++", "-std=c++11"]], ids=["c", "c++"]
)
def test_a_header_is_the_whole_program(ambi, tmp_path, compiler):
    need(compiler[0])
    user = build_user(ambi, tmp_path, compiler)
    assert run(user, env={"AMBI_DEVICE": "sim"}, check=True).stdout.startswith(PRINTED)


def test_a_header_with_binaries(ambi, tmp_path, device):
    need("nvrtc")
    listing = json.loads(ambi("devices", "--json").stdout)["devices"]
    arch = next((each["arch"] for each in listing if each["id"] == device), "") or "sm_90"
    user = build_user(ambi, tmp_path, ["cc"], "--arch", arch)
    assert "127,69,76,70," in re.sub(r"\s", "", (tmp_path / "kernels.h").read_text())  # ELF
    absent = dict.fromkeys(["AMBI_NVRTC", "AMBI_CC"], tmp_path / "absent")
    bare = {"AMBI_DEVICE": device, "AMBI_CACHE": "off", **absent}
    printed = run(user, env=bare, check=True).stdout
    assert printed.startswith(PRINTED)
    assert not device.startswith(("cuda", "cpu")) or printed.endswith("\n0 built\n")


def test_make_reads_the_depfile(ambi, tmp_path):
    need("make")
    helper = tmp_path / "a b#$:é.ambi"
    helper.write_text("pub const K = 1;")
    (tmp_path / "k.ambi").write_text(
        f'import "{helper.name}" as h; host fn f() -> i32 {{ return h.K; }}'
    )
    (tmp_path / "Makefile").write_text("k.h:\n\ttrue\ninclude k.d\n")
    ambi("build", "k.ambi", "-o", "k.h", "--depfile", "k.d", cwd=tmp_path, check=True)

    def stale():
        return run("make", "-q", cwd=tmp_path, env={"MAKEFLAGS": None}).returncode

    assert stale() == 0
    later = (tmp_path / "k.h").stat().st_mtime + 10
    os.utime(helper, (later, later))
    assert stale() == 1
    helper.unlink()
    assert stale() == 1


@pytest.mark.parametrize(
    ("words", "name"),
    [
        (["-o", "2d blur.h"], "kernels_2d_blur_f("),
        (["-o", "ambi.h"], "kernels_ambi_f("),
        (["-o", "k.h", "--prefix", "my_gpu"], "my_gpu_f("),
    ],
)
def test_prefixes(ambi, tmp_path, words, name):
    ambi("build", "-", *words, input="host fn f() { }", cwd=tmp_path, check=True)
    assert name in (tmp_path / words[1]).read_text()


def test_layouts_take_no_name_from_what_an_entry_declares(ambi):
    source = "kernel f(in x: u8[n]) {} struct layout { a: u8 } kernel g(x: layout) {}"
    header = ambi("build", "-", "-o", "-", input=source, check=True).stdout
    assert "kernels_layout x," in header and "kernels_layout_ x_layout," in header


def test_a_failed_build_writes_nothing(ambi, tmp_path):
    words = ["build", "-", "-o", "k.h", "--depfile", "k.d"]
    assert_refused(ambi(*words, input="host fn f() { g(); }", cwd=tmp_path), "`g`")
    assert_refused(ambi(*words, "--prefix", "a-b", input="", cwd=tmp_path), "C name", status=2)
    assert not list(tmp_path.iterdir())


def test_a_struct_is_described_once_however_often_it_is_nested(ambi):
    structs = "".join(f"struct S{i} {{ a: S{i + 1}, b: S{i + 1} }}\n" for i in range(29))
    source = structs + "struct S29 { a: u8 }\nkernel k(in _x: S0[n]) {}"
    header = ambi("build", "-", "-o", "-", input=source, check=True, timeout=10).stdout
    assert header.count("typedef struct kernels_S") == 30


def test_a_header_takes_8_bit_floats(ambi, tmp_path):
    source = "kernel add(a: f8e5m2, in x: f8e4m3[n], out y: f32[n]) for i in n { y[i] = a + x[i]; }"
    (tmp_path / "k.ambi").write_text(source)
    (tmp_path / "user.c").write_text("""#include "kernels.h"
        int main(void) {
            ambi_device *device = NULL;
            ambi_program *program = NULL;
            const uint8_t x[] = {0x7E};
            float y[1];
            const int failed =
                ambi_device_open("sim", &device, NULL) || kernels_load(&program, NULL) ||
                kernels_add(device, program, 4.4F, x, y, 1, NULL) || y[0] != 452 ||
                kernels_add(device, program, 1e5F, x, y, 1, NULL) != AMBI_ERROR_REFUSED;
            ambi_program_release(program);
            ambi_device_release(device);
            return failed;
        }""")
    ambi("build", "k.ambi", "-o", "kernels.h", cwd=tmp_path, check=True)
    run("cc", tmp_path / "user.c", "-o", tmp_path / "user", *C_FLAGS, check=True)
    assert run(tmp_path / "user").returncode == 0


@pytest.mark.slow
def test_a_source_file_defines_real_symbols(ambi, tmp_path):
    source = tmp_path / "kernels.c"
    need("c++")
    compiler = ["c++", "-x", "c", source, "-x", "c++"]
    user = build_user(ambi, tmp_path, compiler, "--source", source)
    assert run(user, env={"AMBI_DEVICE": "sim"}, check=True).stdout.startswith(PRINTED)
    assert " T kernels_move_launch\n" in run("nm", user, check=True).stdout
    assert "static" not in (tmp_path / "kernels.h").read_text()


FORTRAN_KERNELS = f"""
struct Body {{ pos: f32x3, Pos: u8, _grid: i16[2, 3] }}
kernel push(by: f32x3, a: f16, A: i32[2], inout bodies: Body[n]) for i in n {{
    bodies[i].pos += by * f32(a);
    bodies[i]._grid[1, 0] = i16(A[1]);
}}
kernel square(in c_float: f32[n], out y: f32[n]) for i in n {{ y[i] = c_float[i] * c_float[i]; }}
host fn pick(in x: f64[m, n], at: i64, negate: bool) -> f64 {{
    return negate ? -x[1, at] : x[1, at];
}}
host fn {"long" * 40}({"a" * 70}: i32, {"a" * 71}: i32) {{ }}
"""


def test_fortran_calls_them(ambi, tmp_path):
    need("gfortran")
    words = ["-o", "k.h", "--source", "k.c", "--fortran", "k.f90"]
    ambi("build", "-", *words, input=FORTRAN_KERNELS, cwd=tmp_path, check=True)
    run("cc", "-c", "k.c", *C_FLAGS, cwd=tmp_path, check=True)
    sources = [ROOT / "runtime/include/ambi.f90", "k.f90", ROOT / "tests/cli/header_user.f90"]
    flags = ["-std=f2018", "-Wall", "-Werror", *C_FLAGS[-3:]]
    run("gfortran", *sources, "k.o", "-o", "user", *flags, cwd=tmp_path, check=True)
    printed = run(tmp_path / "user", check=True).stdout
    assert printed.startswith("3 6 9 8\n-5\n1 4 9\n") and "index 3 is out of range" in printed


def test_fortran_needs_symbols(ambi):
    result = ambi("build", "-", "-o", "-", "--fortran", "k.f90", input="")
    assert_refused(result, "--source", status=2)
