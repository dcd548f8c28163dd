"""Runs the examples in the command's pages of the manual, and follows the links of every page.

A fenced block with a file name after its language is saved under that name. In a `console` block
each `$` line is run, and must print the lines below it, messages included. A line of `...` stands
for any lines, and ` ...` at a line's end for the rest of that one.
"""

import os
import re
import shlex

import pytest
from cli_support import C_FLAGS

from harness import BUILD, ROOT, need, run

BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))
SETTINGS = {"PATH": f"{BUILD}:{os.environ['PATH']}", "AMBI_DEVICE": "sim"}


def line_pattern(line):
    if line == "...":
        return "(?:.*\n)+"
    return re.escape(line.removesuffix("...")) + (".*\n" if line.endswith(" ...") else "\n")


def run_transcript(transcript, folder):
    for step in re.split(r"^\$ ", transcript, flags=re.MULTILINE)[1:]:
        command, *expected = step.splitlines()
        command = command.replace("$(pkg-config --cflags --libs ambi)", shlex.join(C_FLAGS))
        result = run("sh", "-c", f"exec 2>&1; {command}", cwd=folder, env=SETTINGS)
        printed = result.stdout
        assert re.fullmatch("".join(map(line_pattern, expected)), printed), f"{command}\n{printed}"
        assert result.returncode in ((0, 1) if re.search(": (error|fault): ", printed) else (0,))


@pytest.mark.parametrize(
    "page",
    [
        "../README.md",
        "tutorial.md",
        "examples.md",
        "from-cuda.md",
        "from-triton.md",
        "command.md",
        "build-time.md",
        "faults.md",
        "sim.md",
        "editors.md",
    ],
)
def test_page(tmp_path, page):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "build").symlink_to(BUILD)
    blocks = BLOCK.findall((ROOT / "docs" / page).read_text())
    assert any(language == "console" for language, _, _ in blocks)
    for language, name, text in blocks:
        if name:
            (tmp_path / name).write_text(text)
        elif language == "console":
            run_transcript(text, tmp_path)


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    for link in re.findall(r"\]\(([^)]*)\)", re.sub(r"`[^`]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def test_links_lead_somewhere():
    dead = [
        f"{page.name}: {target.name}#{anchor}"
        for page in [README, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *PAGES]
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert dead == []


def test_the_readme_lists_every_page():
    assert set(PAGES) - {target for target, _ in links(README)} == set()


def test_the_man_page_is_well_formed():
    need("groff")
    assert run("groff", "-man", "-ww", "-z", "docs/ambi.1", check=True).stderr == ""
