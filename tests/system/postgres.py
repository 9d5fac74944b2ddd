"""Debian's PostgreSQL, only unpacked so that no service starts, and run as nobody."""

import contextlib
import os
import signal
import subprocess
import tempfile

import harness

QUIET = {"cwd": "/", "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@contextlib.contextmanager
def server(wrapper=(), synchronous="off"):
    """Gives the words that run pgbench against it, once pgbench's tables are there."""
    root = harness.CACHE / "postgres"
    subprocess.run([harness.ROOT / "src/dist/fetch.sh", harness.CACHE,
                    subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip(),
                    root, "postgresql-15+", "postgresql-client-15"], check=True)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        subprocess.run(["cp", "-a", root / "usr", folder], check=True)
        os.chown(folder, harness.NOBODY, harness.NOBODY)
        user = [*harness.unprivileged_prefix(), "env", f"PGHOST={folder}", "PGDATABASE=postgres",
                f"PGDATA={folder}/data", f"PATH={folder}/usr/lib/postgresql/15/bin:/usr/bin",
                f"LD_LIBRARY_PATH={folder}/usr/lib/{os.uname().machine}-linux-gnu"]
        subprocess.run([*user, "initdb", "--no-sync", "--locale=C"], check=True, **QUIET)
        with harness.started(*wrapper, *user, "postgres", "-k", folder, "-h", "", "-c",
                             f"synchronous_commit={synchronous}", **QUIET) as process:
            try:
                harness.wait_until(lambda: not subprocess.call([*user, "pgbench", "-i"], **QUIET))
                yield [*user, "pgbench", "-n"]
            finally:
                process.send_signal(signal.SIGQUIT)
                process.wait()
