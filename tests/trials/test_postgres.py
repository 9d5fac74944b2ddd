"""The walk-through of doc/waiting.md: PostgreSQL under pgbench, made slow in three ways."""

import re
import subprocess

import pytest

import harness
import postgres
from terminal import Terminal
from test_waits import quota  # noqa: F401


@pytest.fixture
def database(cleanup):
    """Starts a server behind a wrapper, and pgbench."""
    harness.need_bpf()
    harness.need_root()

    def start(wrapper, synchronous, *load):
        pgbench = cleanup.enter_context(postgres.server(wrapper, synchronous))
        cleanup.enter_context(harness.started(*pgbench, "-T", 600, *load, **postgres.QUIET))
        harness.wait_until(lambda: "[local]" in subprocess.check_output(["ps", "-eo", "args"],
                                                                        text=True))

    return start


def first_screen(finding):
    with Terminal(harness.command()) as terminal:
        print(terminal.wait_for(re.compile(f"● {finding}"), timeout=3))


def test_a_cpu_quota(quota, database):  # noqa: F811
    database(quota, "off", "-S", "-c", 2)
    first_screen("throttled: postgres")


def test_a_busy_neighbour(database, spawn):
    one_cpu = ["taskset", "-c", harness.need_cpus(2)[-1]]
    database(one_cpu, "off", "-S", "-c", 1)
    spawn(*one_cpu, "sh", "-c", "exec xz </dev/urandom >/dev/null")
    first_screen("starved: postgres.*xz takes")


def test_synchronous_commits(database):
    database([], "on", "-N", "-c", 1)
    first_screen("waits on disk: postgres")
