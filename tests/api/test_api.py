"""The C API's documents, its indifference to the locale, and its threads under a sanitizer."""

import os
import re
import shutil

import pytest

from harness import (
    BUILD,
    CUDA_HOME,
    ROOT,
    STAND_INS,
    comma_locale,
    library_path,
    missing,
    need,
    run,
)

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


# Given a path and an arch, it saves binaries there or, if they are there, runs them.
AHEAD_OF_TIME = r"""
#include <ambi.h>
#include <stdio.h>

static char saved[1 << 20];

int main(int count, char **words) {
    const char *entries[] = {"double[i32]", "paint"};
    ambi_program *program = NULL;
    ambi_bytes *binaries = NULL;
    if (count != 3 || ambi_compile_file("tests/api/kernels.ambi", NULL, &program, NULL))
        return 1;
    FILE *file = fopen(words[1], "rb");
    if (!file)
        return ambi_binaries_build(program, words[2], entries, 2, &binaries, NULL) ||
               !(file = fopen(words[1], "wb")) ||
               !fwrite(ambi_bytes_data(binaries), ambi_bytes_size(binaries), 1, file);

    ambi_device *device = NULL;
    ambi_buffer *x = NULL;
    if (ambi_binaries_attach(program, saved, fread(saved, 1, sizeof saved, file), NULL) ||
        ambi_device_open("cuda", &device, NULL) || ambi_buffer_create(device, 1 << 20, &x, NULL))
        return 1;
    const ambi_arg low = ambi_view(AMBI_I32, x, 8), odd = ambi_at(low, 4);
    const ambi_arg calls[][2] = {{low, ambi_at(low, 64)}, {low, low}, {odd, odd}};
    for (int i = 0; i < 3; i++)
        printf("%d ", ambi_call(device, program, "double", calls[i], 2, NULL));
    const ambi_arg tall[] = {ambi_int(0), ambi_size("h", 300000), ambi_size("w", 1)};
    printf("%d ", ambi_call(device, program, "paint", tall, 3, NULL));
    printf("%d\n", ambi_call(device, program, "bump", &low, 1, NULL));
    return 0;
}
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
    settings = comma_locale(tmp_path)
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


def need_pocl(ambi):
    need("opencl")
    if "Portable Computing Language" not in ambi("devices").stdout:
        missing("PoCL")


def test_pocl_with_no_place_for_its_cache_is_explained(ambi):
    need_pocl(ambi)
    listing = ambi("devices", env={"POCL_CACHE_DIR": "/dev/null/pocl"}).stdout
    assert "set POCL_CACHE_DIR" in listing or "opencl:0" in listing  # where there is another


@pytest.mark.parametrize("name", ["opencl:pocl", "opencl:PoCL", "opencl:portable COMP"])
def test_device_is_found_by_its_name(name, ambi):
    need_pocl(ambi)
    ambi("run", "tests/api/kernels.ambi", "as_i8", "v=1", "--device", name, check=True)


def on_stand_in(*command, device="cuda", nvrtc=STAND_INS / "libnvrtc.so.13", log=None):
    settings = {"AMBI_DEVICE": device, "AMBI_NVRTC": nvrtc, "AMBI_CACHE": "off", "AMBI_LOG": log}
    return run(*command, env={"LD_LIBRARY_PATH": library_path(STAND_INS), **settings}, check=True)


def test_launch_allocates_nothing():
    assert (
        "OK ] a_prepared_launch_allocates_nothing" in on_stand_in(BUILD / "tests/api/heap").stdout
    )


@pytest.mark.parametrize("backend", ["cuda", "opencl"])
def test_back_end_leaves_memory_flat(backend):
    """A stand-in is quick enough for every round, and keeps no cache to hide a small leak in."""
    output = on_stand_in(BUILD / "tests/api/lifetime", "*_flat", device=backend).stdout
    assert output.count("[       OK ]") == 3
    assert not re.search("^(leaked|misused):", output, re.MULTILINE)


@pytest.mark.parametrize(
    ("command", "passes"), [(["capture"], 8), (["memory", "*_small_write_*"], 1)]
)
def test_cudas_rules_are_kept(command, passes):
    """The stand-in knows those of stream capture, and reads the source of a copy late."""
    output = on_stand_in(BUILD / "tests/api" / command[0], *command[1:]).stdout
    assert output.count("[       OK ]") == passes
    assert not re.search("^(leaked|misused):", output, re.MULTILINE)


@pytest.mark.slow
def test_a_thousand_programs_leave_memory_flat(device):
    settings = {"AMBI_DEVICE": device, "ALL_ROUNDS": 1}
    result = run(BUILD / "tests/api/lifetime", "programs_*", env=settings, check=True, timeout=900)
    assert "[       OK ]" in result.stdout


@pytest.mark.parametrize(
    "name", ["arguments", "binaries", "faults", "interop", "streams", "threads"]
)
def test_gpu_is_clean_under_compute_sanitizer(name):
    need("cuda")
    search = os.pathsep.join([os.environ["PATH"], str(CUDA_HOME / "bin")])
    sanitizer = shutil.which("compute-sanitizer", path=search)
    if not sanitizer:
        pytest.skip("needs compute-sanitizer")
    command = [sanitizer, "--error-exitcode", "99", BUILD / "tests/api" / name]
    result = run(*command, env={"AMBI_DEVICE": "cuda"}, check=True)
    assert "[       OK ]" in result.stdout
    assert "ERROR SUMMARY: 0 errors" in result.stdout


@pytest.mark.parametrize("arch", ["sm_90", "sm_90a"])
def test_attached_binaries_need_no_nvrtc(arch, tmp_path):
    program = compile_c(AHEAD_OF_TIME, tmp_path)
    on_stand_in(program, tmp_path / "binaries", arch)
    result = on_stand_in(program, tmp_path / "binaries", arch, nvrtc=tmp_path / "absent", log=1)
    assert result.stdout.startswith("0 0 0 0 7\n")  # only the kernel that was left out needs it
    variants = re.findall(r"attached (\w+).* \(variant (\d+)\)", result.stderr)
    assert variants == [("double", "15"), ("double", "3"), ("double", "1"), ("paint", "0")]


@pytest.mark.slow
def test_threads_are_clean_under_thread_sanitizer(tmp_path):
    program = tmp_path / "tests/api/threads"
    build = ["make", "-s", f"-j{os.cpu_count()}", f"BUILD={tmp_path}", program]
    run(*build, "CFLAGS=-O0 -g -fsanitize=thread", env={"MAKEFLAGS": None}, check=True, timeout=600)
    # The sanitizer needs its own layout of the address space.
    result = run("setarch", "-R", program, env={"AMBI_DEVICE": "sim"}, check=True)
    assert "[       OK ]" in result.stdout
    assert "ThreadSanitizer" not in result.stderr
