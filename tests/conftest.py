"""The one test runner: fixtures, the collector of cmocka programs, and the closing count."""

import functools
import os
import shutil
import tempfile

import pytest

from harness import AMBI, BUILD, ROOT, device_choices, missing, need_device, run


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_configure(config):
    """Keeps the user's settings and cache away from the tests."""
    for name in ("AMBI_DEVICE", "AMBI_CACHE", "AMBI_LOG"):
        os.environ.pop(name, None)
    if not hasattr(config, "workerinput"):
        folder = os.environ["AMBI_CACHE_DIR"] = tempfile.mkdtemp(prefix="ambi-test-cache-")
        config.add_cleanup(functools.partial(shutil.rmtree, folder, ignore_errors=True))


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def pytest_generate_tests(metafunc):
    """A test that takes `device` runs once on each, unless it lists its own."""
    marks = metafunc.definition.iter_markers("parametrize")
    if "device" in metafunc.fixturenames and not any("device" in mark.args[0] for mark in marks):
        metafunc.parametrize("device", device_choices(), indirect=True)


@pytest.fixture
def device(request):
    need_device(request.param)
    return request.param


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture(scope="session")
def ambi():
    """Runs the command: ambi("check", path, input=..., env=..., cwd=..., check=True)."""
    if not AMBI.exists():
        pytest.fail(f"{AMBI} is not built; run make", pytrace=False)
    return functools.partial(run, AMBI)


def run_cmocka(program, device_name):
    need_device(device_name)
    if not program.exists():
        pytest.fail(f"{program} is not built; run make test-programs", pytrace=False)
    result = run(program, env={"AMBI_DEVICE": device_name}, check=True)
    if "[       OK ]" not in result.stdout:
        missing(f"what {program.name} tests ({result.stdout.strip()[-200:]})")


class CmockaFile(pytest.File):
    """A unit program runs once, and an API program once on each device."""

    def collect(self):
        program = BUILD / self.path.relative_to(ROOT).with_suffix("")
        for name in device_choices() if self.path.parent.name == "api" else ["sim"]:
            yield CmockaRun.from_parent(self, name=name, program=program)


class CmockaRun(pytest.Item):
    def __init__(self, *, program, **options):
        super().__init__(**options)
        self.program = program
        self.funcargs = {}  # some plug-ins, if they are installed, fail on an item without it

    def runtest(self):
        run_cmocka(self.program, self.name)

    def reportinfo(self):
        return self.path, 0, f"{self.path.name} on {self.name}"


def pytest_collect_file(file_path, parent):
    if file_path.suffix == ".c" and file_path.parent in (ROOT / "tests/unit", ROOT / "tests/api"):
        return CmockaFile.from_parent(parent, path=file_path)
    return None


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or hasattr(config, "workerinput"):
        return
    passed, failed, errors, skipped = (
        len(reporter.stats.get(outcome, [])) for outcome in ("passed", "failed", "error", "skipped")
    )
    reporter.write_line(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
