"""Depfiles and `ambi_add_kernels` under the real make, Ninja and CMake, with awkward names."""

import os
import time

import pytest
import rocm
from test_install import ON_SIM, PLAIN, make_from_built

from harness import AMBI, need, run

# Every mark that a file's name may have, and the places at which some mean more.
NAMES = [
    f"a{mark}b.ambi" for mark in map(chr, range(32, 127)) if not mark.isalnum() and mark != "/"
]
NAMES += ["a\tb.ambi", "a\nb.ambi", "é.ambi", "~a.ambi", "a(b)", "a ", "a\\", "a\\ b", "a[b].ambi"]
KERNEL = "host fn f() -> i32 { return 7; }\n"


def write_program(path, names):
    for name in names:
        (path.parent / name).write_text("")
    spelt = (name.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") for name in names)
    imports = (f'import "{name}" as _m{i};\n' for i, name in enumerate(spelt))
    path.write_text("".join(imports) + KERNEL)


def follows_imports(folder, names, rebuilds):
    """`rebuilds` builds, and says whether the header was made again."""
    assert rebuilds()
    assert not rebuilds()
    for name in names:
        time.sleep(0.01)  # past the tick of the file system's clock
        (folder / name).write_text("// changed")
        assert rebuilds(), name
    assert not rebuilds()
    write_program(folder / "k.ambi", [])
    for name in NAMES:
        (folder / name).unlink()
    assert rebuilds()


def builds(*command, **options):
    return lambda: "Building Ambi" in run(*command, env=PLAIN, check=True, **options).stdout


@pytest.mark.parametrize("tool", ["make", "ninja"])
@pytest.mark.parametrize("is_thorough", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_depfile_names_any_import(tool, is_thorough, tmp_path):
    need(tool)
    write_program(tmp_path / "k.ambi", NAMES)
    command = f"echo Building Ambi && {AMBI} build k.ambi -o k.h --depfile k.d"
    (tmp_path / "Makefile").write_text(f"k.h: k.ambi\n\t{command}\n-include k.d\n")
    rule = f"rule ambi\n  command = {command}\n  depfile = k.d\nbuild k.h: ambi k.ambi\n"
    (tmp_path / "build.ninja").write_text(rule)
    follows_imports(
        tmp_path,
        NAMES if is_thorough else [f"a{m}b.ambi" for m in ";|= ("],
        builds(tool, cwd=tmp_path),
    )


@pytest.mark.parametrize("mark", " #$%:;=|")
def test_make_reads_an_awkward_output_and_depfile(mark, tmp_path):
    need("make")
    write_program(tmp_path / "k.ambi", ["a;b.ambi"])
    header, depfile = f"k{mark}1.h", f"k{mark}1.d"
    run(AMBI, "build", "k.ambi", "-o", header, "--depfile", depfile, cwd=tmp_path, check=True)
    rules = (tmp_path / depfile).read_text() + "%.h:\n\t@echo Building Ambi\n"
    goal = [header] * (mark == "%")  # which make never takes for its default
    rebuilds = builds("make", "-f", "-", *goal, input=rules, cwd=tmp_path)
    assert not rebuilds()
    os.utime(tmp_path / "a;b.ambi", (time.time() + 9,) * 2)
    assert rebuilds()


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    need("make", "cmake")
    folder = tmp_path_factory.mktemp("prefix")
    make_from_built("install", f"PREFIX={folder}")
    return folder


def configure(prefix, source, generator, text, languages="C"):
    head = f"cmake_minimum_required(VERSION 3.20)\nproject(p {languages})\nfind_package(Ambi 0.1)\n"
    (source / "CMakeLists.txt").write_text(head + text)
    output = source.parent / "my build"
    words = ["-S", source, "-B", output, "-G", generator, f"-DCMAKE_PREFIX_PATH={prefix}"]
    run("cmake", *words, env=PLAIN, check=True)
    return output


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").mkdir()
    return tmp_path / "source"


@pytest.mark.parametrize(
    "generator", [pytest.param("Unix Makefiles", marks=pytest.mark.slow), "Ninja"]
)
def test_cmake_follows_any_import(prefix, source, generator):
    need("ninja")
    write_program(source / "k.ambi", NAMES)
    (source / "main.c").write_text("int main(void) { return 0; }")
    text = "add_executable(app main.c)\nambi_add_kernels(app k.ambi)"
    rebuilds = builds("cmake", "--build", configure(prefix, source, generator, text))
    follows_imports(source, [f"a{mark}b.ambi" for mark in ";|=: #$"], rebuilds)


def test_cmake_embeds_binaries_for_amd(prefix, source):
    need("ninja")
    rocm.need_rocm()
    (source / "k.ambi").write_text("kernel k(out y: i32) { y = 7; }")
    (source / "main.c").write_text('#include "k.h"\nint main(void) { return k_load(0, 0); }')
    text = "add_executable(app main.c)\nambi_add_kernels(app k.ambi ARCH gfx90a gfx1100)"
    output = configure(prefix, source, "Ninja", text)
    run("cmake", "--build", output, env={**PLAIN, "ROCM_PATH": str(rocm.HOME / "hip")}, check=True)
    assert all(
        f"amdhsa--{a}".encode() in (output / "app").read_bytes() for a in ("gfx90a", "gfx1100")
    )


MAIN = """
#include <math.h>
#include <string.h>
#include "math.h"
#include "string.h"
#include "util.h"
int main(void) {
    (void)math_load, (void)string_load, (void)util_load;
    return !isnan(NAN) + (int)strlen("") + OWN_UTIL;
}
"""


@pytest.mark.parametrize(
    ("language", "main"),
    [
        ("C", "main.c"),
        pytest.param("CXX", "main.cpp", marks=pytest.mark.slow),
        pytest.param("CUDA", "main.cu", marks=pytest.mark.slow),
    ],
)
def test_a_kernel_file_hides_no_header(prefix, source, language, main):
    need("nvcc" if language == "CUDA" else "c++")
    for name in ("math", "string", "util", "ambi"):
        (source / f"{name}.ambi").write_text(KERNEL)
    (source / "my include").mkdir()
    (source / "my include/util.h").write_text("#define OWN_UTIL 0\n")
    (source / main).write_text(MAIN)
    text = f"""add_executable(app {main})
        ambi_add_kernels(app math.ambi string.ambi util.ambi ambi.ambi)
        target_include_directories(app PRIVATE first "my include")"""
    output = configure(prefix, source, "Unix Makefiles", text, language)
    run("cmake", "--build", output, env=PLAIN, check=True)
    run(output / "app", env=ON_SIM, check=True)
