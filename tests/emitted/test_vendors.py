"""The vendors' compilers take every kernel of the tests and examples, without a warning."""

import functools
import re
from pathlib import Path

import pytest
from toolchains import clang, emit, hiprtc, nvrtc, opencl_to_amd, opencl_to_ptx, ptxas

from harness import AMBI, ROOT, need, run

LANGUAGE = sorted((ROOT / "tests/language").glob("*.ambi"))
TEST_HEAD = re.compile(r'^(?:@faults\(.*\)\s*)?test "(?:[^"\\]|\\.)*"', re.MULTILINE)
FILES = [
    path
    for path in LANGUAGE + sorted((ROOT / "examples").glob("*.ambi"))
    if TEST_HEAD.search(path.read_text())
]
# Between them these use every form of ir/operations.def, so they get the slower compilers too.
OPERATIONS = [path for path in FILES if path.stem.startswith("operations")]
SLOW = pytest.mark.slow
AMD = ["gfx90a", "gfx1030"]
STD_ENTRY = re.compile(r"^pub (?:host fn|kernel) (\w+)\[(.*?)\]\(", re.MULTILINE | re.DOTALL)
STD_FUNCTIONS = {"op": "add", "f": "abs", "keep": "is_finite"}
STD_TYPES = {"type": "f32", "number": "f32", "float": "f32", "int": "i32"}


def each(quick, rest=()):
    """Runs a test on the quick files, and with --slow on the rest."""
    slow = [pytest.param(path, marks=SLOW) for path in rest if path not in quick]
    return pytest.mark.parametrize("path", [*quick, *slow], ids=lambda path: path.stem)


@functools.cache
def as_host_functions(path):
    """The file with its tests as host functions, and their names.

    A launch that a test expects to be refused may not compile in a host function. That test stays.
    """
    text, names = path.read_text(), []
    for head in reversed(list(TEST_HEAD.finditer(text))):
        name = f"case_{head.start()}"
        changed = f"{text[: head.start()]}host fn {name}(){text[head.end() :]}"
        trial = [AMBI, "check", "-", "-I", path.parent, "--entry", name]
        if not head[0].startswith("@") or run(*trial, input=changed).returncode == 0:
            text = changed
            names.append(name)
    return text, names


def emit_tests(path, folder, target, *options):
    """Emitting a host function gives the kernels that it launches."""
    text, names = as_host_functions(path)
    entries = [word for name in names for word in ("--entry", name)]
    return emit(text, folder, target, "-I", path.parent, *entries, *options)


@each(FILES)
def test_nvrtc(path, tmp_path):
    source, reflection = emit_tests(path, tmp_path, "cuda", "--arch", "sm_90")
    ptx = nvrtc(source)
    assert set(re.findall(r"\.entry (\w+)", ptx)) == {k["symbol"] for k in reflection["kernels"]}
    if path in OPERATIONS:
        ptxas(ptx, tmp_path)


@each(FILES)
def test_clang(path, tmp_path):
    clang(emit_tests(path, tmp_path, "opencl")[0], "-fsyntax-only")


def check_c(source, compiler):
    need(compiler)
    strict = ["-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O2"]
    run(compiler, *strict, "-c", source, "-o", source.with_suffix(".o"), check=True)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@each([path for path in FILES if path.stem in ("groups", "faults", "cpu")], FILES)
def test_c(path, compiler, tmp_path):
    check_c(emit_tests(path, tmp_path, "c")[0], compiler)


@each([path for path in OPERATIONS if path.stem == "operations_values"], FILES)
def test_nvcc(path, tmp_path):
    need("nvcc")
    source, _ = emit_tests(path, tmp_path, "cuda")
    run("nvcc", "-Werror", "all-warnings", "-ptx", source, "-o", tmp_path / "out.ptx", check=True)


@each(OPERATIONS, FILES)
def test_inline_ptx(path, tmp_path):
    source, _ = emit_tests(path, tmp_path, "opencl", "--arch", "sm_90")
    ptxas(opencl_to_ptx(source), tmp_path)


def check_amd(arch, source, reflection):
    code = opencl_to_amd(source, arch, *reflection["build_flags"]).read_bytes()
    assert reflection["kernels"] or "__kernel" not in source.read_text()
    assert all(f"{kernel['symbol']}.kd".encode() in code for kernel in reflection["kernels"])


def std_instances():
    """One of each entry that takes no function of a user's, and whose kernels are fixed."""
    for path in sorted((ROOT / "stdlib").glob("*.ambi")):
        for name, generics in STD_ENTRY.findall(path.read_text()):
            if "fft" in name or name in ("sort_by", "check_gradient"):
                continue
            wanted = re.findall(r"(\w+): (\w+)(?:,|$)", generics)
            given = ", ".join(f"{p} = {STD_FUNCTIONS.get(p) or STD_TYPES[k]}" for p, k in wanted)
            is_quick = name == "inclusive_scan"
            yield pytest.param(Path("std"), f"{name}[{given}]", marks=() if is_quick else SLOW)
    yield pytest.param(ROOT / "tests/std/users.ambi", "try_sort_by", marks=SLOW)


def fft_instances():
    """A transform chooses its kernels at run time, so they are named in a copy of its files."""
    files = [*(ROOT / "stdlib").glob("fft*.ambi"), ROOT / "stdlib/complex.ambi"]
    text = "".join(path.read_text() for path in sorted(files))
    for entry in (
        "fft_wrapped_chirp[37, f32]",
        "fft_gpu_pass[1024, 1, 1024, 1, 1024, FFT_PLAIN, FFT_PLAIN, f32, f32x2, f32x2]",
        "fft_gpu_pass[60, 1, 60, 7, 60, FFT_PLAIN, FFT_HALF, f64, f64, f64x2]",
        "fft_gpu_pass[128, 1, 128, 1, 37, FFT_CHIRPED, FFT_CHIRPED, f32, f32x2, f32x2]",
    ):
        yield pytest.param(text, entry, marks=SLOW, id=entry)


# The emulator runs the rest, through a later compiler. These show that an early one has each form.
@pytest.mark.parametrize("arch", AMD)
@each([path for path in OPERATIONS if path.stem == "operations_shared"], OPERATIONS)
def test_amd(path, arch, tmp_path):
    check_amd(arch, *emit_tests(path, tmp_path, "opencl", "--arch", arch))


@pytest.mark.parametrize(("program", "entry"), list(std_instances()))
def test_std_in_c(program, entry, tmp_path):
    check_c(emit(program, tmp_path, "c", "--entry", entry)[0], "gcc")


def check_hip(arch, source, reflection, *flags):
    code = hiprtc(source, arch, *reflection["build_flags"], *flags)
    assert reflection["kernels"] or "__global__" not in source.read_text()
    assert all(f"{kernel['symbol']}.kd".encode() in code for kernel in reflection["kernels"])


# With no architecture, the source is for waves of either width.
@pytest.mark.parametrize("arch", ["gfx90a", pytest.param(None, marks=SLOW)])
@each(
    [path for path in FILES if path.stem in ("operations_shared", "nbody", "scatter")],
    [path for path in FILES if path in OPERATIONS or path not in LANGUAGE],
)
def test_hiprtc(path, arch, tmp_path):
    options = ["--arch", arch] if arch else []
    check_hip(arch or "gfx1100", *emit_tests(path, tmp_path, "hip", *options), "-O1")


@pytest.mark.parametrize(("program", "entry"), [*std_instances(), *fft_instances()])
def test_std_for_hiprtc(program, entry, tmp_path):
    arch = ("gfx942", "gfx1201")[len(entry) % 2]
    check_hip(arch, *emit(program, tmp_path, "hip", "--arch", arch, "--entry", entry))


# Oclgrind offers no exact division, so this also runs the one that Ambi writes for such devices.
# It would take many minutes over the runaway loops of faults*.ambi.
@each(
    [path for path in OPERATIONS if path.stem != "operations_integer"],
    [path for path in LANGUAGE if path in FILES and not path.stem.startswith("faults")],
)
def test_oclgrind(path, tmp_path):
    need("oclgrind")
    log = tmp_path / "oclgrind.log"
    command = [AMBI, "test", path, "--device", "opencl:oclgrind"]
    # Optimised or inlined code has LLVM intrinsics that Oclgrind lacks.
    flags = "-cl-opt-disable -Dalways_inline="
    options = ["--data-races", "--build-options", flags, "--log", log]
    result = run("oclgrind", *options, *command, env={"AMBI_INTERNAL_GPU_SHAPED": 1})
    failed = set(re.findall(r'^FAIL .*/(\w+)\.ambi:\d+ "(.*)"', result.stdout, re.MULTILINE))
    # Oclgrind rounds twice from an i64 to an f32, and has glibc's `cos`, which is 8 ULP off there.
    known = {
        ("operations_integer", "i64"),
        ("amd_bugs", "the f64 nearest to an odd multiple of pi/2"),
    }
    assert failed <= known, result.stdout + result.stderr
    assert re.search(r"^[1-9]\d* passed", result.stdout, re.MULTILINE), result.stderr
    assert not log.exists() or log.read_text() == ""


@pytest.mark.parametrize("entry", ["choose_value", "choose_unwritten", "choose_view"])
def test_a_chosen_address_is_read_after_the_write_before_it(entry, tmp_path):
    source = ROOT / "tests/language/optimisers.ambi"
    path, _ = emit(source, tmp_path, "cuda", "--entry", entry)
    accesses = re.findall(r"\b(ld|st)\.global(\.nc)?", nvrtc(path))
    assert ["".join(access) for access in accesses[:4]] == ["ld", "st", "ld", "st"]


def clashing_files(folder, target):
    """Two files whose own names are the same, and mean different things."""
    texts = []
    for name, field in (("first", "f32"), ("second", "i64")):
        source = f"""
            struct Body {{ mass: {field}, at: f32x3 }}
            const TABLE = {field}[3]([1, 2, {len(name)}]);
            fn weigh(body: Body, k: i32) -> f32 {{ return f32(body.mass * TABLE[k]); }}
            kernel {name}(in x: Body[n], in k: i32[n], out y: f16[n]) for i in n {{
                y[i] = f16(min(weigh(x[k[i]], k[i]), x[i].at.y));
            }}"""
        texts.append(emit(source, folder, target)[0].read_text())
    return "".join(texts)


def test_two_cuda_files_can_be_included_together(tmp_path):
    need("nvcc")
    host = """void launch(const second_ambi_file::Body_ *x, int *k, unsigned short *y) {
        second_ambi<<<1, 256>>>(x, k, y, 0, nullptr, 0);
    }"""
    (tmp_path / "both.cu").write_text(clashing_files(tmp_path, "cuda") + host)
    run("nvcc", "-Werror", "all-warnings", "-ptx", "both.cu", cwd=tmp_path, check=True)
    entries = re.findall(r"\.entry (\w+)", (tmp_path / "both.ptx").read_text())
    assert entries == ["first_ambi", "second_ambi"]


def test_two_hip_files_can_be_included_together(tmp_path):
    (tmp_path / "both.hip").write_text(clashing_files(tmp_path, "hip"))
    code = hiprtc(tmp_path / "both.hip", "gfx90a")
    assert set(re.findall(rb"(\w+_ambi)\.kd\0", code)) == {b"first_ambi", b"second_ambi"}


def test_two_opencl_files_can_be_included_together(tmp_path):
    (tmp_path / "both.cl").write_text(clashing_files(tmp_path, "opencl"))
    module = clang(tmp_path / "both.cl", "-S", "-emit-llvm", "-o", "-").stdout
    assert re.findall(r"spir_kernel void @(\w+)", module) == ["first_ambi", "second_ambi"]
