"""The language server against its specification: life cycle, capabilities, columns and edits."""

import json
import re
import subprocess

import pytest
from lsp_client import Client

from harness import AMBI, run

STRUCT = "/// Has `x`.\nstruct P { x: f32 }\nconst ONE = 1;\n"


def converse(*methods):
    """The status, and each answer's error code or None. A method with a `?` is a request."""
    bodies = [
        json.dumps({"method": name.rstrip("?"), **({"id": 1} if "?" in name else {})})
        for name in methods
    ]
    result = run(AMBI, "lsp", input="".join(f"Content-Length: {len(b)}\r\n\r\n{b}" for b in bodies))
    answers = map(json.loads, re.split(r"Content-Length: \d+\s+", result.stdout)[1:])
    return result.returncode, [each.get("error", {}).get("code") for each in answers]


@pytest.mark.parametrize(
    ("methods", "status", "codes"),
    [
        ("", 0, []),
        ("initialized", 1, []),
        ("exit", 1, []),
        ("initialized shutdown? exit", 1, [-32002]),
        ("initialize? exit", 1, [None]),
        ("initialize? initialize? $/x $/x? shutdown? exit", 0, [None, -32600, -32601, None]),
        ("initialize? shutdown? shutdown? initialize? exit x?", 0, [None, None, -32600, -32600]),
    ],
)
def test_life_cycle(methods, status, codes):
    assert converse(*methods.split()) == (status, codes)


def test_it_ends_with_the_editor():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as editor:
        client = Client(AMBI, processId=editor.pid)
    with client.process:
        assert client.process.wait(30) == 1


def test_only_requests_are_answered():
    with Client(AMBI) as client:
        client.open(STRUCT)
        client.send({"id": 7, "result": None})
        client.send({"id": [], "method": "shutdown"})
        answer = client.receive()
        assert (answer["id"], answer["error"]["code"]) == (None, -32600)
        assert client.ask("hover")["code"] == -32602


def applied(text, edits):
    """As an editor that counts in UTF-16 would, to a text with no character past U+FFFF."""
    starts = [0, *(end.end() for end in re.finditer("\n", text))]
    for edit in reversed(edits):
        start, end = (starts[at["line"]] + at["character"] for at in edit["range"].values())
        text = text[:start] + edit["newText"] + text[end:]
    return text


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("odd", ["", "\ud800", "\udc00\ud800 \ufffd", "\\ud800"])
@pytest.mark.parametrize("end", ["", "\n", "\r\n"])
def test_formatting_keeps_what_is_not_text(mark, odd, end):
    text = f"{mark}const   B /* {odd} */ =  2; // {odd}.{end}"
    with Client(AMBI) as client:
        client.open("const   A = 1;\n")
        client.change(text)
        wanted = f"{mark}const B /* {odd} */ = 2; // {odd}.{end or chr(10)}"
        assert applied(text, client.ask("formatting")) == wanted


def change(**parameters):
    parameters = {"textDocument": {"uri": "untitled:1"}, **parameters}
    return {"method": "textDocument/didChange", "params": parameters}


WHOLE = [{"text": "const   B = 2;"}]
PLACE = {"line": 0, "character": 0}
UNTAKEN = {
    "cut short": json.dumps(change(contentChanges=WHOLE)).encode()[:-1],
    "not UTF-8": json.dumps(change(contentChanges=WHOLE)).encode().replace(b"B", b"\xff"),
    "empty": b"",
    "a part": change(contentChanges=[{**WHOLE[0], "range": {"start": PLACE, "end": PLACE}}]),
    "no text": change(contentChanges=[{"text": 1}]),
    "no changes": change(),
    "no document": change(contentChanges=WHOLE, textDocument={}),
    "a batch": [change(contentChanges=WHOLE)],
    "opened again": {**change(), "method": "textDocument/didOpen"},
}


@pytest.mark.parametrize("name", UNTAKEN)
def test_no_edit_comes_from_a_text_that_may_be_old(name):
    with Client(AMBI) as client:
        client.open("const   A = 1;\n")
        client.send(UNTAKEN[name])
        assert client.ask("formatting") == []
        client.change("const   C = 3;\n")
        assert client.ask("formatting")[0]["newText"] == "const C = 3;\n"


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize(("name", "unit"), [("utf-8", 1), ("utf-16", 2), ("utf-32", 4)])
def test_columns(tmp_path, mark, name, unit):
    def column(text, word):
        return len(text[: text.index(word)].encode(name + "-le" * (unit > 1))) // unit

    other = f"{mark}/* é😀 */ pub const N = 1;"
    text = f'{mark}/* 😀é */ import "o.ambi" as o; const A = o.N+wrong;'
    offered = {"general": {"positionEncodings": ["utf-7", name, "utf-16"]}}
    with Client(AMBI, capabilities=offered) as client:
        assert client.server["capabilities"]["positionEncoding"] == name
        client.open(other, (tmp_path / "o.ambi").as_uri())
        client.open(text, (tmp_path / "main.ambi").as_uri())
        assert client.diagnostics[0]["range"]["start"]["character"] == column(text, "wrong")
        found = client.at("definition", 0, column(text, "+"))
        assert found["range"]["start"] == {"line": 0, "character": column(other, "N")}


def test_a_client_gets_only_what_it_asked_for():
    with Client(AMBI, capabilities={}) as client:
        client.open(STRUCT + "const ONE = 2;\n")
        assert "relatedInformation" not in client.diagnostics[0]
        assert "untitled:1:3: note: the first declaration" in client.diagnostics[0]["message"]
        plain = {"kind": "plaintext", "value": "struct P { x: f32 }\n\nHas `x`."}
        assert client.at("hover", 1, 7)["contents"] == plain
        struct, field, *_ = client.ask("documentSymbol")
        assert (set(struct), struct["kind"]) == ({"name", "kind", "location"}, 5)
        assert (field["name"], field["containerName"]) == ("x", "P")
        items = {each["label"]: each for each in client.at("completion", 3, 12)}
        assert items["P"]["documentation"] == "Has `x`."
        assert max(each["kind"] for each in items.values()) <= 18


def test_a_client_gets_all_that_it_asked_for():
    with Client(AMBI) as client:
        client.open(STRUCT + "const ONE = 2;\n")
        related = client.diagnostics[0]["relatedInformation"]
        assert related[0]["location"]["range"]["start"] == {"line": 2, "character": 6}
        struct = client.ask("documentSymbol")[0]
        assert (struct["kind"], struct["children"][0]["name"]) == (23, "x")
        items = {each["label"]: each for each in client.at("completion", 3, 12)}
        assert (items["P"]["kind"], items["P"]["documentation"]["kind"]) == (22, "markdown")
