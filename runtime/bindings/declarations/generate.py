"""Writes the declarations of the C ABI for Java, Ruby, C# and Fortran."""

from __future__ import annotations

import argparse
import sys

import abi
import languages

FILES = {
    "runtime/bindings/java/ambi/Native.java": languages.java,
    "runtime/bindings/ruby/lib/ambi/declarations.rb": languages.ruby,
    "runtime/bindings/dotnet/Declarations.cs": languages.csharp,
    "runtime/include/ambi.f90": languages.fortran,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="list stale files, and write none")
    options, flags = parser.parse_known_args()
    declared = abi.read(*flags)
    texts = {name: "\n".join(spell(declared)) + "\n" for name, spell in FILES.items()}
    if not options.check:
        for name, text in texts.items():
            (abi.ROOT / name).write_bytes(text.encode())
        return 0
    stale = [name for name, text in texts.items() if (abi.ROOT / name).read_text() != text]
    for name in stale:
        print(f"{name} is stale: run `make binding-declarations`")
    return 1 if stale else 0


if __name__ == "__main__":
    sys.exit(main())
