"""The Windows build, under wine."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from emulated import (
    MINGW,
    SQUARES,
    SUM,
    TOOLS,
    WINDOWS,
    install_wheel,
    start_wine,
    windows_ambi,
    windows_path,
    wine,
)

from harness import BUILD, ROOT, run

ODD = "δοκιμή 日本 & %TMP% ^x"
QUICK = ("imports", "numerics", "groups", "printing")
LANGUAGE = [
    pytest.param(path, id=path.stem, marks=[] if path.stem in QUICK else [pytest.mark.slow])
    for path in sorted(ROOT.glob("tests/language/*.ambi"))
]
# Wine lets a file's group read whatever its owner may.
SHARED = 0o027
TWICE = "kernel twice(inout y: f32[n]) for i in n { y[i] *= 2; }\n"


@pytest.fixture(autouse=True, scope="module")
def _wine():
    start_wine()


@pytest.fixture(scope="module")
def compiler(tmp_path_factory):
    path = tmp_path_factory.mktemp("compiler") / ODD / "gcc.exe"
    path.parent.mkdir()
    run(MINGW, "tests/cross/host_gcc.c", "-o", path, check=True)
    return {"AMBI_CC": windows_path(path)}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / ODD).mkdir()
    return tmp_path / ODD


@pytest.mark.parametrize("device", ["sim", "opencl", "cpu"])
@pytest.mark.parametrize("path", LANGUAGE)
def test_language(path, device, compiler):
    result = windows_ambi("test", windows_path(path), "--device", device, env=compiler, check=True)
    assert result.stdout.endswith(" passed, 0 failed\n")


@pytest.mark.parametrize("device", ["sim", pytest.param("opencl", marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", ["arguments", "faults", "memory", "streams", "strides"])
def test_the_c_api_through_the_dll(name, device):
    result = wine(WINDOWS / f"api-{name}.exe", env={"AMBI_DEVICE": device}, check=True)
    assert "[       OK ]" in result.stdout


@pytest.mark.slow
@pytest.mark.parametrize("device", ["sim", "opencl"])
def test_the_standard_library(device):
    words = ("run", "std", "sort[f32]", "keys=[3,-1,2.5]", "--device", device, "--json")
    assert json.loads(windows_ambi(*words, check=True).stdout)["keys"] == [-1, 2.5, 3]


@pytest.mark.parametrize("name", ["ambi.dll", "ambi.exe"])
def test_only_the_systems_libraries_are_needed(name):
    listing = run("x86_64-w64-mingw32-objdump", "-p", WINDOWS / name, check=True).stdout
    needed = {line.split()[-1].lower() for line in listing.splitlines() if "DLL Name" in line}
    others = {name for name in needed if not name.startswith("api-ms-win-crt-")}
    assert "kernel32.dll" in others <= {"kernel32.dll", "advapi32.dll", "shell32.dll"}


def test_a_long_unicode_path_is_imported_and_replaced(folder):
    deep = folder / ("a" * 150) / ("b" * 150)
    deep.mkdir(parents=True)
    (deep / "é.ambi").write_text("pub const N=3;")
    (deep / "main.ambi").write_text('import "é.ambi" as e;\ntest "t" { assert(e.N == 3); }\n')
    windows_ambi("test", windows_path(deep / "main.ambi"), "--device", "sim", check=True)
    windows_ambi("fmt", windows_path(deep / "é.ambi"), check=True)
    assert (deep / "é.ambi").read_bytes() == b"pub const N = 3;\n"
    assert sorted(os.listdir(deep)) == ["main.ambi", "é.ambi"]


def test_a_replaced_file_stays_private_and_a_read_only_one_stays(folder):
    for name, mode in (("private.ambi", 0o600), ("fixed.ambi", 0o444)):
        (folder / name).write_text("const N=3;")
        (folder / name).chmod(mode)
    windows_ambi("fmt", windows_path(folder / "private.ambi"), check=True)
    assert (folder / "private.ambi").stat().st_mode & SHARED == 0
    assert windows_ambi("fmt", windows_path(folder / "fixed.ambi")).returncode == 1
    assert (folder / "fixed.ambi").read_text() == "const N=3;"


def test_the_cache_is_private_and_distrusts_what_others_may_write(folder, compiler):
    cache = folder / "cache"

    def twice():
        command = ("run", "-", "twice", "y=[1,2]", "--device", "cpu")
        places = {"AMBI_CACHE_DIR": windows_path(cache)}
        result = windows_ambi(*command, input=TWICE, env={**compiler, **places}, check=True)
        assert "[2" in result.stdout
        (entry,) = cache.iterdir()
        return entry, entry.stat().st_ino

    entry, node = twice()
    assert (cache.stat().st_mode | entry.stat().st_mode) & SHARED == 0
    assert twice()[1] == node
    entry.chmod(0o666)
    assert twice()[1] != node


def test_the_folder_of_a_killed_build_is_removed(compiler):
    temporary = wine("cmd", "/c", "echo %TMP%", check=True).stdout.strip()
    killed = TOOLS / "wine/drive_c" / temporary[3:].replace("\\", "/") / "ambi-build-killed"
    killed.mkdir(0o700, exist_ok=True)
    (killed / "kernel.c").touch()
    windows_ambi(
        "run", "-", "twice", "y=[1]", "--device", "cpu", input=TWICE, env=compiler, check=True
    )
    assert not killed.exists()


def test_a_batch_file_is_no_compiler(folder):
    (folder / "gcc.bat").write_text("exit 0")
    settings = {"AMBI_CC": windows_path(folder / "gcc.bat")}
    assert "no C compiler" in windows_ambi("devices", env=settings, check=True).stdout


def test_runs_that_tune_at_once_lose_no_choice(folder):
    names = [f"k{i}" for i in range(4)]
    kernel = "@tune(N = [1, 2]) kernel {}[N: i32 = 1](out y: f32) {{ y = f32(N); }}\n"
    (folder / "k.ambi").write_text("".join(map(kernel.format, names)))

    def tune(name):
        words = ("--device", "sim", "--tuning", windows_path(folder / "t"))
        windows_ambi("tune", windows_path(folder / "k.ambi"), name, *words, check=True)

    with ThreadPoolExecutor() as pool:
        list(pool.map(tune, names))
    assert [name for name in names if name not in (folder / "t").read_text()] == []
    assert sorted(os.listdir(folder)) == ["k.ambi", "t"]


def test_the_language_server_speaks_in_bytes_and_finds_imports(folder):
    (folder / "other.ambi").write_text("pub const N = 1;\n")
    uri = (folder / "main.ambi").as_uri().replace("file://", "file:///Z%3A")
    text = 'import "other.ambi" as o;\r\nconst M = o.N;\r\n'
    place = {"textDocument": {"uri": uri}, "position": {"line": 1, "character": 12}}
    opened = {"textDocument": {"uri": uri, "version": 1, "text": text}}
    messages = [
        {"id": 1, "method": "initialize", "params": {"capabilities": {}}},
        {"method": "textDocument/didOpen", "params": opened},
        {"id": 2, "method": "textDocument/definition", "params": place},
        {"id": 3, "method": "shutdown"},
        {"method": "exit"},
    ]
    bodies = [json.dumps(message).encode() for message in messages]
    given = b"".join(b"Content-Length: %d\r\n\r\n%s" % (len(body), body) for body in bodies)
    answers = windows_ambi("lsp", input=given, encoding=None, errors=None, check=True).stdout
    assert uri.replace("main", "other").encode() in answers and b"\r\r" not in answers


def test_the_wheel_runs_under_windows_python(folder):
    example = install_wheel("win_amd64", folder)
    python = TOOLS / "windows-x86_64/python.exe"
    # NumPy needs more of the C library than wine's has, and this Python comes with Microsoft's.
    settings = {"PYTHONPATH": windows_path(folder), "WINEDLLOVERRIDES": "ucrtbase=n,b"}
    options = {"cwd": folder.parent, "env": settings, "check": True}
    assert wine(python, "-", input=example, **options).stdout == SQUARES
    assert wine(folder / "bin/ambi.exe", *SUM, **options).stdout == "result = 6\n"


@pytest.mark.slow
def test_the_wheels_command_finds_nvrtc_in_its_environment(folder):
    packages = folder / "Lib/site-packages"
    install_wheel("win_amd64", packages, "nvidia-cuda-nvrtc>=13,<14")
    (packages / "bin").rename(folder / "Scripts")
    words = ("build", "examples/saxpy.ambi", "--arch", "sm_90", "-o", windows_path(folder / "s.h"))
    wine(folder / "Scripts/ambi.exe", *words, check=True)
    assert "ambi_binaries_attach" in (folder / "s.h").read_text()


def test_the_amalgamation_builds_with_mingw():
    (single,) = BUILD.glob("ambi-*-amalgamation/ambi.c")
    flags = ("-D_UCRT", "-Wall", "-Wno-format", "-Werror", "-fsyntax-only")
    run(MINGW, *flags, single, check=True)


def test_the_amalgamation_is_in_the_dialect_of_clang_cl():
    """Microsoft's headers are not to be had, so MinGW's stand in, which ask for GNU's macros."""
    (single,) = BUILD.glob("ambi-*-amalgamation/ambi.c")
    headers = ("/clang:-idirafter/usr/x86_64-w64-mingw32/include", "/clang:-fgnuc-version=4.2.1")
    clang_cl = ("clang", "--driver-mode=cl", "--target=x86_64-pc-windows-msvc")
    flags = ("/Zs", "/std:c11", "/WX", "/D_UCRT", "/U_MSC_VER")
    run(*clang_cl, *flags, *headers, "--", single, check=True)
