"""docs/std.md is what its script makes, and names everything public. The examples run."""

import re
import sys

import pytest

from harness import ROOT, run

PAGE = (ROOT / "docs/std.md").read_text()


def test_the_page_is_current():
    made = run(sys.executable, "stdlib/reference.py", check=True).stdout
    assert made == PAGE, "run: python3 stdlib/reference.py > docs/std.md"


def test_everything_public_is_there():
    source = "".join(path.read_text() for path in (ROOT / "stdlib").glob("*.ambi"))
    names = re.findall(r"\bpub (?:host )?\w+ (\w+)", source)
    assert sorted(names) == sorted(re.findall(r"^### `(\w+)`", PAGE, re.MULTILINE))


@pytest.mark.parametrize("page", ["std.md", "matrices.md", "transforms.md", "gradients.md"])
def test_the_examples(ambi, page):
    text = (ROOT / "docs" / page).read_text()
    examples = re.findall(r"^```ambi\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    assert examples
    for example in examples:
        result = ambi("test", "-", "--device", "sim", input=example, check=True)
        assert "1 passed, 0 failed" in result.stdout
