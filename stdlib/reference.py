"""Prints docs/std.md from the comments of the .ambi files beside this one.

A file with public declarations opens with `// Title: introduction`, which starts its section.
The section's example is the file of the same name in docs/std/.
"""

import re
import textwrap
from pathlib import Path

WIDTH = 100
EXAMPLES = Path(__file__).parents[1] / "docs" / "std"
# Any other topic follows these.
ORDER = [
    "operators",
    "reduce",
    "scan",
    "segments",
    "sort",
    "select",
    "histogram",
    "elementwise",
    "algebra",
    "matmul",
    "softmax",
]
DECLARATION = re.compile(
    r"^(?P<comment>(?:///.*\n)*)(?:@.*\n)*"
    r"pub (?P<signature>(?:host fn|fn|kernel|struct|const) (?P<name>\w+)[^{;]*)"
    r"(?P<fields>\{[^}]*\})?",
    re.MULTILINE,
)
GEOMETRY = re.compile(r"\s+(for|groups) \w+ in .*?(?=\s+requires |\Z)", re.DOTALL)
HEAD = """\
# The standard library

<!-- Made from stdlib/ and docs/std/ by `python3 stdlib/reference.py > docs/std.md`. -->

`import std;` gives one module, which is written in Ambi and built into the library. It runs on
every device with 16 KiB of shared memory, however small its groups, and gives the same results on
every run. It needs `f64` only for arguments of that type and for the `variance` of integers, and no
64-bit atomics of a device that lacks them. Temporary memory comes from
[the device's pool](c-api.md#memory).

Call a `host fn` or a `kernel` from a host function, and a plain `fn` from a kernel. Each of the
first two is also an entry of the program that `ambi_compile_std` gives, so C, the bindings and the
command can run it: `ambi run std 'sort[u32]' keys=random:1000`.

**Most of its kernels are built with bounds checks off**, as `@unchecked`. Their indexes come from
shapes, which every call checks, and the tests run them on `sim`, which checks everything. What
comes from you is checked on every device: the indexes of `gather`, `scatter` and `spmv`, the starts
of segments, and the text of any function that you pass.
"""


def uncomment(comment: str) -> str:
    return re.sub(r"^///? ?", "", comment, flags=re.MULTILINE).strip()


def fill(text: str, between: str, indent: str = "") -> str:
    """Wraps at the spaces that the pattern `between` matches, and at no others."""
    joined = re.sub(f"({between})| ", lambda space: space[1] or "\0", " ".join(text.split()))
    return textwrap.fill(
        joined, WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    ).replace("\0", " ")


def prose(text: str) -> str:
    outside_code = r" (?=[^`]*(?:`[^`]*`[^`]*)*$)"
    return "\n\n".join(fill(paragraph, outside_code) for paragraph in text.split("\n\n"))


def entry(path: Path, declaration: re.Match[str]) -> str:
    if not declaration["comment"]:
        raise SystemExit(f"{path}: `{declaration['name']}` is public, but has no /// comment")
    signature = GEOMETRY.sub("", declaration["signature"]).strip()
    if signature.startswith("struct"):
        signature += " " + declaration["fields"]
    line = re.sub(r",? (?=[)\]])|(?<=[(\[]) ", "", " ".join(signature.split()))
    code = fill(line, r"(?<=,) (?=(?:in |out |inout )?\w+:)| (?=requires |-> )", indent="    ")
    comment = prose(uncomment(declaration["comment"]))
    return f"### `{declaration['name']}`\n\n```\n{code}\n```\n\n{comment}\n"


def topic(path: Path) -> tuple[str, str]:
    """A row of the contents and a section, both empty if nothing in the file is public."""
    text = path.read_text(encoding="utf-8")
    declarations = list(DECLARATION.finditer(text))
    if not declarations:
        return "", ""
    title, colon, introduction = uncomment(text.partition("\n\n")[0]).partition(": ")
    if not colon or "\n" in title:
        raise SystemExit(f"{path}: the file must open with `// Title: introduction`")
    anchor = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
    names = ", ".join(f"`{declaration['name']}`" for declaration in declarations)
    parts = [f"## {title}\n\n{prose(introduction[0].upper() + introduction[1:])}\n"]
    parts.append(f"```ambi\n{(EXAMPLES / path.name).read_text(encoding='utf-8')}```\n")
    parts += [entry(path, declaration) for declaration in declarations]
    return f"| [{title}](#{anchor}) | {names} |\n", "\n" + "\n".join(parts)


def main() -> None:
    paths = sorted(Path(__file__).parent.glob("*.ambi"))
    paths.sort(key=lambda path: ORDER.index(path.stem) if path.stem in ORDER else len(ORDER))
    rows, sections = zip(*map(topic, paths), strict=True)
    print(HEAD, "\n| topic | names |\n|---|---|\n", *rows, *sections, sep="", end="")


if __name__ == "__main__":
    main()
