"""Hatchling's hook: runs make for the extension and the command, and puts them in the package.

AMBI_BUILD may name a build folder whose objects are to be reused. With AMBI_WHEEL_TAG, that
folder has binaries for another system, built already, and AMBI_BUNDLED has the sources of the
libraries inside its command.
"""

from __future__ import annotations

import importlib.metadata
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

GRAMMAR = ("lexer.c", "parser.c", "parser.h")
NOTICES = {"jansson": "LICENSE", "libpng1.6": "LICENSE", "zlib": "README"}
NEEDS = (
    "Building Ambi needs a C compiler, make, Python's headers, Jansson and libpng, and from a git "
    "checkout Bison and re2c. On Debian and Ubuntu: apt-get install build-essential python3-dev "
    "pkg-config libjansson-dev libpng-dev bison re2c"
)


def dlpack_include() -> Path:
    """DLPack's header comes with Apache TVM's FFI package, of which nothing else is used."""
    package = importlib.metadata.distribution("apache-tvm-ffi")
    return Path(str(package.locate_file("tvm_ffi/include")))


def wheel_tag() -> str:
    """Later headers leave out what earlier Pythons need, so the builder's version is the least."""
    platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
    return f"cp{sys.version_info.major}{sys.version_info.minor}-abi3-{platform}"


def add_files(build_data: dict[str, Any], extension: Path, command: Path, tag: str) -> None:
    build_data["force_include"][str(extension)] = f"ambi/{extension.name}"
    build_data["shared_scripts"][str(command)] = command.name
    build_data.update(pure_python=False, tag=tag)


class Hook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="ambi-package-"))
        self.folder = Path(os.environ.get("AMBI_BUILD") or self.scratch / "build")
        if self.target_name == "sdist":
            self.add_grammar(build_data)
        elif version == "editable":
            raise RuntimeError("Ambi has no editable install: run `pip install .` after a change")
        elif tag := os.environ.get("AMBI_WHEEL_TAG"):
            self.add_cross_built(build_data, tag)
        else:
            self.add_binaries(build_data)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self.scratch)

    def make(self, *targets: Path) -> None:
        environment = {
            **os.environ,
            "PYTHON_INCLUDE": sysconfig.get_path("include"),
            "DLPACK_INCLUDE": str(dlpack_include()),
        }
        command = ["make", "-s", f"-j{os.cpu_count()}", f"BUILD={self.folder}", *map(str, targets)]
        try:
            subprocess.run(command, cwd=self.root, env=environment, check=True)
        except (OSError, subprocess.CalledProcessError) as failure:
            shutil.rmtree(self.scratch)
            raise RuntimeError(NEEDS) from failure

    def add_grammar(self, build_data: dict[str, Any]) -> None:
        made = [self.folder / "generated" / name for name in GRAMMAR]
        self.make(*made)
        for path in made:
            build_data["force_include"][str(path)] = f"grammar/generated/{path.name}"

    def add_binaries(self, build_data: dict[str, Any]) -> None:
        extension, command = self.folder / "python" / "_core.abi3.so", self.folder / "ambi"
        self.make(extension, command)
        for path in (extension, command):
            subprocess.run(["strip", "-S", "-o", self.scratch / path.name, path], check=True)
        add_files(
            build_data, self.scratch / extension.name, self.scratch / command.name, wheel_tag()
        )

    def add_cross_built(self, build_data: dict[str, Any], tag: str) -> None:
        names = ("_core.pyd", "ambi.exe") if "-win_" in tag else ("_core.abi3.so", "ambi")
        add_files(build_data, self.folder / "python" / names[0], self.folder / names[1], tag)
        for library, notice in NOTICES.items():
            path = Path(os.environ["AMBI_BUNDLED"], library, notice)
            build_data["extra_metadata"][str(path)] = f"notices/{library}.txt"
