"""Python's signal handlers, which run during a host function."""

import io
import signal

import numpy as np
import pytest

import ambi
from harness import ROOT

device = ambi.Device("sim")
program = ambi.compile_file(ROOT / "tests/bindings/behaviours.ambi").on(device)
chatter = ambi.compile('host fn f(n: i64) { for i in n { print("{}", i); } }').f.on(device)


@pytest.fixture
def soon():
    """Runs a handler once the process has worked for a moment."""
    former = signal.getsignal(signal.SIGVTALRM)

    def arm(handler):
        signal.signal(signal.SIGVTALRM, handler)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)

    yield arm
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, former)


def time_out(*_):
    raise TimeoutError


def test_a_handler_s_exception_stops_a_launch(soon):
    x = device.zeros(1, np.uint32)
    for entry in (program.churn, program.churn_often):
        with pytest.raises(TimeoutError):
            soon(time_out)
            entry.launch(2**60, x)
        x.fill(7)
        entry.launch(2, x)
        assert x.item() == 67


def test_it_is_not_lost_while_the_function_prints(soon, monkeypatch):
    class Output(io.StringIO):
        def write(self, text):
            return len(text)

    monkeypatch.setattr("sys.stdout", Output())
    for _ in range(5):
        with pytest.raises(TimeoutError):
            soon(time_out)
            chatter(2**60)


def test_a_handler_that_returns_lets_the_call_go_on(soon):
    seen, x, rounds = [], np.uint32([0]), 3_000_000
    soon(lambda *_: seen.append(x[0]))
    program.churn(rounds, x)
    assert seen == [0] and x[0] == pow(3, rounds, 2**33) // 2


def test_a_handler_that_would_wait_for_the_call_is_refused(soon):
    x = device.zeros(1, np.uint32)
    for use in (x.numpy, device.wait, lambda: program.churn.launch(1, x)):
        with pytest.raises(RuntimeError, match="signal handler"):
            soon(lambda *_, use=use: use())
            program.churn(2**60, x)
