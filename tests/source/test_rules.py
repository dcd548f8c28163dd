"""Rules of docs/architecture.md that no compiler's warning keeps."""

import re
from collections import defaultdict

from harness import ROOT

SWITCH = re.compile(r"^( +)switch \(.*?^\1\}", re.MULTILINE | re.DOTALL)
# A definition, where `typedef struct Name Name;` is only a declaration.
TYPE = re.compile(r"^(?:\} |typedef (?!struct \w+ \w+;).*[ *]|struct )(\w+)(?:;| \{)", re.MULTILINE)
SYSTEM_TEST = re.compile(
    r"^\s*#\s*(?:if|elif).*\b_*(?:WIN(?:32|64)|MINGW\d*|CYGWIN|MSC_VER|APPLE|MACH|linux|unix|GLIBC)_*\b",
    re.MULTILINE,
)
# ISO C's, processors', and those of the command's libraries.
PORTABLE_HEADERS = re.compile(
    r"std(align|arg|atomic|bool|def|int|io|lib|noreturn)|assert|ctype|errno|fenv|float|inttypes"
    r"|limits|math|setjmp|string|time|cpuid|xmmintrin|ambi(_compiler)?|getopt|strings|jansson|png"
)


def sources(*folders):
    """Each C file's path from the root, and its text."""
    paths = sorted(path for folder in folders for path in (ROOT / folder).rglob("*.[ch]"))
    return [(str(path.relative_to(ROOT)), path.read_text()) for path in paths]


RUNTIME = sources("runtime/core", "runtime/backends")
LIBRARY = sources("compiler", "runtime/os") + RUNTIME
PORTABLE = [
    (path, text)
    for path, text in LIBRARY + sources("runtime/cli", "runtime/include")
    if "/os/" not in path
]


def defaults_over_ir(text):
    """The line of each switch over the kinds of IR that has a default."""
    lines, at = [], 0
    while switch := SWITCH.search(text, at):
        labels = re.findall(rf"^{switch[1]}(case IR_|default)", switch[0], re.MULTILINE)
        if len(set(labels)) == 2:
            lines.append(text.count("\n", 0, switch.start()) + 1)
        at = text.index("\n", switch.start())
    return lines


def test_a_default_is_found_in_a_nested_switch():
    inner = "  switch (b) {\n  case IR_IF: break;\n  default: break;\n  }\n"
    assert defaults_over_ir(f" switch (a) {{\n case IR_FOR:\n{inner} }}\n") == [3]


def test_no_switch_over_ir_kinds_has_a_default():
    assert [f"{path}:{line}" for path, text in LIBRARY for line in defaults_over_ir(text)] == []


def test_no_pass_asks_for_the_dialect():
    asking = [path for path, text in sources("compiler") if re.search(r"\bDIALECT_[A-Z]", text)]
    assert asking == [
        "compiler/api/target.c",
        "compiler/emit/emit.c",
        "compiler/ir/target.c",
        "compiler/ir/target.h",
    ]


def test_the_runtime_includes_one_header_of_the_compilers():
    pattern = r'^#include "(.*)"'
    included = {name for _, text in RUNTIME for name in re.findall(pattern, text, re.MULTILINE)}
    assert {name for name in included if (ROOT / "compiler" / name).exists()} == {
        "api/for_runtime.h"
    }


def test_each_type_has_a_name_of_its_own():
    declarers = defaultdict(set)
    for path, text in LIBRARY:
        for name in TYPE.findall(text):
            declarers[name].add(path)
    assert {"Target", "IrVarList", "IrExpr"} <= declarers.keys()
    assert {name: paths for name, paths in declarers.items() if len(paths) > 1} == {}


def test_only_the_layer_asks_which_system_this_is():
    assert SYSTEM_TEST.search((ROOT / "compiler/os/os.h").read_text())
    everything = PORTABLE + sources("runtime/bindings/python")
    assert [path for path, text in everything if SYSTEM_TEST.search(text)] == []


def test_only_the_layer_includes_a_systems_headers():
    included = [
        (path, name)
        for path, text in PORTABLE
        for name in re.findall(r"^#include <(.*)\.h>", text, re.MULTILINE)
    ]
    assert included and [each for each in included if not PORTABLE_HEADERS.fullmatch(each[1])] == []


def test_the_compiler_includes_nothing_of_the_runtimes():
    included = {name for _, text in sources("compiler") for name in re.findall(r'"(.*\.h)"', text)}
    assert "os/os.h" in included
    assert [name for name in included if (ROOT / "runtime" / name).exists()] == []
