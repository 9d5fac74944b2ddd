import pytest

import harness
from terminal import Terminal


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
