"""The compiler as an embedder links it: libambic.a alone, with files however they were saved."""

import os
import re

import pytest

from harness import BUILD, ROOT, comma_locale, run

PROGRAMS = BUILD / "tests/embedding"
KERNEL = "kernel k(inout y: f32[n]) for i in n {\n    y[i] *= 0.45; // scalé\n}\n"


def emit(path, **options):
    return run(PROGRAMS / "small_stack", path, **{"env": {"LC_ALL": "C"}, **options})


@pytest.mark.parametrize("name", ["programs", "outputs", "allocation"])
def test_program(name):
    assert "[       OK ]" in run(PROGRAMS / name, check=True).stdout


def test_the_manual_example_prints_what_the_manual_says():
    promised = re.search(r"```text\n(.*?)```", (ROOT / "docs/embedding.md").read_text(), re.S)
    assert run(PROGRAMS / "example", check=True).stdout == promised[1]


def test_version_is_the_makefiles():
    version = re.search(r"^VERSION = (.*)", (ROOT / "Makefile").read_text(), re.M)[1]
    assert f"// Ambi {version}," in emit("tests/embedding/imported.ambi", check=True).stdout


SAVED_FORMS = {
    "mark": KERNEL.encode("utf-8-sig"),
    "utf-16-le": ("\ufeff" + KERNEL.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf-16-be": ("\ufeff" + KERNEL).encode("utf-16-be"),
    "latin-1 comment": KERNEL.encode("latin-1"),
    "crlf": KERNEL.replace("\n", "\r\n").encode(),
    "cr": KERNEL.replace("\n", "\r").encode(),
    "no last line end": KERNEL.rstrip().encode(),
    "tabs and form feeds": KERNEL.replace("    ", "\f\t").encode(),
    "no-break spaces": KERNEL.replace(" ", "\u00a0").encode(),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_every_saved_form_gives_the_same_code(tmp_path, form):
    path = tmp_path / "mon noyau é.ambi"
    path.write_bytes(KERNEL.encode())
    expected = emit(path, check=True).stdout
    path.write_bytes(SAVED_FORMS[form])
    assert emit(path, check=True).stdout == expected


def test_a_comma_locale_changes_nothing(tmp_path):
    path = tmp_path / "k.ambi"
    path.write_text(KERNEL)
    text = emit(path, env=comma_locale(tmp_path), check=True).stdout
    assert text.endswith("writes 0,5\n")
    assert "0.45" in text
    assert text.replace("writes 0,5", "writes 0.5") == emit(path).stdout


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def test_imports_are_beside_the_importer_and_then_in_each_folder(ambi, tmp_path):
    main = """import "a.ambi" as a; import "b.ambi" as b;
              test "found" { assert(a.FROM == 0 && b.FROM == 11); }"""
    write_files(
        tmp_path,
        {
            "src/main.ambi": main,
            "src/a.ambi": "pub const FROM = 0;",
            "src/c.ambi": "pub const FROM = 0;",
            "one/a.ambi": "pub const FROM = 1;",
            "one/b.ambi": 'import "c.ambi" as c; pub const FROM = 1 + c.FROM;',
            "one/c.ambi": "pub const FROM = 10;",
            "two/b.ambi": "pub const FROM = 2;",
        },
    )
    ambi("test", "src/main.ambi", "-Ione", "-Itwo/", "--device=sim", cwd=tmp_path, check=True)
    missing = ambi("check", "src/main.ambi", "-Ithree", cwd=tmp_path).stderr
    assert "there is no file `src/b.ambi`\nnote: there is no file `three/b.ambi`" in missing


def test_one_file_by_two_spellings_is_one_module(tmp_path):
    main = """import "lib/p.ambi" as a; import "link/../lib/./p.ambi" as b;
              import "link/p.ambi" as c;
              kernel k(x: a.P, out y: b.P, out z: c.P) { y = x; z = x; }"""
    write_files(tmp_path, {"main.ambi": main, "lib/p.ambi": "pub struct P { v: i32 }"})
    (tmp_path / "link").symlink_to("lib")
    assert emit(tmp_path / "main.ambi").stderr == ""


def test_importing_a_pipe_does_not_wait(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "main.ambi").write_text('import "pipe" as p;')
    assert "it is not a regular file" in emit(tmp_path / "main.ambi", timeout=20).stderr
