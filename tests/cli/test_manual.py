"""Runs the examples in the command's pages of the manual.

A fenced block with a file name after its language is saved under that name. In a `console` block
each `$` line is run, and must print the lines below it; ` ...` at a line's end stands for any text.
"""

import os
import re
import shlex

import pytest
from cli_support import C_FLAGS

from harness import AMBI, ROOT, need, run

BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SETTINGS = {"PATH": f"{AMBI.parent}:{os.environ['PATH']}", "AMBI_DEVICE": "sim"}


def run_transcript(transcript, folder):
    for step in re.split(r"^\$ ", transcript, flags=re.MULTILINE)[1:]:
        command, expected = step.split("\n", 1)
        command = command.replace("$(pkg-config --cflags --libs ambi)", shlex.join(C_FLAGS))
        printed = run("sh", "-c", command, cwd=folder, env=SETTINGS, check=True).stdout
        pattern = ".*\n".join(map(re.escape, expected.split(" ...\n")))
        assert re.fullmatch(pattern, printed), f"{command}\n{printed}"


@pytest.mark.parametrize(
    "page",
    [
        "../README.md",
        "tutorial.md",
        "examples.md",
        "from-cuda.md",
        "command.md",
        "build-time.md",
        "faults.md",
        "editors.md",
    ],
)
def test_page(tmp_path, page):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    blocks = BLOCK.findall((ROOT / "docs" / page).read_text())
    assert any(language == "console" for language, _, _ in blocks)
    for language, name, text in blocks:
        if name:
            (tmp_path / name).write_text(text)
        elif language == "console":
            run_transcript(text, tmp_path)


def test_the_man_page_is_well_formed():
    need("groff")
    assert run("groff", "-man", "-ww", "-z", "docs/ambi.1", check=True).stderr == ""
