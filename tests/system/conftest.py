import contextlib

import pytest

pytest.register_assert_rewrite("harness")

import harness  # noqa: E402
from terminal import Terminal  # noqa: E402


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def spawn(cleanup):
    """spawn(*words, **popen_options) starts a process that ends with the test."""
    return lambda *words, **options: cleanup.enter_context(harness.started(*words, **options))


@pytest.fixture
def terminal(cleanup):
    """terminal(words, width=, height=, env=) runs any command in a Terminal."""
    return lambda words, **options: cleanup.enter_context(Terminal(words, **options))


@pytest.fixture
def screen(terminal):
    """screen(*options, width=, height=, env=, binary=, unprivileged=) runs pmtop in a Terminal."""
    def start(*args, binary=harness.PMTOP, unprivileged=False, **options):
        return terminal(harness.command(*args, binary=binary, unprivileged=unprivileged), **options)

    return start
