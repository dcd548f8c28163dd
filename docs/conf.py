"""Sphinx's settings for `make docs`.

The source folder is the project's root, so the pages' links work as they do in the repository. The
README is the front page, and its table of pages becomes the sidebar.
"""

import re
import runpy
from pathlib import Path

from sphinx.application import Sphinx

ROOT = Path(__file__).parents[1]
LEXER = ROOT / "runtime/bindings/python/ambi/_lexer.py"

project = html_title = "Ambi"
root_doc = "README"
include_patterns = ["*.md", "docs/*.md"]
exclude_patterns = ["build", ".*"]
extensions = ["myst_parser"]
myst_heading_anchors = 4
highlight_language = "text"
# Prose names options such as --arch, which must keep both hyphens.
smartquotes = False
html_theme = "furo"
html_show_copyright = html_show_sphinx = html_copy_source = False


def sidebar(readme: str) -> str:
    """A section for each row of the table. Sphinx warns of a page that is in none."""
    sections = []
    table = readme.partition("## The manual")[2]
    for caption, links in re.findall(r"^\| (.+?) \| (.+) \|$", table, re.MULTILINE):
        if pages := re.findall(r"\]\(([\w/-]+)\.md\)", links):
            options = ["```{toctree}", ":hidden:", f":caption: {caption}"]
            sections.append("\n".join([*options, "", *pages, "```"]))
    return "\n\n".join(sections)


def without_folder_links(page: str, text: str) -> str:
    """A link to a source file becomes a download, but a folder has no place on the site."""
    folder = (ROOT / page).parent
    return re.sub(
        r"\[([^]]+)\]\(([\w./-]+)\)",
        lambda link: link[1] if (folder / link[2]).is_dir() else link[0],
        text,
    )


def adapt(_app: Sphinx, page: str, source: list[str]) -> None:
    source[0] = without_folder_links(page, source[0])
    if page == root_doc:
        source[0] += "\n" + sidebar(source[0])
    elif page == "docs/std":
        # Its signatures have no language, which would make them examples for the tests to run.
        source[0] = "```{highlight} ambi\n```\n" + source[0]


def setup(app: Sphinx) -> None:
    app.add_lexer("ambi", runpy.run_path(str(LEXER))["AmbiLexer"])
    app.connect("source-read", adapt)
