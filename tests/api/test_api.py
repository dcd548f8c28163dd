"""The C API's documents, its indifference to the locale, and its threads under a sanitizer."""

import os
import re

import pytest

from harness import BUILD, ROOT, need, run

EXAMPLES = re.findall(
    r"```c\n(.*?)```\n\n```text\n(.*?)```", (ROOT / "docs/jit.md").read_text(), re.DOTALL
)

# Prints through both the host's and a kernel's `print`, with the C library set to write `0,45`.
UNDER_A_LOCALE = r"""
#include <ambi.h>
#include <locale.h>
#include <stdio.h>

int main(void) {
    const char *source = "kernel put(out y: f32) { y = 0.45; print(\"{}\", y); }\n"
                         "host fn both(out y: f32) { put(y); print(\"{}\", y + 1.5); }";
    float y = 0;
    ambi_arg arg = ambi_array(AMBI_F32, &y, 1);
    ambi_device *device = NULL;
    ambi_program *program = NULL;
    if (!setlocale(LC_ALL, "") || ambi_device_open(NULL, &device, NULL) ||
        ambi_compile("put.ambi", source, NULL, &program, NULL) ||
        ambi_call(device, program, "both", &arg, 1, NULL))
        return 1;
    printf("%.2f\n", y);
    return y != 0.45f;
}
"""

COMMA_LOCALE = """LC_NUMERIC
decimal_point ","
thousands_sep "."
grouping 3
END LC_NUMERIC
"""


def compile_c(source, folder):
    (folder / "main.c").write_text(source)
    headers = [f"-I{ROOT / part}/include" for part in ("compiler", "runtime")]
    flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", *headers]
    library = [f"-L{BUILD}", "-lambi", f"-Wl,-rpath,{BUILD}"]
    run("cc", *flags, folder / "main.c", "-o", folder / "main", *library, check=True)
    return folder / "main"


@pytest.mark.parametrize("number", range(len(EXAMPLES)))
def test_example_prints_what_its_page_shows(number, device, tmp_path):
    source, output = EXAMPLES[number]
    result = run(compile_c(source, tmp_path), env={"AMBI_DEVICE": device}, check=True)
    assert result.stdout.startswith(output)


def test_every_example_shows_its_output():
    assert len(EXAMPLES) == (ROOT / "docs/jit.md").read_text().count("```c\n") > 0


def test_reference_names_every_function():
    header = re.sub(r"//.*", "", (ROOT / "runtime/include/ambi.h").read_text())
    declared = set(re.findall(r"\b(ambi_\w+)(?<!_retain)(?<!_release)(?<!_callback)\(", header))
    assert declared == set(re.findall(r"`(ambi_\w+)`", (ROOT / "docs/c-api.md").read_text()))


def test_locale_is_ignored(device, tmp_path):
    need("localedef")
    (tmp_path / "source").write_text(COMMA_LOCALE)
    (tmp_path / "charmap").write_text("CHARMAP\n<U0000>..<U007F> \\x00\nEND CHARMAP\n")
    # It warns of the categories that are left out, and so does not exit with 0.
    run(
        "localedef", "-c", "-f", tmp_path / "charmap", "-i", tmp_path / "source", tmp_path / "comma"
    )
    settings = {"LOCPATH": tmp_path, "LC_NUMERIC": "comma", "LC_ALL": None, "LANG": "C"}
    program = compile_c(UNDER_A_LOCALE, tmp_path)
    result = run(program, env={**settings, "AMBI_DEVICE": device}, check=True)
    assert result.stdout == "0.45\n1.95\n0,45\n"


def test_log_tells_built_from_cached(tmp_path):
    need("opencl")
    program = compile_c(EXAMPLES[0][0], tmp_path)
    settings = {"AMBI_DEVICE": "opencl", "AMBI_CACHE_DIR": tmp_path / "cache"}
    logs = [run(program, env={**settings, "AMBI_LOG": on}, check=True).stderr for on in "110"]
    events = [re.findall(r"^ambi: \S+ (\w+) square", log, re.MULTILINE) for log in logs]
    assert events == [["built", "launched"], ["cached", "launched"], []]


@pytest.mark.slow
def test_threads_are_clean_under_thread_sanitizer(tmp_path):
    program = tmp_path / "tests/api/threads"
    build = ["make", "-s", f"-j{os.cpu_count()}", f"BUILD={tmp_path}", program]
    run(*build, "CFLAGS=-O0 -g -fsanitize=thread", env={"MAKEFLAGS": None}, check=True, timeout=600)
    # The sanitizer needs its own layout of the address space.
    result = run("setarch", "-R", program, env={"AMBI_DEVICE": "sim"}, check=True)
    assert "[       OK ]" in result.stdout
    assert "ThreadSanitizer" not in result.stderr
