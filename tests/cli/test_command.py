"""The command line itself: mistakes, statuses, help, and the smaller subcommands."""

import json
import os
import pty
import re
import signal
import subprocess

import pytest
from cli_support import assert_refused

from harness import AMBI, ROOT, devices, need, run

SAXPY = "examples/saxpy.ambi"
CALL = ["run", SAXPY, "saxpy", "--device", "sim", "a=2"]
AWKWARD = 'é "q" \\ %s *' + "\n??.ambi"
GATHER = "kernel k(in at: i32[n], in x: f32[m], out y: f32[n]) for i in n {\n y[i] = x[at[i]]; }"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["chek"], 2, "did you mean `check`?"),
        (["--device", "sim", "run"], 2, "must come before `--device`"),
        ([SAXPY], 2, "such as `run` or `check`"),
        (["check"], 2, "needs FILE..."),
        (["check", SAXPY, "--jsno"], 2, "did you mean `--json`?"),
        (["check", SAXPY, "--js"], 2, "no option `--js`; did you mean `--json`?"),
        (["check", SAXPY, "--dev"], 2, "no option `--dev`"),
        (["check", SAXPY, "-device", "sim"], 2, "did you mean `--device`?"),
        (["check", SAXPY, "--fps", "1"], 2, "no option `--fps`"),
        (["check", SAXPY, "-z"], 2, "no option `-z`"),
        (["check", SAXPY, "--json=1"], 2, "takes no value"),
        (["check", SAXPY, "--math"], 2, "needs a value"),
        (["check", SAXPY, "--math", "fsat"], 2, "did you mean `fast`?"),
        (["emit", SAXPY], 2, "needs --target"),
        (["emit", SAXPY, SAXPY, "--target", "cuda"], 2, "too many"),
        (["emit", SAXPY, "--target", "cuda", "--arch", "z80"], 1, "z80"),
        (["emit", SAXPY, "--target", "cuda", "--entry", "saxyp"], 1, "did you mean `saxpy`?"),
        (["emit", "examples/transpose.ambi", "--target", "cuda"], 1, "--entry 'transpose[...]'"),
        (["build", SAXPY], 2, "needs -o"),
        (["cache", "claer"], 2, "did you mean `clear`?"),
        (["check", "absent.ambi"], 1, "absent.ambi"),
        (["run", "examples", "k"], 1, "examples"),
        (["run", SAXPY, "saxp"], 1, "did you mean `saxpy`?"),
        (["run", SAXPY, "saxpy", "--device", "abacus"], 1, "abacus"),
        (["test", SAXPY, "--device", "abacus"], 1, "abacus"),
        ([*CALL, "--device", "sim"], 2, "--device is given twice"),
        ([*CALL, "a=3"], 2, "`a` is given twice"),
        ([*CALL, "x=[1,", "2]"], 2, "`2]` is not NAME=VALUE"),
        ([*CALL, "--seed", "-1"], 2, "--seed takes an integer"),
        ([*CALL, "x=-", "y=-"], 2, "`y=-` would read standard input a second time"),
        (CALL, 1, "needs NAME=VALUE for `x: f32[n]` and `y: f32[n]`\n"),
        (["run", "examples/life.ambi", "play", "--device=sim"], 1, "w]` and the size `count`\n"),
        (["run", "examples/raymarch.ambi", "render", "--device=sim"], 1, "`h` and the size `w`"),
        (["run", "examples/matmul.ambi", "matmul", "TILE=8"], 1, "'matmul[TILE = 8]'"),
        (["tune", SAXPY, "saxpy", "-o", "-"], 2, "cannot be `-`"),
        ([*CALL, "X=[1]", "y=[1]"], 1, "did you mean `x`?"),
        ([*CALL, "x=[1,2,3]", "y=[1,2]"], 1, "`y`"),
        ([*CALL, "x=absent.npy", "y=[1]"], 1, "cannot read `absent.npy`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_gets_one_message(ambi, words, status, message):
    assert_refused(ambi(*words), message, status=status)


@pytest.mark.parametrize("words", [["check"], ["emit", "--target", "cuda"], ["run", "k"]])
@pytest.mark.parametrize(("value", "column"), [("1 +", 31), ("true", 28)])
def test_a_mistake_in_the_source_has_its_place(ambi, words, value, column):
    line = f"kernel k(out y: f32) {{ y = {value}; }}"
    result = ambi(words[0], "-", *words[1:], input=line)
    assert_refused(result, line)
    assert result.stderr.startswith(f"<stdin>:1:{column}: error: ")


@pytest.mark.parametrize("words", [["run"], ["bench", "a=2"]])
def test_with_no_entry_the_entries_are_listed(ambi, words):
    source = """kernel k[T: type, N: i32 = 2](a: T, inout x: T[n]) { x[N] = a; }
        host fn f() -> i32 { return 1; }"""
    listing = "    k[T: type, N: i32 = 2](a: T, inout x: T[n])\n    f(out result: i32)\n"
    assert_refused(ambi(words[0], "-", *words[1:], input=source), listing, status=2)
    assert_refused(ambi(words[0], "-", *words[1:], input=""), "which has none", status=2)


def test_a_full_disk_is_a_failure():
    with open("/dev/full", "w") as full:
        result = subprocess.run([AMBI, "--help"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert "cannot write to standard output" in result.stderr


@pytest.mark.parametrize("words", [["chek"], ["check", "absent.ambi"]])
def test_colour_is_for_terminals(ambi, words):
    def on_terminal(no_color):
        ours, theirs = pty.openpty()
        environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
        subprocess.run([AMBI, *words], stderr=theirs, env=environment)
        text = os.read(ours, 4096)
        os.close(ours)
        os.close(theirs)
        return text

    assert b"\033[" in on_terminal("")
    assert b"\033[" not in on_terminal("1")
    assert "\033[" not in ambi(*words).stderr


def test_devices(ambi):
    report = json.loads(ambi("devices", "--json", check=True).stdout)
    assert (report["format"], report["version"]) == ("ambi-devices", 1)
    assert (report["devices"][-1]["id"], report["devices"][-1]["warp"]) == ("sim", 32)
    text = ambi("devices", check=True).stdout
    assert all(f"\n{device['id']} " in f"\n{text}" for device in report["devices"])
    for backend in ("cuda", "opencl"):
        present = any(device["backend"] == backend for device in report["devices"])
        assert present or report["missing"][backend] in text


def test_check_says_each_thing_once(ambi):
    source = "kernel k() groups g in 1 threads t in 8192 { }"
    assert_refused(ambi("check", "-", input=source), "8192")
    source = "kernel k() { assert(IS_CUDA); }"
    assert_refused(ambi("check", "-", input=source), "plain OpenCL device")
    ambi(
        "check",
        "-",
        "--device",
        "sim:warp=8",
        input=source.replace("IS_CUDA", "WARP == 8"),
        check=True,
    )


def test_check_reads_what_is_only_for_hip(ambi):
    source = "kernel k(out y: i32) { const if IS_HIP { y = nothing; } else { y = 1; } }"
    result = ambi("check", "-", input=source, check=True)
    assert re.match(r"<stdin>:1:\d+: warning: this fails in HIP: .*`nothing`", result.stderr)
    assert_refused(ambi("check", "-", "--arch", "gfx1100", input=source), "`nothing`")
    ambi("check", "-", "--arch", "sm_90", input=source, check=True)


@pytest.mark.parametrize(
    ("arch", "warp", "shared_kib"),
    [
        ("gfx90a:sramecc+:xnack-", 64, 64),
        ("gfx950", 64, 160),
        ("gfx1030", 32, 64),
        ("gfx1300", 32, 64),
    ],
)
def test_the_name_of_an_amd_gpu_gives_its_limits(ambi, arch, warp, shared_kib):
    source = f"kernel k() {{ assert(WARP == {warp} && SHARED_BYTES == {shared_kib << 10}); }}"
    ambi("check", "-", "--arch", arch, input=source, check=True)


@pytest.mark.parametrize(
    "arch", ["gfx", "gfx9", "gfxa00", "gfx90ax", "gfx11000", "gfx600", "sm_90"]
)
def test_hip_refuses_a_name_that_is_no_amd_gpu(ambi, arch):
    result = ambi("emit", "-", "--target", "hip", "--arch", arch, input="kernel k() { }")
    assert_refused(result, f"unknown architecture `{arch}`")


def test_check_warns_of_wide_warps(ambi):
    source = "kernel k(out y: i32[32]) groups g in 1 threads t in 32 { y[t] = shuffle(t, 0); }"
    result = ambi("check", "-", input=source, check=True)
    assert re.match(r"<stdin>:1:\d+: warning: this fails where `WARP` is 64: ", result.stderr)
    assert source in result.stderr
    assert "error" not in result.stderr


def test_check_lists_what_is_left_to_run_time(ambi):
    report = json.loads(ambi("check", "-", "--checks", "--json", input=GATHER, check=True).stdout)
    assert [(each["line"], "`x`" in each["message"]) for each in report["checks"]] == [(2, True)]
    result = ambi("check", "-", "--checks", "--unchecked", input=GATHER, check=True)
    assert result.stdout == "<stdin>: 0 checks remain in 1 kernel\n"


@pytest.mark.parametrize(
    ("name", "shown"),
    [(AWKWARD, AWKWARD), ("caf\udce9.ambi", "caf\ufffd.ambi")],
    ids=["marks", "latin-1"],
)
def test_a_file_name_stays_text_in_json(ambi, tmp_path, name, shown):
    (tmp_path / name).write_text("const A = b;")
    result = ambi("check", "--json", name, cwd=tmp_path)
    report = json.loads(result.stdout)
    assert (result.returncode, report["format"], report["version"]) == (1, "ambi-check", 1)
    [error] = report["diagnostics"]
    assert (error["file"], error["line"], error["column"], error["end_column"]) == (
        shown,
        1,
        11,
        12,
    )


def test_emit(ambi, tmp_path):
    words = ["emit", "examples/transpose.ambi", "--target", "cuda", "--entry", "transpose[u8]"]
    text = ambi(*words, check=True).stdout
    assert text.count("__global__") == 1
    ambi(*words, "-o", tmp_path / "k.cu", "--reflect", tmp_path / "k.json", check=True)
    assert (tmp_path / "k.cu").read_text() == text
    assert "version" in json.loads((tmp_path / "k.json").read_text())
    assert ambi(*words, "--entry", "transpose[f64]").stdout.count("__global__") == 2
    assert ambi(*words, "--assume", "small", check=True).stdout != text
    assert "__kernel" in ambi("emit", SAXPY, "--target", "opencl", check=True).stdout


@pytest.mark.parametrize("words", [["emit", "--target=cuda", "--reflect"], ["build", "--depfile"]])
def test_no_output_replaces_a_source_or_another_output(ambi, tmp_path, words):
    for name in ("source", "other.ambi"):
        (tmp_path / name).write_text(GATHER)
    for output, message in [
        ("./source", "not replaced"),
        ("other.ambi", "not replaced"),
        ("./second", "both be written"),
        (".", "Is a directory"),
    ]:
        assert_refused(ambi(*words, "second", "source", "-o", output, cwd=tmp_path), message)
    assert [path.read_text() for path in tmp_path.iterdir()] == [GATHER, GATHER]


def test_imports_are_found_through_include(ambi, tmp_path):
    (tmp_path / "é b.ambi").write_text("pub const K = 7;")
    source = 'import "é b.ambi" as b; host fn f() -> i32 { return b.K; }'
    result = ambi("run", "-", "f", "-I", tmp_path, "--device", "sim", input=source, check=True)
    assert result.stdout == "result = 7\n"


def test_std_is_a_program(ambi):
    ambi("check", "std", "--device", "sim", check=True)


def test_test_counts_and_goes_on(ambi):
    source = 'test "narrow" { assert(i32(compute_units()) < 0); }\ntest "fine" { }'
    both = ["--device", "sim", "--device", "sim:warp=8"]
    result = ambi("test", "absent.ambi", "-", *both, input=source)
    assert result.returncode == 1
    assert 'FAIL  <stdin>:1 "narrow" on sim:warp=8\n' in result.stdout
    assert result.stdout.endswith("\n2 passed, 3 failed\n")
    assert result.stderr.count("assertion failed") == 2
    result = ambi("test", "-", "--filter", "fin", input=source, check=True)
    assert result.stdout.endswith(f"\n{len(devices())} passed, 0 failed\n")


def test_cache(ambi, tmp_path):
    need("opencl")
    here = {"AMBI_CACHE_DIR": tmp_path}

    def entries(*words):
        return json.loads(ambi("cache", *words, "--json", env=here, check=True).stdout)["entries"]

    ambi("run", SAXPY, "saxpy", "a=2", "x=[1]", "y=[1]", "--device", "opencl", env=here, check=True)
    assert (entries(), entries("clear"), entries()) == (1, 0, 0)
    assert ambi("cache", env={"AMBI_CACHE": "off"}).stdout == "the cache is off\n"


def subcommands():
    return re.findall(r"^  (\w+)  ", run(AMBI, "--help", check=True).stdout, re.MULTILINE)


def test_help_and_the_manuals_agree(ambi):
    page = (ROOT / "docs/ambi.1").read_text().replace("\\-", "-")
    manual = (ROOT / "docs/command.md").read_text() + (ROOT / "docs/build-time.md").read_text()
    assert len(subcommands()) >= 10
    for name in subcommands():
        options = re.findall(
            r"^  (?:-\w,|   ) (--[\w-]+)", ambi(name, "--help").stdout, re.MULTILINE
        )
        for word in [f"ambi {name}", *options]:
            assert word in page and word in manual, word
    assert re.fullmatch(r"ambi \d+\.\d+\.\d+\n", ambi("--version").stdout)


def test_each_example_in_the_help_runs(ambi, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    environment = {"PATH": f"{AMBI.parent}:{os.environ['PATH']}", "AMBI_DEVICE": "sim"}
    for name in subcommands():
        example = ambi(name, "--help", check=True).stdout.split("\nexample:\n")[1].strip()
        brief = " --runs 1" if name in ("bench", "tune") else ""
        run("sh", "-c", example + brief, cwd=tmp_path, env=environment, input="", check=True)


def test_bash_completion(ambi):
    script = ambi("completion", "bash", check=True).stdout

    def complete(*words):
        call = 'COMP_WORDS=(ambi "$@"); COMP_CWORD=$#; _ambi; echo "${COMPREPLY[*]}"'
        return run("bash", "-c", script + call, "bash", *words, check=True).stdout.split()

    assert complete("b") == ["build", "bench"]
    assert complete("emit", "--t") == ["--target"]
    assert complete("emit", "--target", "") == ["c", "cuda", "hip", "opencl"]
    assert complete("cache", "c") == ["clear"]
    assert complete("run", "exa") == []


def test_fish_completion(ambi):
    need("fish")
    script = ambi("completion", "fish", check=True).stdout + "complete -C 'ambi emit --target o'"
    assert run("fish", "--no-config", "-c", script, check=True).stdout.split()[0] == "opencl"


def test_zsh_completion(ambi):
    need("zsh")
    stand_ins = "compdef() { }; _arguments() { print -rl -- $@ }\n"
    call = "words=(ambi emit --t); CURRENT=3; _ambi"
    script = stand_ins + ambi("completion", "zsh", check=True).stdout + call
    specifications = run("zsh", "-fc", script, check=True).stdout.splitlines()
    assert "*--target=[what to write]:LANGUAGE:(c cuda hip opencl)" in specifications


def test_a_parent_may_ignore_its_children(ambi, tmp_path):
    need("opencl")
    result = ambi(
        *("run", "examples/saxpy.ambi", "saxpy", "a=2", "x=[1]", "y=[1]", "--device", "opencl"),
        env={"AMBI_CACHE": "off", "POCL_CACHE_DIR": tmp_path},
        preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN),
        check=True,
    )
    assert result.stdout == "y = [3]\n"
