"""Holds the highlighting of both editors and of Pygments against the compiler's own words."""

import json
import re
import runpy

import pytest
from lsp_client import Client

from harness import AMBI, ROOT, missing, need, run

TEXTMATE = json.loads((ROOT / "grammar/vscode/ambi.tmLanguage.json").read_text())["patterns"]
SCOPES = {
    "keyword": "Keyword",
    "support.type": "Type",
    "constant.language": "Constant",
    "support.function": "Function",
    "constant.numeric": "Number",
    "storage.modifier": "Attribute",
    "comment": "Comment",
}
TOKENS = {
    **{kind: kind for kind in ("Keyword", "Type", "Constant", "Number", "Comment", "Error")},
    "Builtin": "Function",
    "Decorator": "Attribute",
}
OTHERS = {
    **dict.fromkeys(["1_000", "0xFF", "0b101", "1.5e-3", ".5", "0x1.8p-1"], "Number"),
    **dict.fromkeys(["step = 1", "out[i]", "length + 1", "f32x5", "letter"], ""),
    "@unroll": "Attribute",
    "// let": "Comment",
}


@pytest.fixture(scope="module")
def words():
    """The compiler's keywords and built-ins, each with its kind."""
    kinds = {3: "Function", 14: "Keyword", 21: "Constant", 22: "Type"}
    with Client(AMBI) as client:
        client.open("")
        return {item["label"]: kinds[item["kind"]] for item in client.at("completion", 0, 0)}


@pytest.fixture
def samples(words):
    """Lines, each with the kind of its first token."""
    follower = {"Function": "(x)", "Keyword": " x"}
    lines = {word + follower.get(kind, ""): kind for word, kind in words.items()}
    return {**lines, **OTHERS, "true x": "Constant", "false x": "Constant"}


def textmate_kind(line):
    rules = (rule for rule in TEXTMATE if re.match(rule.get("match") or rule["begin"], line))
    name = next(rules, {"name": ""})["name"]
    return next((kind for scope, kind in SCOPES.items() if name.startswith(scope)), name)


def test_textmate(samples):
    assert {line: textmate_kind(line) for line in samples} == samples


def test_vim(samples, tmp_path):
    need("nvim")
    (tmp_path / "a.ambi").write_text("\n".join(samples))
    kinds = "map(range(1, line('$')), {_, n -> synIDattr(synID(n, 1, 1), 'name')[4:]})"
    setup = ["--cmd", f"set runtimepath+={ROOT}/grammar/vim", "--cmd", "syntax on"]
    report = ["-c", f"call writefile({kinds}, 'kinds')", "-c", "qa!"]
    words = ["nvim", "--headless", "--clean", "-n", *setup, "a.ambi", *report]
    result = run(*words, cwd=tmp_path, env={"XDG_CACHE_HOME": tmp_path}, input="", check=True)
    assert result.stderr == ""
    assert dict(zip(samples, (tmp_path / "kinds").read_text().splitlines())) == samples


@pytest.fixture(scope="module")
def pygments():
    """The lexer's module, which is read alone since the package needs its extension."""
    try:
        return runpy.run_path(ROOT / "runtime/bindings/python/ambi/_lexer.py")
    except ModuleNotFoundError:
        missing("Pygments")


def pygments_kinds(pygments, text):
    """Of each token, the most specific part of its type that is in TOKENS."""
    tokens = (token for token, _ in pygments["AmbiLexer"]().get_tokens(text))
    return [next((TOKENS[part] for part in token[::-1] if part in TOKENS), "") for token in tokens]


def test_pygments(pygments, samples, words):
    assert {line: pygments_kinds(pygments, line)[0] for line in samples} == samples
    lists = ("RESERVED", "BEFORE_NAMES", "BEFORE_EXPRESSIONS", "CONSTANTS", "FUNCTIONS")
    listed = {word for name in lists for word in pygments[name].split()}
    assert listed == {word for word in words if words[word] != "Type"}
    assert pygments_kinds(pygments, "0..len(x)")[:3] == ["Number", "", "Function"]
    assert "Function" not in pygments_kinds(pygments, "std.sum(x)")


def test_pygments_knows_every_character_of_the_examples(pygments):
    for path in (ROOT / "examples").glob("*.ambi"):
        assert "Error" not in pygments_kinds(pygments, path.read_text()), path


def test_they_list_no_other_word(words):
    vim = (ROOT / "grammar/vim/syntax/ambi.vim").read_text()
    lists = re.findall(r"^syntax keyword \w+ (.*)", vim, re.MULTILINE)
    lists += re.findall(r"\\<\\%\(([\w\\|]+)\\\)\\ze", vim)
    lists += re.findall(r"\\b\(([\w|]+)\)\\b", " ".join(rule.get("match", "") for rule in TEXTMATE))
    assert set(re.findall(r"\w+", " ".join(lists))) == {w for w in words if words[w] != "Type"}


def test_completion_has_the_public_attributes():
    table = (ROOT / "compiler/check/attribute.c").read_text()
    with Client(AMBI) as client:
        client.open("@")
        offered = {item["label"] for item in client.at("completion", 0, 1)}
    assert offered == set(re.findall(r'^    \{"(\w+)", ON_', table, re.MULTILINE)) - {"amdgcn"}
