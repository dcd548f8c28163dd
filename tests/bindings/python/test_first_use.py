"""What the README and the editors' page promise of the installed package."""

import re
import sys

from pygments.lexers import get_lexer_by_name, get_lexer_for_filename

from harness import ROOT, run


def test_the_readme_s_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    run(sys.executable, "-c", example, env={"AMBI_DEVICE": "sim"}, check=True)


def test_pygments_finds_the_lexer():
    assert get_lexer_by_name("ambi").name == get_lexer_for_filename("saxpy.ambi").name == "Ambi"
