"""Installing, the release tarball and the amalgamation, each used from outside the checkout."""

import os
import shlex
import shutil
from pathlib import Path

import pytest

from harness import BUILD, ROOT, need, run

USER = Path(__file__).parent / "user"
# Whatever `make test` was given must not reach the builds in here.
PLAIN = dict.fromkeys(["MAKEFLAGS", "MFLAGS", "BUILD", "CC", "CFLAGS", "TESTS", "DESTDIR"])
ON_SIM = {"AMBI_DEVICE": "sim"}


def make(folder, *arguments):
    run("make", "-s", *arguments, cwd=folder, env=PLAIN, check=True, timeout=900)


def make_from_built(*arguments):
    """Uses the build as it is, since the machine may have no Bison."""
    make(ROOT, f"BUILD={os.path.relpath(BUILD, ROOT)}", "--old-file=all", *arguments)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def check_with_pkg_config(prefix, folder):
    need("pkg-config", "cc")
    env = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig", "LD_LIBRARY_PATH": prefix / "lib", **ON_SIM}
    flags = run("pkg-config", "--cflags", "--libs", "ambi", env=env, check=True).stdout
    run("cc", USER / "square.c", *shlex.split(flags), "-o", folder / "square", check=True)
    assert run(folder / "square", env=env).stdout == "1 4 9\n"
    version = run("pkg-config", "--modversion", "ambi", env=env).stdout.strip()
    assert version in run(prefix / "bin/ambi", "--version").stdout.split()


def check_with_cmake(prefix, folder):
    need("cmake")
    source, output = shutil.copytree(USER, folder / "my project"), folder / "cmake"
    run("cmake", "-S", source, "-B", output, f"-DCMAKE_PREFIX_PATH={prefix}", env=PLAIN, check=True)
    run("cmake", "--build", output, env=PLAIN, check=True)
    assert run(output / "square", env=ON_SIM).stdout == "1 4 9\n"
    assert run(output / "built", env=ON_SIM).stdout == "2 4 6\n"

    (source / "factor.ambi").write_text("pub const FACTOR = 10;\n")
    run("cmake", "--build", output, env=PLAIN, check=True)
    assert run(output / "built", env=ON_SIM).stdout == "10 20 30\n"


def test_staged_install_and_uninstall(tmp_path):
    need("make")
    settings = [f"DESTDIR={tmp_path}", "PREFIX=/opt/ambi"]
    make_from_built("install", *settings)
    assert files_under(tmp_path / "opt/ambi") >= {
        "bin/ambi",
        "include/ambi.h",
        "include/ambi_compiler.h",
        "lib/libambi.so",
        "lib/libambi.so.0",
        "lib/libambi.a",
        "lib/libambic.a",
        "lib/cmake/Ambi/AmbiConfig.cmake",
        "share/ambi/examples/saxpy.ambi",
        "share/ambi/vim/syntax/ambi.vim",
        "share/ambi/vscode/package.json",
        "share/bash-completion/completions/ambi",
        "share/man/man1/ambi.1",
    }
    assert (tmp_path / "opt/ambi/share/ambi/CHANGELOG.md").exists()
    assert "libdir=/opt/ambi/lib\n" in (tmp_path / "opt/ambi/lib/pkgconfig/ambi.pc").read_text()
    make_from_built("uninstall", *settings)
    assert files_under(tmp_path) == set()
    assert not (tmp_path / "opt/ambi/share/ambi").exists()


def test_the_environment_does_not_choose_what_clean_removes():
    need("make")
    planned = run("make", "-n", "-s", "clean", env={**PLAIN, "BUILD": "precious"}, check=True)
    assert planned.stdout == "rm -rf build\n"


def test_installed_tree_serves_pkg_config_and_can_be_moved(tmp_path):
    need("make")
    prefix = tmp_path / "Ann's tools"
    make_from_built("install", f"PREFIX={prefix}")
    check_with_pkg_config(prefix, tmp_path)
    check_with_cmake(prefix.rename(tmp_path / "moved here"), tmp_path)


def install_and_use(source, folder, *settings):
    make(source, "-j2", "install", f"PREFIX={folder / 'prefix'}", "CFLAGS=-O0", *settings)
    shutil.rmtree(source)
    check_with_pkg_config(folder / "prefix", folder)
    check_with_cmake(folder / "prefix", folder)


def test_a_checkout_may_lie_in_a_folder_of_any_name(tmp_path):
    need("make")
    folder = tmp_path / "Ann's kernels"
    folder.mkdir()
    for path in ROOT.iterdir():
        (folder / path.name).symlink_to(path)
    (folder / "built").symlink_to(BUILD)
    built = ["BUILD=built", "--old-file=built/ambi", "--old-file=all", "--old-file=test-programs"]
    goals = ["demo", "test", "PYTHON=echo"]
    result = run("make", "-s", *built, *goals, cwd=folder, env={**PLAIN, **ON_SIM}, check=True)
    assert "warning" not in result.stderr


def test_a_build_with_fast_math_is_refused():
    need("cc")
    result = run("cc", "-Ofast", "-Icompiler", "-fsyntax-only", "compiler/base/number.c")
    assert result.returncode and "without -ffast-math" in result.stderr


@pytest.mark.slow
def test_from_a_clone(tmp_path):
    need("git", ROOT / ".git")
    run("git", "clone", "--quiet", ROOT.as_uri(), tmp_path / "clone", check=True)
    install_and_use(tmp_path / "clone", tmp_path)


@pytest.mark.slow
def test_from_a_release(tmp_path):
    need("cc", "clang")
    make_from_built("dist")
    for kind in "source", "amalgamation":
        tarball = max(BUILD.glob(f"ambi-*-{kind}.tar.gz"), key=lambda path: path.stat().st_mtime)
        run("tar", "-xzf", tarball, "-C", tmp_path, check=True)
    source, single = sorted(tmp_path.iterdir())
    install_and_use(source, tmp_path, "BISON=false", "RE2C=false")

    strict = ["-Wall", "-Wextra", "-Werror"]
    run("clang", "-std=c11", *strict, "-fsyntax-only", "ambi.c", cwd=single, check=True)
    run("cc", *strict, "-c", "ambi.c", cwd=single, check=True)
    names = run("nm", "-g", "--defined-only", "-j", single / "ambi.o", check=True).stdout
    assert set(names.split()) == set((USER.parent / "exported_symbols.txt").read_text().split())
    libraries = ["-lm", "-ldl", "-pthread"]
    run("cc", "-I.", USER / "square.c", "ambi.o", *libraries, cwd=single, check=True)
    assert run(single / "a.out").stdout == "1 4 9\n"
