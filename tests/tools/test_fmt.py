"""`ambi fmt`: its style, what it must keep, and how it treats files."""

import random
import re

import pytest

from harness import ROOT

A, B, C = "a" * 40, "b" * 40, "c" * 40
CASES = {
    "spaces": (
        "fn f [ T:type=f32 ] ( in x:T [ n ],out step:T, )->T{x[0 .. n-1]=- -a?b . c:! d;}",
        "fn f[T: type = f32](in x: T[n], out step: T) -> T { x[0..n - 1] = - -a ? b.c : !d; }",
    ),
    "words that are also names": (
        "kernel k()groups threads in(1)threads t in 2 requires-n<0{for step in step step-1{}}",
        "kernel k() groups threads in (1) threads t in 2 requires -n < 0 {"
        " for step in step step -1 {} }",
    ),
    "slices": (
        "const A=a[ .. ,j,2 .. , .. n,lo .. hi step 2,1 ..step 2,..step k,..];",
        "const A = a[.., j, 2.., ..n, lo..hi step 2, 1.. step 2, .. step k, ..];",
    ),
    "`step` after a range's dots": (
        "const A=a[.. step,.. step -1,.. step(),.. step step 2,..step step,..step step -1];",
        "const A = a[..step, ..step - 1, ..step(), ..step step 2, .. step step, .. step step - 1];",
    ),
    "a step in parentheses": (
        "const A=a[..step (b+c),..step  (b)*2,.. step(b),1.. step (b)];",
        "const A = a[.. step (b + c), .. step (b) * 2, ..step(b), 1..step(b)];",
    ),
    "leading axes": ("fn f(in x:T[ ... rows,n]){}", "fn f(in x: T[...rows, n]) {}"),
    "tokens stay apart": ("const A=1 .x+a[0 .. .5];", "const A = 1 .x + a[0.. .5];"),
    "blocks": (
        "\n\nfn f()\n{\n\n\tif a{b();}\nelse{c();d();}\n\n\n@unroll for i in 2{ }\n\n}fn g(){}",
        "fn f() {\n    if a {\n        b();\n    } else {\n        c();\n        d();\n    }\n\n"
        "    @unroll for i in 2 {}\n}\nfn g() {}",
    ),
    "comments": (
        "/// d  \nfn f(/* e */){//a\nb();    // b\n  // c\n}\n\n\n//z",
        "/// d\nfn f(/* e */) { //a\n    b(); // b\n    // c\n}\n\n//z",
    ),
    "a comment does not break its line": (f"const A = 1; // {A}{B}{C}",) * 2,
    "a struct": ("struct S{a:i32,b:i32 // b\n}", "struct S {\n    a: i32,\n    b: i32, // b\n}"),
    "rows": ("const A=[[1,2],\n[3,4]];", "const A = [\n    [1, 2],\n    [3, 4],\n];"),
    "operators start lines": ("const A=a||\nb&&\nc;", "const A = a\n    || b\n        && c;"),
    "comments among arguments": (
        "const A=f( /* a */1/* b */ ,/* c */2 );",
        "const A = f(/* a */ 1 /* b */, /* c */ 2);",
    ),
    "a long nest": (
        f"const A={A}+t*({B}+t*({C}+t*({A}+t*({B}+t))));",
        f"const A = {A} + t * (\n    {B} + t * (\n    {C} + t * (\n"
        f"    {A}\n        + t * ({B} + t))));",
    ),
    "a long call": (f"const A=f({A},{B},{C});", f"const A = f(\n    {A}, {B},\n    {C},\n);"),
    "a long signature": (
        f"kernel {A}()groups g in {B} threads t in 1{{f();}}",
        f"kernel {A}()\n    groups g in {B}\n    threads t in 1\n{{\n    f();\n}}",
    ),
    "a long condition": (
        f"fn f(){{if {A}&&{B}&&{C}{{g();}}}}",
        f"fn f() {{\n    if {A} && {B}\n        && {C}\n    {{\n        g();\n    }}\n}}",
    ),
}
TOKEN = re.compile(
    r'//.*\n|/\*[\s\S]*?\*/|"(?:\\.|[^"\\])*"|`[^`]*`|\.\.\.?|\.?\d(?:[eEpP][-+]|\.?\w)*|\w+'
    r"|->|&&|\|\||(?:<<|>>|[-+*/%&^|<>=!])=?|\S"
)


@pytest.mark.parametrize(("before", "after"), CASES.values(), ids=CASES)
def test_style(ambi, before, after):
    assert ambi("fmt", "-", input=before, check=True).stdout == after + "\n"
    assert ambi("fmt", "--check", "-", input=after + "\n").returncode == 0


def tokens_of(text):
    tokens = [token.rstrip() for token in TOKEN.findall(text)]
    return [token for token in tokens if token != ","]


def test_any_layout_keeps_its_tokens_and_settles_at_once(ambi, tmp_path):
    chance, texts = random.Random(1), {}
    gaps = ["\n", "\n\n\n", "\t", " /* a */ ", "   // b\n", "\n// c\n\n", " /* d\n e */ "]
    sources = [*ROOT.glob("stdlib/*.ambi"), *ROOT.glob("examples/*.ambi")]
    sources.append(ROOT / "tests/language/strided_views.ambi")
    for number, source in enumerate(sorted(sources) * 3):
        choices = gaps + [" "] * (10, 100, 5000)[number // len(sources)]
        pieces = [token + chance.choice(choices) for token in TOKEN.findall(source.read_text())]
        path = tmp_path / f"{number}.ambi"
        path.write_text(texts.setdefault(path, "".join(pieces)))
    ambi("fmt", *texts, check=True)
    ambi("fmt", "--check", *texts, check=True)
    for path, text in texts.items():
        assert tokens_of(path.read_text()) == tokens_of(text + "\n")


def test_long_and_deep_text(ambi):
    text = f"const A = [{'1, ' * 100_000}];\nconst B = {'f(' * 250}1{')' * 250};\n"
    text += "fn f() { " + "if a { b(); } else " * 5000 + "{} }"
    formatted = ambi("fmt", "-", input=text, check=True, timeout=30).stdout
    assert max(map(len, formatted.partition(";")[0].splitlines())) <= 100
    assert ambi("fmt", "--check", "-", input=formatted).returncode == 0


def test_files(ambi, tmp_path):
    files = {
        "broken": b"fn  f( {",
        "wide": "const  A = 1;".encode("utf-16"),
        "windows": b"\xef\xbb\xbfconst  A = 1; // \xe9\r\nconst B = 2;",
        "tidy": b"const A = 1;\n",
        "empty": b"",
    }
    for name, text in files.items():
        (tmp_path / name).write_bytes(text)
    (tmp_path / "windows").chmod(0o640)
    nodes = {name: (tmp_path / name).stat().st_ino for name in files}
    listed = ambi("fmt", "--check", "tidy", "windows", "empty", cwd=tmp_path)
    assert (listed.returncode, listed.stdout) == (1, "windows\n")
    assert (tmp_path / "windows").read_bytes() == files["windows"]

    result = ambi("fmt", "absent", *files, cwd=tmp_path)
    assert result.returncode == 1
    assert all(words in result.stderr for words in ("`absent`", "broken:1:", "UTF-16"))
    files["windows"] = b"\xef\xbb\xbfconst A = 1; // \xe9\r\nconst B = 2;\r\n"
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files
    assert [name for name in files if (tmp_path / name).stat().st_ino != nodes[name]] == ["windows"]
    assert (tmp_path / "windows").stat().st_mode & 0o777 == 0o640
