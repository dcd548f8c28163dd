"""The commands in the first lines of each example, and the table of examples."""

import re
import shlex

import pytest
from lessons import noise

from harness import ROOT
from png_codec import encode

EXAMPLES = sorted(path.name for path in (ROOT / "examples").glob("*.ambi"))
SMALL = {"h": 6, "w": 8, "count": 2, "n": 100, "stars": 10, "paths": 100}


def shrink(word):
    name = word.partition("=")[0]
    return f"{name}={SMALL[name]}" if name in SMALL else word.replace(":2x100x", ":1x3x")


@pytest.mark.parametrize("example", EXAMPLES)
def test_its_commands_run_at_a_small_size(ambi, tmp_path, example):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    text = (ROOT / "examples" / example).read_text()
    for picture in re.findall(r"docs/pictures/\S+", text):
        assert (ROOT / picture).exists()
        (tmp_path / picture).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / picture).write_bytes(encode((255 * noise(6, 8, 3)).astype(int)))
    commands = re.findall(r"^// +ambi (run .*)", text.replace("\\\n//", ""), re.MULTILINE)
    assert commands
    for command in commands:
        words = map(shrink, shlex.split(command))
        result = ambi(*words, "--device", "sim", cwd=tmp_path, check=True)
        assert result.stderr == ""
        saved = re.search(r"--save \w+=(\S+)", command)
        assert (tmp_path / saved[1]).read_bytes().startswith(b"\x89PNG") if saved else result.stdout


def test_none_gets_a_warning(ambi):
    assert ambi("check", *EXAMPLES, cwd=ROOT / "examples", check=True).stderr == ""


def test_the_manual_lists_each():
    page = (ROOT / "docs/examples.md").read_text()
    assert sorted(set(re.findall(r"\(\.\./examples/(\w+\.ambi)\)", page))) == EXAMPLES
