"""Version 1 of the reflection is a promise: a later release may only add members to it."""

import json
import re
from pathlib import Path

import pytest
from toolchains import emit

from harness import ROOT

SOURCE = Path("tests/emitted/reflected.ambi")


def only_members_of(sample, found):
    """`found` without the members that a later release has added."""
    if isinstance(sample, dict) and isinstance(found, dict):
        return {key: only_members_of(sample[key], found[key]) for key in found if key in sample}
    if isinstance(sample, list) and isinstance(found, list) and len(sample) == len(found):
        return [only_members_of(*pair) for pair in zip(sample, found)]
    return found


def test_the_sample_of_version_1_still_holds(tmp_path):
    sample = json.loads((ROOT / SOURCE).with_suffix(".json").read_text())
    _, found = emit(SOURCE, tmp_path, "opencl", "--assume", "aligned", "--assume", "distinct")
    assert only_members_of(sample, found) == sample


def members_of(value):
    if isinstance(value, dict):
        yield from value
        yield from (value[key] for key in ("pass", "kind") if key in value)
        value = list(value.values())
    for part in value if isinstance(value, list) else ():
        yield from members_of(part)


@pytest.mark.parametrize("target", ["cuda", "opencl"])
def test_the_manual_names_every_member(target, tmp_path):
    manual = (ROOT / "docs/generated-code.md").read_text()
    members = set(members_of(emit(SOURCE, tmp_path, target)[1]))
    assert members >= {"format", "fault_sites", "count", "reshape"}
    assert members - set(re.findall(r'[`".](\w+)(?=[`"])', manual)) == set()
