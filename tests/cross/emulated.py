"""Runs programs of other systems: Windows' under wine, and Arm's under qemu."""

import functools
import os
import subprocess
import sys
from pathlib import Path

from harness import BUILD, ROOT, run

CROSS = BUILD / "cross"
TOOLS = Path(os.environ.get("AMBI_CROSS_TOOLS", ""))
WINDOWS = CROSS / "windows-x86_64"
MINGW = "x86_64-w64-mingw32-gcc-win32"
WINE = {
    "WINEPREFIX": str(TOOLS / "wine"),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree,mshtml=",
    "LC_ALL": "C.UTF-8",
}
QEMU = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")


def start_wine():
    """Its services would otherwise start with a test, and keep that test's pipes open."""
    quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    (TOOLS / "wine").mkdir(exist_ok=True)
    for command in (["wineserver", "-p30"], ["wine", "wineboot"]):
        subprocess.run(command, env={**os.environ, **WINE}, check=False, **quiet)


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def wine(*command, env=None, **options):
    cache = {"AMBI_CACHE_DIR": windows_path(os.environ["AMBI_CACHE_DIR"])}
    return run("wine", *command, env={**WINE, **cache, **(env or {})}, **{"input": "", **options})


windows_ambi = functools.partial(wine, WINDOWS / "ambi.exe")


def qemu(*command, **options):
    return run(*QEMU, *command, **options)


def install_wheel(platform, folder, *others):
    """Installs it with NumPy, and gives the source of an example that prints SQUARES."""
    (wheel,) = CROSS.glob(f"wheels/ambi-*-cp311-abi3-{platform}.whl")
    choice = ("--platform", platform, "--python-version", "3.11", "--only-binary", ":all:")
    pip = (sys.executable, "-m", "pip", "install", "--no-compile", "--target", folder)
    run(*pip, *choice, wheel, *others, check=True)
    return (ROOT / "examples/python/square.py").read_text()


SQUARES = "[1. 4. 9.]\n"
SUM = ("run", "std", "sum[i32]", "x=[1,2,3]", "--device", "sim")
