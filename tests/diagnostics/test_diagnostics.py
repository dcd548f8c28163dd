"""Holds the messages of `ambi check` against the comments in each file here.

`// error: WORDS` or `// warning: WORDS` expects one message of that kind on its line, holding those
words in either case; a line may have several such comments. Any other message is a failure. Files
in subfolders are only there to be imported, and may have expectations too.
"""

import json
import re
from pathlib import Path

import pytest

from harness import ROOT

FILES = sorted(Path(__file__).parent.glob("*.ambi"))
EXPECTATION = re.compile(r"// (error|warning): (.*?)\s*(?=// (?:error|warning): |$)")


def expectations(path):
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        for severity, words in EXPECTATION.findall(line.decode(errors="replace")):
            yield (path, number, severity), words


def place(message):
    path = (ROOT / (message["file"] or "")).resolve()
    return path, message["line"], message["severity"]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_file(ambi, path):
    result = ambi("check", "--json", path.relative_to(ROOT))
    assert result.returncode in (0, 1), result.stderr
    messages = json.loads(result.stdout)["diagnostics"]
    files = {path.resolve()} | {place(message)[0] for message in messages}
    expected = [each for file in sorted(files) if file.is_file() for each in expectations(file)]
    problems = [] if expected else ["the file expects no message"]
    for where, words in expected:
        here = (message for message in messages if place(message) == where)
        match = next((each for each in here if words.lower() in each["message"].lower()), None)
        if match:
            messages.remove(match)
        else:
            problems.append(f"{where[0].name}:{where[1]}: missing {where[2]}: {words}")
    problems += ["{file}:{line}: unexpected {severity}: {message}".format(**m) for m in messages]
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)
    assert result.returncode == any(where[2] == "error" for where, _ in expected)
