"""ambi.hpp, and the version macros."""

import pytest
from cli_support import C_FLAGS

from harness import ROOT, need, run


@pytest.mark.slow
def test_cpp_wrapper_releases_all_that_it_makes(ambi, tmp_path):
    need("c++")
    user, source = tmp_path / "user", ROOT / "tests/cli/wrapper_user.cpp"
    run("c++", "-std=c++17", "-fsanitize=leak", source, "-o", user, *C_FLAGS, check=True)
    version = ambi("--version", check=True).stdout.split()[1]
    assert run(user, check=True).stdout == f"{version} {version}\n13 26 0.5\n3\n2\n4\n8 11"
