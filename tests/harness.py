"""What every test may use: where things are, which devices exist, and how to ask for a tool."""

import functools
import importlib.util
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("AMBI_BUILD", ROOT / "build")).resolve()
AMBI = BUILD / ("ambi.exe" if os.name == "nt" else "ambi")
STAND_INS = BUILD / "tests/drivers/stand_in"
CUDA_HOME = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))


def run(*command, env=None, check=False, timeout=240, **options):
    """Runs a program from the project's root and captures its output as text.

    `env` is laid over the environment; a value of None removes the variable.
    """
    merged = {**os.environ, **(env or {})}
    options = {"cwd": ROOT, "encoding": "utf-8", "errors": "replace", **options}
    result = subprocess.run(
        [str(word) for word in command],
        env={name: str(value) for name, value in merged.items() if value is not None},
        capture_output=True,
        timeout=timeout,
        **options,
    )
    if check and result.returncode != 0:
        words = " ".join(result.args)
        pytest.fail(f"{words}: status {result.returncode}\n{result.stdout}{result.stderr}", False)
    return result


def library_path(folder):
    """A value of LD_LIBRARY_PATH that looks there first, and then wherever the user's does."""
    return os.pathsep.join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")]))


@functools.cache
def devices():
    """The names of the devices present, such as ("sim", "opencl:0")."""
    listing = run(AMBI, "devices", "--json").stdout if AMBI.exists() else ""
    return ("sim", *sorted(set(re.findall(r'"id": "((?:cuda|hip|opencl):\d+|cpu)"', listing))))


def has_device(kind):
    return any(name.startswith(kind) for name in devices())


@functools.cache
def nvrtc_library():
    """The path of an NVRTC library, or None."""
    if "AMBI_NVRTC" in os.environ:
        return Path(os.environ["AMBI_NVRTC"])
    folders = [*CUDA_HOME.glob("lib*"), *Path("/usr/lib").glob("*-linux-gnu")]
    wheels = importlib.util.find_spec("nvidia")
    for location in wheels.submodule_search_locations if wheels else []:
        folders += Path(location).glob("*/lib")
    return next((path for folder in folders for path in folder.glob("libnvrtc.so.*")), None)


def is_present(component):
    if isinstance(component, Path):
        return component.exists()
    if component in ("cuda", "hip", "opencl", "cpu"):
        return has_device(component)
    if component == "nvrtc":
        return nvrtc_library() is not None
    if component.startswith("python:"):
        return importlib.util.find_spec(component.removeprefix("python:")) is not None
    return shutil.which(component) is not None


def missing(what):
    """Skips the test by name. CI must have everything, so there it fails."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"{what} is missing, and CI must have it", pytrace=False)
    pytest.skip(f"needs {what}")


def need(*components):
    """Goes on only if each is present: "cuda" or "hip" (a GPU), "opencl", "cpu", "nvrtc",
    "python:MODULE", a program on the PATH, or a Path."""
    for component in components:
        if is_present(component):
            continue
        if component in ("cuda", "hip"):
            pytest.skip(f"needs a {component.upper()} GPU")
        missing(component)


def device_choices():
    """Every device present, and the kind of each back end with none, so that its skip counts."""
    return [*devices(), *(kind for kind in ("cpu", "opencl", "cuda") if not has_device(kind))]


def need_device(name):
    kind = name.partition(":")[0]
    if kind != "sim":
        need(kind)


def comma_locale(folder):
    """Makes a locale that writes `0,45`, with none of the system's, and gives its settings."""
    need("localedef")
    numbers = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    (folder / "charmap").write_text("CHARMAP\n<U0000>..<U007F> \\x00\nEND CHARMAP\n")
    # It warns of the categories that are left out, and so does not exit with 0.
    run("localedef", "-c", "-f", folder / "charmap", folder / "comma", input=numbers)
    unset = {name: None for name in os.environ if name.startswith(("LC_", "LANG"))}
    return {**unset, "LOCPATH": folder, "LC_NUMERIC": "comma"}
