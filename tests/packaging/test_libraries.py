"""What the built libraries export and need, and their size."""

import re
from pathlib import Path

import pytest

from harness import BUILD, ROOT, need, run

EXPORTED = set((Path(__file__).parent / "exported_symbols.txt").read_text().split())


def global_names(*arguments):
    need("nm")
    rows = run("nm", "--extern-only", "--defined-only", *arguments, check=True).stdout
    return set(re.findall(r"^\w+ [^A] (\w+)", rows, re.MULTILINE))


def declared_in(header):
    code = re.sub(r"//.*|typedef[^;{]*;", "", (ROOT / header).read_text())
    return set(re.findall(r"\b(ambi_\w+)\(", code))


def test_exports_are_those_listed():
    """A name may be added to the list, and never taken from it."""
    assert global_names("--dynamic", BUILD / "libambi.so") == EXPORTED
    assert global_names(BUILD / "libambi.a") == EXPORTED


def test_exports_are_those_declared():
    compiler = declared_in("compiler/include/ambi_compiler.h")
    assert global_names(BUILD / "libambic.a") == compiler
    assert compiler | declared_in("runtime/include/ambi.h") == EXPORTED


def test_needs_only_the_c_library():
    need("readelf")
    section = run("readelf", "--dynamic", BUILD / "libambi.so", check=True).stdout
    assert "[libambi.so.0]" in section
    needed = re.findall(r"NEEDED.*\[(?:lib)?([a-z]+)", section)
    assert "c" in needed
    assert set(needed) <= {"c", "m", "dl", "pthread", "ld"}


@pytest.mark.parametrize("library", ["libambi.a", "libambic.a"])
def test_never_exits_or_minds_the_locale(library):
    need("nm")
    used = set(run("nm", "--undefined-only", BUILD / library, check=True).stdout.split())
    assert "malloc" in used
    banned = "exit _exit abort __assert_fail perror setlocale atof __ctype_b_loc"
    banned += " strerror strerror_r __xpg_strerror_r"
    assert not used & set(banned.split())


def test_stripped_size(tmp_path):
    need("strip")
    run("strip", "-o", tmp_path / "stripped", BUILD / "libambi.so", check=True)
    assert (tmp_path / "stripped").stat().st_size < 2_000_000
