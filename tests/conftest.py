"""What keeps a run of the tests from hanging, or from leaving anything behind."""

import contextlib
import signal

import pytest

pytest.register_assert_rewrite("harness")

import harness  # noqa: E402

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


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def spawn(cleanup):
    """spawn(*words, **popen_options) starts a process that ends with the test."""
    return lambda *words, **options: cleanup.enter_context(harness.started(*words, **options))
