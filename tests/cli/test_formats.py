"""What version 1 of each of the command's formats looked like, which every release must honour.

The files in formats/ were written by the first release from sample.ambi. Never rewrite one: a new
version gets new files beside them.
"""

import json
import re

import pytest
from cli_support import C_FLAGS

from harness import ROOT, need, run

FORMATS = ROOT / "tests/cli/formats"
CALL = ["sample.ambi", "pick", "at=[0]", "cells=ones:1", "gain=2", "--device", "sim"]
REPORTS = {
    "devices": [],
    "check": ["sample.ambi", "absent.ambi", "--checks"],
    "bench": [*CALL, "--runs", "1"],
    "tune": [*CALL, "--runs", "1"],
    "cache": [],
}


def assert_extends(new, old, place):
    """Each key is still there with its type. A list's last items are compared."""
    if old is None:
        return
    assert type(new) is type(old), place
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{place}.{key}"
            assert_extends(new[key], value, f"{place}.{key}")
    elif isinstance(old, list) and old:
        for new_item, old_item in zip(new[-len(old) :], old, strict=True):
            assert_extends(new_item, old_item, f"{place}[]")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "sample.ambi").write_bytes((FORMATS / "sample.ambi").read_bytes())
    return tmp_path


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_keeps_its_keys(ambi, folder, name):
    old = json.loads((FORMATS / f"{name}-1.json").read_text())
    settings = {"AMBI_CACHE": None, "AMBI_CACHE_DIR": folder}
    new = json.loads(ambi(name, *REPORTS[name], "--json", cwd=folder, env=settings).stdout)
    assert (new["format"], new["version"]) == (f"ambi-{name}", 1)
    assert_extends(new, old, name)


def test_an_old_tuning_file_applies(ambi, folder):
    words = [*REPORTS["bench"], "--tuning", FORMATS / "sample-1.tuning"]
    assert ambi("bench", *words, cwd=folder, check=True).stdout.startswith("pick[2] on sim")


def test_a_header_declares_what_it_did(ambi, folder):
    def declarations(text):
        pattern = r"^#define .*?$|^typedef struct .*?^}|^static inline .*?{"
        return set(re.findall(pattern, text, re.MULTILINE | re.DOTALL))

    old = declarations((FORMATS / "sample-1.h.txt").read_text())
    ambi("build", "sample.ambi", "-o", "sample.h", cwd=folder, check=True)
    assert len(old) == 7
    assert old <= declarations((folder / "sample.h").read_text())


def test_an_old_header_runs(folder):
    need("cc")
    main = """
int main(void) {
    const sample_Cell cells[] = {{1, {2, 3}}, {4, {5, 6}}};
    const int32_t at[] = {1};
    float y[1];
    ambi_device *device;
    ambi_program *program;
    if (ambi_device_open("sim", &device, NULL) || sample_load(&program, NULL) ||
        sample_pick(device, program, at, cells, 7, y, 1, 2, NULL))
        return 1;
    return (int)y[0];
}
"""
    (folder / "main.c").write_text((FORMATS / "sample-1.h.txt").read_text() + main)
    run("cc", "main.c", *C_FLAGS, cwd=folder, check=True)
    assert run(folder / "a.out").returncode == 42
