"""A pmtop that keeps running while a test acts, and a workload that acts when told."""

import contextlib
import datetime
import errno
import signal
import subprocess
from pathlib import Path

import harness


class Crew:
    """tests/workloads/crew.c"""

    def __init__(self, spawn, prefix=()):
        self.process = spawn(*prefix, harness.workload("crew"), stdin=subprocess.PIPE,
                             stdout=subprocess.PIPE, text=True, bufsize=1)
        self.pid = self.process.pid
        self.do("hire 0")

    def do(self, *orders):
        for order in orders:
            self.process.stdin.write(order + "\n")
            assert self.process.stdout.readline() == "done\n"

    def faults(self):
        """By the kernel's own accounts."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().split()
        return int(fields[9]) + int(fields[11])

    def leave(self):
        self.process.stdin.close()
        assert self.process.wait() == 0


class Watch:
    """`pmtop -j --total ARGS`, counting by the time that this returns."""

    def __init__(self, spawn, *args, env=None, ms=100, **options):
        self.process = spawn(*harness.command("-j", "--total", "-I", ms, *args, **options),
                             env=env,
                             stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.records = []
        self.next()

    def next(self):
        line = self.process.stdout.readline().decode()
        assert line, self.process.stderr.read().decode()
        self.records += harness.parse_records(line)
        return self.records[-1]

    def catch_up(self):
        """Reads on to an interval that began after now."""
        now = datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%f")
        while self.records[-1]["time"] <= now:
            self.next()
        return self.next()

    def finish(self):
        """Interrupts it, and returns the total record."""
        with contextlib.suppress(ProcessLookupError):
            self.process.send_signal(signal.SIGINT)
        self.records += harness.parse_records(self.process.stdout.read().decode())
        errors = self.process.stderr.read().decode()
        assert self.process.wait() == 0, errors
        assert errors == ""
        assert self.records[-1]["kind"] == "total"
        return self.records[-1]


def notes(record):
    return " ".join(note["text"] for note in record.get("notes", []))


def without_perf(refusal=errno.EPERM):
    return [harness.workload("without_perf"), refusal]


def beside_nested_task(options=""):
    """A prefix: a pid namespace, within which another holds a busy task whose pid is `$id`."""
    return ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-c",
            f"unshare --pid --fork {harness.workload('busy')} & "
            "until id=$(grep -sl '^busy$' /proc/[0-9]*/comm | cut -d/ -f3) && [ $id ]; do :; done; "
            f'"$@" {options}', "sh"]


def total(record, column, pane="task"):
    return record["panes"][pane]["total"]["values"][column]


def add_up(rows, column):
    return sum(row["values"][column] for row in rows)
