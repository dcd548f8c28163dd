"""What a comment beside a line cannot state: the checker's limits, and the notes of its errors."""

import re

import pytest


def calls(depth):
    chain = [f"fn f{i}() -> i32 {{ return f{i + 1}(); }}\n" for i in range(1, depth)]
    return [
        "kernel k(out y: i32) { y = f1(); }\n",
        *chain,
        f"fn f{depth}() -> i32 {{ return 1; }}\n",
    ]


def instantiations(count):
    return (
        f"struct S[N: i32] {{ a: u8 }} fn f() {{ const for i in {count} {{ const _T = S[i]; }} }}"
    )


@pytest.fixture
def check(ambi):
    return lambda source: ambi("check", "-", input=source)


@pytest.mark.parametrize("order", [list, reversed])
def test_depth_of_calls(check, order):
    assert check("".join(order(calls(256)))).returncode == 0
    assert "limit of 256" in check("".join(order(calls(257)))).stderr


def test_number_of_instantiations(check):
    assert check(instantiations(99_990)).returncode == 0
    one_more = "const A = S[-1]; const B = S[-2];"
    assert "limit of 100000 instantiations" in check(instantiations(99_999) + one_more).stderr


def test_steps_of_a_constant(check):
    """A trip takes a step for each of its 1,000 operations, and a few for the loop."""
    body = "s += i; s ^= i;" * 500
    spin = f"fn spin(n: i32) -> i32 {{ var s = 0; for i in n {{ {body} }} return s; }}"
    assert check(spin + "const S = spin(99_000);").returncode == 0
    assert "limit of 100 million steps" in check(spin + "const S = spin(100_001);").stderr


def test_copies_of_const_for(check):
    nest = "fn f() {{ const for i in 100 {{ const for j in 999 {{}} }} const for k in {} {{}} }}"
    assert check(nest.format(0)).returncode == 0
    assert "limit of 100000 copies" in check(nest.format(1)).stderr


@pytest.mark.parametrize(
    ("template", "within", "past", "words"),
    [
        ("const X = {};", "(1 << 255) - 1 + (1 << 255)", "1 << 256", "limit of 256 bits"),
        ("const X = {};", 2**127 - 1, 2**127, "below 2^127"),
        ("const T = u16[{}];", 2**29 - 1, 2**29, "limit of 1 GiB"),
        ("struct S {{ a: u8[1 << 29], b: u8[{}] }}", 2**29 - 1, 2**29, "limit of 1 GiB"),
        ("fn f(in _x: u8[{}]) {{}}", "n," * 8, "n," * 9, "limit of 8"),
        ("kernel k() for {} _ in 1 {{}}", "_ in 1," * 7, "_ in 1," * 8, "limit of 8"),
        ("fn f() {{ @unroll({}) for i in 9 {{}} }}", 1024, 1025, "from 1 to 1024"),
    ],
)
def test_small_limits(check, template, within, past, words):
    assert check(template.format(within)).returncode == 0
    assert words in check(template.format(past)).stderr


@pytest.mark.parametrize(
    "source",
    [
        "fn f[N: i32]() { f[N + 1](); } kernel k() { f[0](); }",
        "struct S[N: i32] { inner: S[N + 1] } const T = S[0];",
        "struct S[T: type = S[]] { inner: T } const T = S[];",
    ],
)
def test_endless_instantiation(check, source):
    result = check(source)
    assert result.returncode == 1
    assert "limit of 256" in result.stderr
    assert result.stderr.count("note:") < 20


def test_shared_parts_of_constants_are_computed_once(check):
    doubling = "".join(f"const C{i + 1} = C{i} & C{i};" for i in range(200))
    result = check(f"const C0 = ~1; {doubling} fn f() {{ assert(u8(C200) != 254); }}")
    assert "assertion failed" in result.stderr


def test_named_fields_in_any_order(check):
    count = 30_000
    fields = "".join(f"f{i}: i32," for i in range(count))
    values = "".join(f"f{i} = {i}," for i in reversed(range(count)))
    result = check(f"struct S {{ {fields} }} fn f() {{ assert(S({values}).f77 == 77); }}")
    assert (result.returncode, result.stderr) == (0, "")


def messages(result):
    return [line.split(":", 1)[1] for line in result.stderr.splitlines() if line[:1] != " "]


def test_an_error_names_its_chain_of_instantiations(check):
    result = check(
        "fn inner[T: number](x: T) -> T { return ~x; }\n"
        "fn outer[T: number, N: i32](x: T) -> T { return inner(x) * T(N); }\n"
        "kernel k(inout y: f64) { y = outer[N = 3](y); }\n"
    )
    assert messages(result) == [
        "1:41: error: `~` works on integers, not `f64`",
        "2:49: note: in `inner[f64]`, instantiated here",
        "3:30: note: in `outer[f64, 3]`, instantiated here",
    ]


def test_an_error_that_depends_on_the_caller_shows_the_call(check):
    result = check(
        "fn bump(inout x: i32) { atomic_add(x, 1); }\nkernel k() { var own = 0; bump(own); }\n"
    )
    assert messages(result) == [
        "1:36: error: `atomic_add` needs a place in a buffer or in shared memory",
        "2:27: note: in `bump`, called here",
    ]


def test_a_warp_operation_under_a_thread_index_points_to_warp_index(check):
    result = check("kernel k() groups _g in 1 threads t in 64 { if t < 32 { warp_barrier(); } }")
    assert messages(result)[-1].endswith("to pick whole warps, use `warp_index()`")


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("use std;", "write `import std;`"),
        ("from std import sum", "write `import std;`"),
        ("fn f(n: i32) -> i32 {\n    return n // 2;\n}", "write `floor_div(a, b)`"),
        ("fn f(n: i32) -> i32 { n + 1 }", "write `return` before it"),
    ],
)
def test_syntax_of_other_languages(check, source, advice):
    assert advice in check(source).stderr


def test_a_missing_semicolon_gets_no_other_advice(check):
    for body in ("let a = n // a half\n    print(a);", "f(n) "):
        assert re.search(r"expected `;` after `.`\n", check(f"fn f(n: i32) {{ {body}}}").stderr)
