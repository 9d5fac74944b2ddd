"""What keeps a run of the system or lab tests from hanging."""

import signal

import pytest

DEADLINE_S = 600

# A shell's background job, or nohup, would hand these down as ignored, and pmtop respects that.
for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP:
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def deadline():
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"still running after {DEADLINE_S} s"))
    signal.alarm(DEADLINE_S)
    yield
    signal.alarm(0)
