"""Joins the library's sources into one C file, on standard output.

Names that were private to a file and would now clash are given that file's name as a suffix, and
all that was shared between files, but for ambi_*, is made static.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from c_source import Token, declarations, rename, tokenize

LOCAL_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*"([^"]+)".*\n', re.MULTILINE)
SYSTEM_INCLUDE = re.compile(r"^#include (<[^>]+>)", re.MULTILINE)
MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)
DROPPED_LINE = re.compile(r"^#(line \d|define _\w+_SOURCE\b).*\n", re.MULTILINE)

# windows.h declares these names of ours too, so its own are given others.
BEFORE_WINDOWS = "".join(f"#define {name} {name}_OF_WINDOWS\n" for name in ("TOKEN_GROUPS", "WORD"))

PREAMBLE = """\
// Ambi {version} as one file, made by `make dist`. Build it with `cc -O2 -c ambi.c`, and link with
// -lm -ldl -pthread, or on Windows advapi32 and the universal C library. Do not use -ffast-math.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#ifndef _DARWIN_C_SOURCE
#define _DARWIN_C_SOURCE
#endif
#ifndef _CRT_SECURE_NO_WARNINGS
#define _CRT_SECURE_NO_WARNINGS
#endif

// Constants are folded, and sim computes, with the same roundings as on a device.
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#else
#pragma GCC optimize("fp-contract=off")
#endif

// What only the command and the tests call is left unused here.
#pragma GCC diagnostic ignored "-Wunused-function"
"""


@dataclass(eq=False)
class File:
    path: Path
    text: str = ""
    sees: set["File"] = field(default_factory=set)  # itself, and the headers that it includes
    tokens: list[Token] = field(default_factory=list)

    def is_public(self) -> bool:
        return self.path.parent.name == "include"

    def is_header(self) -> bool:
        return self.path.suffix == ".h"

    def macros(self) -> set[str]:
        return set(MACRO.findall(self.text))

    def label(self) -> str:
        return "/".join(self.path.parts[-2:])


class Project:
    """The files, each after all that it includes."""

    def __init__(self, include_folders: list[Path]) -> None:
        self.include_folders = include_folders
        self.files: dict[Path, File] = {}

    def add(self, path: Path) -> File:
        if path not in self.files:
            file = File(path)
            file.text = self.expand(path, file)
            file.sees.add(file)
            file.tokens = tokenize(file.text)
            self.files[path] = file
        return self.files[path]

    def expand(self, path: Path, into: File) -> str:
        """A header is put in once, ahead; a .def or .inc file wherever it is asked for."""

        def replace(match: re.Match[str]) -> str:
            places = (folder / match[1] for folder in [*self.include_folders, path.parent])
            found = next(place for place in places if place.exists()).resolve()
            if found.suffix != ".h":
                return self.expand(found, into)
            into.sees |= self.add(found).sees
            return ""

        return LOCAL_INCLUDE.sub(replace, DROPPED_LINE.sub("", path.read_text(encoding="utf-8")))


def output_of(*command: str, given: str = "") -> str:
    return subprocess.run(
        command, input=given, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def shared_names(archive: str) -> set[str]:
    rows = output_of("nm", "--extern-only", "--defined-only", archive).splitlines()
    return {row.split()[2] for row in rows if len(row.split()) == 3}


def system_names(files: list[File]) -> set[str]:
    includes = sorted({line for file in files for line in SYSTEM_INCLUDE.findall(file.text)})
    compiler = shlex.split(os.environ.get("CC", "cc"))
    given = "".join(f"#if __has_include({name})\n#include {name}\n#endif\n" for name in includes)
    text = output_of(*compiler, "-D_GNU_SOURCE", "-E", "-P", "-dD", "-", given=given)
    return set(re.findall(r"[A-Za-z_]\w*", text))


def layer_names(files: list[File]) -> set[str]:
    """What the headers of os/ share, which takes in what is compiled only on other systems."""
    headers = [file for file in files if file.is_header() and file.path.parent.name == "os"]
    found = (each for file in headers for each in declarations(file.tokens))
    return {
        name
        for each in found
        if not each.has("static") and not each.has("typedef")
        for name in each.declarators()
    }


def private_names(file: File) -> set[str]:
    names = file.macros() if file.is_header() else set()
    for declaration in declarations(file.tokens):
        names.update(declaration.tags_and_enumerators())
        if declaration.has("static") or declaration.has("typedef"):
            names.update(declaration.declarators())
    # POSIX's names are ours only on Windows, where they stand for the system's own.
    kept = ("ambi_", "AMBI_", "_", "pthread_", "PTHREAD_")
    return {name for name in names if not name.startswith(kept)}


def meanings(declarers: list[File], files: list[File]) -> list[set[File]]:
    """Splits the files that declare a name: those that are compiled together mean one thing."""
    groups = [{file} for file in declarers]
    for file in files:
        together = [group for group in groups if group & file.sees]
        if len(together) > 1:
            groups = [set().union(*together), *(group for group in groups if group not in together)]
    return groups


def plan_renames(files: list[File], taken: set[str]) -> dict[File, dict[str, str]]:
    declarers: dict[str, list[File]] = defaultdict(list)
    for file in files:
        for name in private_names(file):
            declarers[name].append(file)
    # A source file's macros are undefined after it, so they can clash only with a header's.
    header_macros = {name for file in files if file.is_header() for name in file.macros()}
    for file in files:
        for name in set() if file.is_header() else file.macros() & header_macros:
            declarers[name].append(file)

    plan: dict[File, dict[str, str]] = defaultdict(dict)
    for name, declaring in declarers.items():
        for group in meanings(declaring, files)[name not in taken :]:
            suffix = re.sub(r"\W", "_", min(file.label() for file in group))
            for file in files:
                if file.sees & group:
                    plan[file][name] = f"{name}_{suffix}"
    return plan


def make_static(file: File, names: set[str]) -> None:
    for declaration in declarations(file.tokens):
        is_private = declaration.has("static") or declaration.has("typedef")
        if not is_private and names.intersection(declaration.declarators()):
            first = declaration.head[0]
            first.text = "static" if first.text == "extern" else f"static {first.text}"


def spell(file: File) -> str:
    text = "".join(token.text for token in file.tokens)
    text = BEFORE_WINDOWS + text if file.path.name == "win32.h" else text
    macros = [] if file.is_header() else sorted(set(MACRO.findall(text)))
    return f"\n// ---- {file.label()} ----\n\n{text}" + "".join(f"#undef {m}\n" for m in macros)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--version", required=True)
    parser.add_argument("--archive", required=True, help="the same sources, compiled")
    parser.add_argument("-I", dest="folders", action="append", type=Path, default=[])
    parser.add_argument("sources", nargs="+", type=Path)
    arguments = parser.parse_args()

    project = Project(arguments.folders)
    # windows.h makes macros of many plain words, so it comes after all that does without it.
    for source in sorted(arguments.sources, key=lambda path: "win32" in path.name):
        project.add(source.resolve())
    files = list(project.files.values())
    private_files = [file for file in files if not file.is_public()]
    shared = shared_names(arguments.archive) | layer_names(private_files)
    plan = plan_renames(private_files, shared | system_names(files))
    for file in private_files:
        rename(file.tokens, plan[file])
        make_static(file, {name for name in shared if not name.startswith("ambi_")})

    pieces = [PREAMBLE.format(version=arguments.version), *map(spell, files)]
    sys.stdout.buffer.write("".join(pieces).encode())


if __name__ == "__main__":
    main()
