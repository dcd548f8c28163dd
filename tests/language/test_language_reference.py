"""Holds docs/language.md against the compiler: its examples run, and it names every built-in."""

import re

import pytest

from harness import ROOT

PAGE = (ROOT / "docs" / "language.md").read_text()
EXAMPLES = re.findall(r"^```ambi\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda text: re.findall(r'test "(.*?)"', text)[0])
def test_example(ambi, tmp_path, example):
    path = tmp_path / "example.ambi"
    path.write_text(example)
    assert ambi("check", path, check=True).stderr == ""
    count = len(re.findall(r"^test ", example, re.MULTILINE))
    assert f"{count} passed, 0 failed" in ambi("test", path, "--device", "sim", check=True).stdout


def test_every_built_in_is_named():
    table = (ROOT / "compiler" / "ir" / "operations.def").read_text()
    names = re.findall(r'^OPERATION\(\w+, "(\w+)"', table, re.MULTILINE)
    assert "atomic_add" in names
    assert [name for name in names if not re.search(rf"`{name}[`(\[]", PAGE)] == []
