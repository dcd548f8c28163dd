"""Each limit of the language, at it and just past it, through to both emitters.

They run on a thread with a stack of 512 KiB, under caps on memory and processor time.
"""

import os
import resource
import subprocess

import pytest

from harness import AMBI, BUILD, run

MIB = 1 << 20


def cap_resources():
    resource.setrlimit(resource.RLIMIT_AS, (2048 * MIB, 2048 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def emit(folder, source, *flags):
    """Gives the status, the messages, and the processor time used."""
    (folder / "main.ambi").write_text(source)
    with subprocess.Popen(
        [BUILD / "tests/embedding/small_stack", folder / "main.ambi", *flags],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env={},
        preexec_fn=cap_resources,
    ) as process:
        messages = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    return process.returncode, messages, usage.ru_utime


def kernel(body):
    return f"kernel k(a: i32, in x: i32[n], out y: i32[n]) for i in n {{ {body} }}\n"


def file_size(size):
    text = kernel("y[i] = x[i] + a;") + "//"
    return text.ljust(size)


def calls(depth):
    links = "".join(
        f"fn f{i}(a: i32) -> i32 {{ return f{i + 1}(a) + 1; }}\n" for i in range(1, depth)
    )
    return links + f"fn f{depth}(a: i32) -> i32 {{ return a; }}\n" + kernel("y[i] = f1(a);")


def instantiations(count):
    thousand = "fn f[N: i32]() {}\nfn g[M: i32]() { const for j in 999 { f[M * 1000 + j](); } }\n"
    rest = f"const for j in {count % 1000} {{ f[-1 - j](); }}"
    return thousand + kernel(f"const for j in {count // 1000} {{ g[j](); }} {rest} y[i] = a;")


def steps(rounds):
    spin = "fn spin(n: i32) -> i32 { var s = 0; for j in n { s += j; } return s; }\n"
    return spin + f"const S = spin({rounds});\n" + kernel("y[i] = S;")


# What makes a program of a given size, a size that is accepted, one that is not, and the words.
NESTED, CHAINED = (255, 256, "limit of 256"), (10_000, 10_001, "limit of 10,000")
LIMITS = {
    "file size": (file_size, 64 * MIB, 64 * MIB + 1, "limit of 64 MiB"),
    "parentheses": (lambda n: kernel(f"y[i] = {'(a + ' * n}a{')' * n};"), *NESTED),
    "indexes": (lambda n: kernel(f"y[i] = {'x[' * n}a{']' * n};"), *NESTED),
    "ifs": (
        lambda n: kernel("var s = 0;" + "if s < a { s += 1;" * n + "}" * n + "y[i] = s;"),
        *NESTED,
    ),
    "loops": (
        lambda n: kernel("var s = 0;" + "for j in a { s += j;" * n + "}" * n + "y[i] = s;"),
        *NESTED,
    ),
    "sums": (lambda n: kernel(f"y[i] = a{' + x[i] * a' * n};"), *CHAINED),
    "divisions": (lambda n: kernel(f"y[i] = a{' / a' * n};"), *CHAINED),
    "constant sums": (lambda n: kernel(f"y[i] = 1{' + 1' * n};"), *CHAINED),
    "conjunctions": (lambda n: kernel(f"y[i] = i32(a > 0{' && x[i] != a' * n});"), *CHAINED),
    "negations": (lambda n: kernel(f"y[i] = {'~' * n}a;"), *CHAINED),
    "choices": (
        lambda n: kernel(f"y[i] = {''.join(f'a == {j} ? {j} : ' for j in range(n))}0;"),
        *CHAINED,
    ),
    "else if": (
        lambda n: kernel(" else ".join(f"if a == {j} {{ y[i] = {j}; }}" for j in range(n + 1))),
        *CHAINED,
    ),
    "height": (
        lambda n: kernel(f"y[i] = (a{' + a' * 9000}){' + a' * n};"),
        2990,
        3000,
        "limit of 12,000",
    ),
    "calls": (calls, 256, 257, "limit of 256"),
    "instantiations": (instantiations, 99_990, 100_001, "instantiations"),
    "steps": (steps, 10_000_000, 100_000_001, "100 million steps"),
}


SLOW = {"instantiations": [pytest.mark.slow]}


@pytest.mark.parametrize("name", [pytest.param(name, marks=SLOW.get(name, [])) for name in LIMITS])
def test_at_the_limit(tmp_path, name):
    make, size, _, _ = LIMITS[name]
    assert emit(tmp_path, make(size))[:2] == (0, "")


@pytest.mark.parametrize("name", LIMITS)
def test_past_the_limit(tmp_path, name):
    make, _, size, words = LIMITS[name]
    status, messages, _ = emit(tmp_path, make(size))
    assert status == 1
    assert words in messages.splitlines()[0].partition(": error: ")[2]
    assert len(messages) < 10_000


@pytest.mark.parametrize("piece", ["(", "[", "{", "!", "a ? a : ", "a + ", "a[0]; ) ", "é", "@a "])
def test_far_past_a_limit_the_answer_is_quick(tmp_path, piece):
    status, messages, seconds = emit(tmp_path, kernel(piece * (MIB // len(piece))))
    assert status == 1
    assert len(messages) < 200_000
    assert seconds < 2


def test_a_long_chain_of_imports(tmp_path):
    length = 3000
    for i in range(length):
        (tmp_path / f"{i}.ambi").write_text(f'import "{i + 1}.ambi" as next; pub const N = {i};')
    (tmp_path / f"{length}.ambi").write_text("")
    assert emit(tmp_path, 'import "0.ambi" as first;' + kernel("y[i] = first.N;"))[:2] == (0, "")


def many_kernels(count):
    saxpy = "(a: f32, in x: f32[n], inout y: f32[n]) for i in n { y[i] += a * x[i]; }\n"
    return "".join(f"kernel k{i}{saxpy}" for i in range(count))


def test_many_kernels_take_little_memory_and_linear_time(tmp_path):
    status, peak, few = emit(tmp_path, many_kernels(1000), "peak")
    assert status == 0
    assert int(peak.split()[1]) < 64 << 10
    status, _, many = emit(tmp_path, many_kernels(6000))
    assert status == 0
    assert many < 15 * max(few, 0.05)


@pytest.mark.parametrize("words", [("test", "--device", "sim"), ("build", "-o", "-")])
def test_an_entry_costs_no_more_in_a_long_program(words):
    """Each test and each entry is checked apart, which must not go over the whole program."""
    padding = "".join(f"const C{i} = 0;\n" for i in range(20_000))
    entries = many_kernels(500) + "".join(f'test "{i}" {{}}\n' for i in range(500))

    def seconds(source):
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        run(AMBI, *words, "-", input=source, check=True)
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before

    assert seconds(padding + entries) < 3 * max(seconds(padding) + seconds(entries), 0.1)
