"""docs/std.md is what its script makes, names everything public, and has an example that runs."""

import re
import sys

from harness import ROOT, run

PAGE = (ROOT / "docs/std.md").read_text()


def test_the_page_is_current():
    made = run(sys.executable, "stdlib/reference.py", check=True).stdout
    assert made == PAGE, "run: python3 stdlib/reference.py > docs/std.md"


def test_everything_public_is_there():
    source = "".join(path.read_text() for path in (ROOT / "stdlib").glob("*.ambi"))
    names = re.findall(r"\bpub (?:host )?\w+ (\w+)", source)
    assert sorted(names) == sorted(re.findall(r"^### `(\w+)`", PAGE, re.MULTILINE))


def test_the_example(ambi):
    example = re.findall(r"^```ambi\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)[0]
    result = ambi("test", "-", "--device", "sim", input=example, check=True)
    assert "1 passed, 0 failed" in result.stdout
