"""The language server, through headless Neovim and through a small client."""

import json
import random

import pytest
from lsp_client import Client

from harness import AMBI, ROOT, need, run

PROGRAM = """\
import std;
/// A point mass.
struct Body { pos: f32x3, mass: f32 }
const UNIT = Body(f32x3(0), 1);
/// Twice `v`.
fn twice[T: number](v: T) -> T { let sum = v + v; return sum; }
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
        (marked("return s$um"), "let sum: f32", "In `twice[f32]`."),
        (marked(": Bo$dy"), "struct Body { pos: f32x3, mass: f32 }", "A point mass."),
        (typed("/* é😀 */ y[i] = cla$mp("), "clamp", "`min(max(x, lo), hi)`."),
        (typed("let z = bo$dy +"), "let body: Body", ""),
        (typed("{ let body = 1; y[$body] = 0; }"), "let body: i32", ""),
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
        ("y.$", ""),
    ],
)
def test_completion_of_members(client, line, wanted):
    assert [item["label"] for item in client.at_mark("completion", typed(line))] == wanted.split()


@pytest.mark.parametrize("line", ["$", "let z = bo$", "for j in $", "if i > $ {", "while (b$"])
def test_completion_offers_what_is_in_scope(client, line):
    labels = {item["label"] for item in client.at_mark("completion", typed(line))}
    assert {"body", "bodies", "i", "n", "twice", "std", "sqrt", "f32x3", "let"} <= labels
    assert not {"hidden", "later", "sum"} & labels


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


def test_saving_also_checks_for_a_device(client):
    client.change("const A: i32[WARP] = [1, 2];")
    client.receive()
    assert client.diagnostics == []
    client.notify("didSave")
    client.receive()
    assert "32" in client.diagnostics[0]["message"]


def test_half_typed_and_damaged_text(client):
    text, chance = typed("for j in 2 { if j > 0 { y[i] = body.pos.x; } }"), random.Random(1)
    cuts = [(end, len(text)) for end in range(0, len(text), 3)]
    cuts += [(at, at + chance.randint(1, 12)) for at in chance.sample(range(len(text)), 80)]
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
