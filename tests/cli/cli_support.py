"""What the tests of the command share."""

import json

from harness import AMBI, BUILD, ROOT, run

C_FLAGS = [
    *("-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Wcast-qual", "-Werror"),
    *(f"-I{ROOT}/compiler/include", f"-I{ROOT}/runtime/include"),
    *(f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lambi"),
]


def run_source(source, entry, *words, **options):
    """`ambi run` on sim, with the program on standard input."""
    return run(AMBI, "run", "-", entry, *words, "--device", "sim", input=source, **options)


def copier(element, dimensions="n"):
    """A host function `f` that copies `x` to `y`."""
    view = f"{element}[{dimensions}]" if dimensions else element
    body = "copy(y, x);" if dimensions else "y = x;"
    return f"host fn f(in x: {view}, out y: {view}) {{ {body} }}\n"


def copied(element, dimensions, value, *words, declarations=""):
    """What a value reads as, by way of --json."""
    source = declarations + copier(element, dimensions)
    return json.loads(run_source(source, "f", f"x={value}", "--json", *words, check=True).stdout)[
        "y"
    ]


def assert_refused(result, *words, status=1):
    """One error, holding each of the words, and no result."""
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    assert result.stderr.count("error: ") + result.stderr.count("fault: ") == 1, result.stderr
    for word in words:
        assert word in result.stderr
