"""Prints docs/std.md from the comments of the .ambi files beside this one.

A file with public declarations opens with `// Title: introduction`, which starts its section.
"""

import re
import textwrap
from pathlib import Path

# Any other topic follows these.
ORDER = [
    "operators",
    "reduce",
    "scan",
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

<!-- Made from the comments in stdlib/ by `python3 stdlib/reference.py > docs/std.md`. -->

`import std;` gives one module, which is written in Ambi and built into the library. It runs on
every device, and gives the same results on every run. Temporary memory comes from a pool.

```ambi
import std;

fn is_even(v: i32) -> bool { return v % 2 == 0; }

test "a tour" {
    buffer x: i32[5] = [4, 1, 8, 3, 2];
    buffer y: i32[5];
    assert(std.sum(x) == 18 && std.reduce[max](x, 0) == 8);
    std.sort(x);
    assert(std.compact[is_even](x, y) == 3 && y[2] == 8);
    std.inclusive_scan[std.add](x, x);
    assert(x[2] == 6);
}
```

Each `host fn` and `kernel` is also an entry: of the program that `ambi_compile_std` gives in C,
and of the command, as in `ambi run std 'sort[u32]' keys=random:1000`. A plain `fn` is for kernels.
"""


def uncomment(comment: str) -> str:
    return re.sub(r"^///? ?", "", comment, flags=re.MULTILINE).strip()


def entry(path: Path, declaration: re.Match[str]) -> str:
    if not declaration["comment"]:
        raise SystemExit(f"{path}: `{declaration['name']}` is public, but has no /// comment")
    signature = GEOMETRY.sub("", declaration["signature"]).strip()
    if signature.startswith("struct"):
        signature += " " + declaration["fields"]
    line = re.sub(r",? (?=[)\]])|(?<=[(\[]) ", "", " ".join(signature.split()))
    code = textwrap.fill(line, 100, subsequent_indent="    ", break_on_hyphens=False)
    return (
        f"### `{declaration['name']}`\n\n```\n{code}\n```\n\n{uncomment(declaration['comment'])}\n"
    )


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
    parts = [f"## {title}\n\n{introduction[0].upper()}{introduction[1:]}\n"]
    parts += [entry(path, declaration) for declaration in declarations]
    return f"| [{title}](#{anchor}) | {names} |\n", "\n" + "\n".join(parts)


def main() -> None:
    paths = sorted(Path(__file__).parent.glob("*.ambi"))
    paths.sort(key=lambda path: ORDER.index(path.stem) if path.stem in ORDER else len(ORDER))
    rows, sections = zip(*map(topic, paths), strict=True)
    print(HEAD, "\n| topic | names |\n|---|---|\n", *rows, *sections, sep="", end="")


if __name__ == "__main__":
    main()
