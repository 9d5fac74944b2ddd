"""The walk-through of doc/waiting.md: PostgreSQL under pgbench, made slow in three ways."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

import harness
from terminal import Terminal
from test_waits import quota  # noqa: F401


@pytest.fixture
def database(cleanup):
    """Starts a server behind a wrapper, and pgbench. It is only unpacked, so no service starts."""
    harness.need_bpf()
    harness.need_root()
    root, arch = harness.CACHE / "postgres", os.uname().machine
    subprocess.run([harness.ROOT / "src/dist/fetch.sh", harness.CACHE,
                    subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip(),
                    root, "postgresql-15+", "postgresql-client-15"], check=True)
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
    subprocess.run(["cp", "-a", root / "usr", folder], check=True)
    os.chown(folder, harness.NOBODY, harness.NOBODY)
    user = [*harness.unprivileged_prefix(), "env", f"PGHOST={folder}", "PGDATABASE=postgres",
            f"LD_LIBRARY_PATH={folder}/usr/lib/{arch}-linux-gnu",
            f"PATH={folder}/usr/lib/postgresql/15/bin:/usr/bin"]
    quiet = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    def start(wrapper, synchronous, *load):
        subprocess.run([*user, "initdb", "--no-sync", "--locale=C", "data"], check=True, **quiet)
        server = cleanup.enter_context(harness.started(
            *wrapper, *user, "postgres", "-D", "data", "-k", folder, "-h", "", "-c",
            f"synchronous_commit={synchronous}", **quiet))
        cleanup.callback(server.wait)
        cleanup.callback(server.send_signal, 3)
        harness.wait_until(lambda: not subprocess.call([*user, "pgbench", "-i"], **quiet))
        cleanup.enter_context(harness.started(*user, "pgbench", "-n", "-T", 600, *load, **quiet))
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
