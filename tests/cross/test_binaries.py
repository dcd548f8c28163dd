"""What can be seen of the binaries for macOS, which nothing here runs, and the wheels for Linux."""

import pytest
from emulated import CROSS, SQUARES, SUM, TOOLS, install_wheel

from harness import ROOT, run


@pytest.mark.parametrize("arch", ["arm64", "x86_64"])
def test_macos_exports_the_api_and_needs_only_the_system(arch):
    folder = CROSS / f"macos-{arch}"
    listing = ("llvm-objdump-15", "--macho")
    exports = run(*listing, "--exports-trie", folder / "libambi.dylib", check=True).stdout.split()
    names = {word[1:] for word in exports if word.startswith("_") and not word.startswith("__")}
    assert names == set((ROOT / "tests/packaging/exported_symbols.txt").read_text().split())
    needed = run(*listing, "--dylibs-used", folder / "ambi", check=True).stdout.splitlines()[1:]
    assert [line.split()[0] for line in needed] == ["/usr/lib/libSystem.B.dylib"]


@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_a_wheel_keeps_to_manylinux(arch):
    (wheel,) = CROSS.glob(f"wheels/ambi-*-manylinux_2_28_{arch}.whl")
    verdict = " ".join(run(TOOLS / "host/bin/auditwheel", "show", wheel, check=True).stdout.split())
    tags = [f'platform tag: "manylinux_2_{minor}_{arch}"' for minor in range(17, 29)]
    assert any(tag in verdict for tag in tags), verdict


def test_the_wheel_for_x86_runs(tmp_path):
    example = install_wheel("manylinux_2_28_x86_64", tmp_path / "site")
    options = {"cwd": tmp_path, "env": {"PYTHONPATH": tmp_path / "site"}, "check": True}
    assert run(TOOLS / "linux-x86_64/bin/python3", "-", input=example, **options).stdout == SQUARES
    assert run(tmp_path / "site/bin/ambi", *SUM, **options).stdout == "result = 6\n"
