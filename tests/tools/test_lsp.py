"""The language server, through headless Neovim and through a small client."""

import json
import random
import shutil
from pathlib import Path
from urllib.parse import unquote

import pytest
from lsp_client import Client

from harness import AMBI, ROOT, need, run

PROGRAM = """\
import std;
/// A point mass.
struct Body { pos: f32x3, mass: f32 }
const UNIT = Body(f32x3(0), 1);
/// Twice `v`.
fn twice[T: number](v: T) -> T { let two = v + v; return two; }
kernel pull(in bodies: Body[n], out y: f32[n]) for i in n {
    let body = bodies[i];
    { let hidden = 1; y[i] = f32(hidden); }
    HERE
    let later = twice(body.mass);
    y[i] += later;
}
"""


@pytest.fixture
def client():
    with Client(AMBI) as started:
        started.open("")
        yield started


def typed(line):
    return PROGRAM.replace("HERE", line)


def marked(word):
    return typed("").replace(word.replace("$", ""), word, 1)


@pytest.mark.parametrize(
    ("text", "signature", "documentation"),
    [
        (marked("let la$ter"), "let later: f32", ""),
        (marked("= $bodies"), "in bodies: Body[n]", ""),
        (marked("i in n$"), "n: i64", ""),
        (marked("body.ma$ss"), "mass: f32", ""),
        (marked("= twi$ce"), "fn twice[T: number](v: T) -> T", "Twice `v`."),
        (marked("return t$wo"), "let two: f32", "In `twice[f32]`."),
        (marked(": Bo$dy"), "struct Body { pos: f32x3, mass: f32 }", "A point mass."),
        (typed("/* é😀 */ y[i] = cla$mp("), "clamp", "`min(max(x, lo), hi)`."),
        (typed("let z = bo$dy +"), "let body: Body", ""),
        (typed("{ let body = 1; y[$body] = 0; }"), "let body: i32", ""),
        (typed("let z = body.pos.z$x;"), "zx: f32x2", ""),
        (typed("let mass = 1; let z = Body(pos = 0, ma$ss = mass);"), "mass: f32", ""),
        (typed("let z = twice[$T = f32](1);"), "T: number", ""),
        (marked("T: num$ber"), "number", "Any scalar integer or float type."),
        ("fn f(in x: f32[...ro$ws, n]) {}", "rows: i64", ""),
        ("fn f(in x: f32[...rows, n]) { let c = $x[.., 0]; }", "in x: f32[...rows, n]", ""),
        ("fn f(in x: f32[m, n], k: i32) { let c = x[.. step $k]; }", "k: i32", ""),
        (
            typed("let z = trans$posed("),
            "transposed",
            "`transposed(a)`: a with its last two axes swapped; of an array, a copy.",
        ),
        ("@math(fa$st) fn f() {}", "fast", "The hardware's approximations."),
    ],
    ids=lambda value: value[:20],
)
def test_hover(client, text, signature, documentation):
    shown = client.at_mark("hover", text)["contents"]["value"]
    assert shown == f"```ambi\n{signature}\n```\n\n{documentation}".strip()


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("body.$", "pos mass"),
        ("y[i] = bodies[min(i, 1)].pos.$", "x y z"),
        ("if body.m$ {", "pos mass"),
        ("let z = (UNIT.$", "pos mass"),
        ("// body.$", ""),
        ("let z = 1 + Body(0, 1).$", "pos mass"),
        ("let z = 1 +\n        2 * twice(1) * body.$", "pos mass"),
        ("if i > 0 {} else if body.$ {} else {}", "pos mass"),
        ("y.$", ""),
        ("let z = bodies[1.. step 2][0].$", "pos mass"),
    ],
)
def test_completion_of_members(client, line, wanted):
    assert [item["label"] for item in client.at_mark("completion", typed(line))] == wanted.split()


@pytest.mark.parametrize("line", ["$", "let z = bo$", "for j in $", "if i > $ {", "while (b$"])
def test_completion_offers_what_is_in_scope(client, line):
    labels = {item["label"] for item in client.at_mark("completion", typed(line))}
    assert {"body", "bodies", "i", "n", "twice", "std", "sqrt", "f32x3", "let"} <= labels
    assert not {"hidden", "later", "two"} & labels


@pytest.mark.parametrize("rest", ["", "\n/// Next.\nfn next() {}\n"], ids=["last", "above"])
@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("kernel k[T: type](in x: T[n], out y: $", "T x n"),
        ("kernel k(in x: f32[n]) groups g in $", "x n"),
        ("kernel k(in x: f32[...rows, n], out y: f32[...$", "rows n"),
        ("fn f(in x: f32[m, n]) {\n    let y = $", "transposed permuted"),
        ("kernel k(in x: f32[n]) for i in n {\n    for j in 2 {\n        $", "x n i j"),
        ("fn f(a: i32) {\n    let b = a +\n    var c: f32[\n    g(a > 0 ? [$", "a b c"),
        ("fn (a: i32) {\n    let b = 1;\n    $\n}", "b"),
        ("struct S { a: i32, b: f32x2, c\nfn f(s: S) {\n    s.$", "a b"),
        ("struct S { first: i32 }\nconst A = S($", "first"),
        ('import "absent" as absent;\nfn f(a: f32x2) { a.$', "x y"),
        ("import $", "std"),
        ("fn f[T: $", "number i32"),
    ],
)
def test_completion_in_an_unfinished_declaration(client, text, wanted, rest):
    assert set(wanted.split()) <= {
        item["label"] for item in client.at_mark("completion", text + rest)
    }


def test_places_after_unfinished_text_are_right(client):
    text = "fn f(a: i32) { let b = g(a, [é; $next();\n/// Next.\nfn next() {}\n"
    assert client.at_mark("hover", text)["contents"]["value"].endswith("Next.")
    assert client.at_mark("definition", text)["range"]["start"] == {"line": 2, "character": 3}
    assert [each["range"]["start"]["line"] for each in client.ask("documentSymbol")] == [0, 2]


def test_std_and_the_built_ins_are_documented(client):
    items = {item["label"]: item for item in client.at_mark("completion", typed("std.$"))}
    assert "host fn inclusive_scan" in items["inclusive_scan"]["detail"]
    assert "documentation" in items["inclusive_scan"]
    assert all(item["detail"].startswith("pub ") for item in items.values())
    names = [item for item in client.at_mark("completion", "$") if "detail" in item]
    assert len(names) > 100
    assert [item["label"] for item in names if "documentation" not in item] == []


def test_definitions_and_errors_in_other_files(tmp_path):
    other = tmp_path / "léger 100%" / "other.ambi"
    other.parent.mkdir()
    other.write_text("\n/* 😀 */ pub fn one() -> i32 { return 1; }\n")
    text = 'import "other.ambi" as other;\nconst A = other.o$ne();\n'
    with Client(AMBI) as client:
        client.open("", other.with_name("main.ambi").as_uri())
        found = client.at_mark("definition", text)
        assert found["uri"] == other.as_uri()
        assert found["range"]["start"] == {"line": 1, "character": 16}
        assert client.diagnostics == []
        other.write_text("pub fn one( {\n")
        client.notify("didSave")
        assert [each["name"] for each in client.ask("documentSymbol")] == ["other", "A"]
        assert client.diagnostics[0]["message"].startswith(f"{other}:1: ")
        assert client.diagnostics[0]["range"]["start"] == {"line": 0, "character": 7}


@pytest.mark.parametrize("is_saved", [True, False])
def test_imports_are_read_from_the_editor(client, tmp_path, is_saved):
    main, other = (tmp_path / "main.ambi").as_uri(), tmp_path / "other.ambi"
    if is_saved:
        other.write_text("")
    client.open('import "./other.ambi" as other;\nconst A = other.B;\n', main)
    assert client.diagnostics
    client.open("pub const B = 1;", other.as_uri())
    assert client.await_diagnostics(main) == []
    client.change("pub const C = 1;")
    assert "has no `B`" in client.await_diagnostics(main)[0]
    client.change("pub fn half( {\npub const B = 1;")
    client.uri = main
    assert client.at("definition", 1, 16)["range"]["start"] == {"line": 1, "character": 10}
    client.uri = other.as_uri()
    client.notify("didClose")
    assert ("has no `B`" if is_saved else "cannot find") in client.await_diagnostics(main)[0]


def test_a_cycle_of_imports_still_gets_answers(client, tmp_path):
    client.open("", (tmp_path / "a.ambi").as_uri())
    assert client.at_mark("hover", 'import "a.ambi" as a;\nconst $B = 1;')
    assert "cycle" in client.diagnostics[0]["message"]


@pytest.mark.parametrize("name", ["std.inclusive_scan", "smoothstep"])
def test_definitions_in_the_library(name):
    with Client(AMBI) as client:
        client.open("")
        found = client.at_mark("definition", f"import std; const A = {name}$;")
        path, start = Path(unquote(found["uri"].removeprefix("file://"))), found["range"]["start"]
        line = path.read_text().splitlines()[start["line"]]
        assert line[start["character"] :].startswith(name.removeprefix("std.") + "[")
        client.open(path.read_text(), found["uri"])
        assert client.diagnostics == []
    assert not path.parent.parent.exists()


def test_a_file_of_the_library_sees_those_beside_it(client, tmp_path):
    folder = shutil.copytree(ROOT / "stdlib", tmp_path / "stdlib")
    (folder / "sibling.ambi").write_text("const SIBLING = lane_count(f32x2);")
    client.open("", (folder / "new.ambi").as_uri())
    found = client.at_mark("definition", "const NEW = SIB$LING;")
    assert (found["uri"], client.diagnostics) == ((folder / "sibling.ambi").as_uri(), [])
    shutil.rmtree(folder / "builtin")
    assert client.at_mark("definition", "const NEW = SIB$LING;") is None


def test_saving_also_checks_for_a_device(client):
    client.change("const A: i32[WARP] = [1, 2];")
    client.receive()
    assert client.diagnostics == []
    client.notify("didSave")
    client.receive()
    assert "32" in client.diagnostics[0]["message"]


def test_half_typed_and_damaged_text(client):
    text, chance = typed("for j in 2 { if j > 0 { y[i] = body.pos.x; } }"), random.Random(1)
    cuts = [(end, len(text)) for end in range(0, len(text), 7)]
    cuts += [(at, at + chance.randint(1, 12)) for at in chance.sample(range(len(text)), 50)]
    for start, end in cuts:
        damaged = text[:start] + "$" + text[end:]
        assert isinstance(client.at_mark("completion", damaged), list)
        for method in ("hover", "definition", "documentSymbol", "formatting"):
            assert "code" not in (client.at(method, start % 14, start % 40) or ())


def test_wrong_messages_are_answered(client, ambi):
    client.send(b"{")
    assert client.receive()["error"]["code"] == -32700
    assert client.request("unknown", {})["code"] == -32601
    assert client.request("textDocument/hover", [])["code"] == -32602
    assert client.at("hover", 10**12, -1) is None
    client.change("fn\0")
    assert client.at("hover", 0, 0) is None
    assert "NUL" in client.diagnostics[0]["message"]
    assert "for an editor" in ambi("lsp", input="help\n").stderr


def test_neovim(tmp_path):
    need("nvim")
    path = tmp_path / "été.ambi"
    line = 'print("é😀 {}", body.mass > wrong); // ü😀'
    path.write_text(typed(line).replace("y[i] += later", "y[i]+=later"))
    script = ROOT / "tests/tools/neovim_session.lua"
    homes = {f"XDG_{name}_HOME": tmp_path for name in ("CACHE", "DATA", "STATE")}
    words = ["nvim", "--headless", "--clean", "-n", path, "-c", f"luafile {script}", "-c", "qa!"]
    result = run(*words, env={"AMBI": AMBI, **homes}, input="", timeout=60, check=True)
    assert result.stdout, result.stderr
    assert json.loads(result.stdout) == {
        "underlined": ["wrong"],
        "hover": "```ambi\nmass: f32\n```",
        "definition": [3, 26],
        "symbols": ["std", "Body", "UNIT", "twice", "pull"],
        "formatted": typed(line.replace("wrong", "0")).splitlines(),
    }


def test_the_definition_of_leading_axes(client):
    text = "kernel k(in x: f32[...rows, n], out y: f32[...rows]) for i in ro$ws { y[i] = 0; }"
    found = client.at_mark("definition", text)["range"]
    assert (found["start"]["character"], found["end"]["character"]) == (22, 26)
