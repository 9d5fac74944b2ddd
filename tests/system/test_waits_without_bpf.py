"""Time that perf's descriptors or /proc see only in part is made up, or marked."""

import os
import signal
from pathlib import Path

import pytest

import harness
from harness import records, rows, state, workload
from test_tasks import WITHOUT_BPF
from test_waits import on_one_cpu
from watching import Watch, add_up, total

NO_BPF = WITHOUT_BPF if os.geteuid() == 0 else []


def kernel_seconds(pid):
    """Its time on a CPU, and in run queues."""
    return [int(ns) / 1e9 for ns in Path(f"/proc/{pid}/schedstat").read_text().split()[:2]]


@pytest.fixture
def starved(spawn):
    spawn(*on_one_cpu(), workload("busy"))
    process = spawn(*on_one_cpu(), "nice", "-n", 19, workload("busy"))
    harness.wait_until(lambda: kernel_seconds(process.pid)[1] > 0.2)
    return process


@pytest.mark.alone
def test_a_starved_task_waits_in_every_interval(starved):
    for record in records("--view", "waits", "--pane", "task", "-p", starved.pid, "-n", 6,
                          "-I", 150, prefix=NO_BPF):
        row, = rows(record, "task")
        values = row["values"]
        assert values["runq_pct"] + values["cpu_pct"] == pytest.approx(100, abs=5)
        assert (values["runq_max_ns"] or 0) < 30e9


@pytest.mark.alone
def test_a_wait_that_may_be_open_is_not_exact(spawn):
    first, _ = (spawn(*on_one_cpu(), workload("busy")) for _ in range(2))
    for _ in range(4):
        record, = records("-M", "runq_pct", "-p", first.pid, "-n", 1, "-I", 200,
                          prefix=NO_BPF)
        row, = rows(record, "task")
        assert row["values"]["runq_pct"] > 30 and state(row, "runq_pct") == "estimated"


@pytest.mark.alone
def test_descriptors_give_a_task_that_only_switches_all_its_time(spawn):
    harness.need_perf()
    process = spawn(*on_one_cpu(), workload("pingpong"), 10**9)
    harness.wait_until(lambda: kernel_seconds(process.pid)[0] > 0.01)
    process.send_signal(signal.SIGSTOP)
    watch = Watch(spawn, "-p", process.pid, "-M", "cpu_s", prefix=NO_BPF)
    before = kernel_seconds(process.pid)[0]
    process.send_signal(signal.SIGCONT)
    harness.wait_until(lambda: kernel_seconds(process.pid)[0] > before + 0.5)
    process.send_signal(signal.SIGSTOP)
    watch.catch_up()
    last = watch.finish()
    assert last["task_source"] == "descriptors"
    assert total(last, "cpu_s") == pytest.approx(kernel_seconds(process.pid)[0] - before, rel=0.03)


@pytest.mark.alone
def test_polled_sleep_is_right_on_the_cpu_that_pmtop_uses():
    script = ("import time\nfor _ in range(400):\n time.sleep(0.002)\n"
              " end = time.thread_time() + 0.002\n while time.thread_time() < end: pass")
    last = records("--off-cpu", "--", "/usr/bin/python3", "-c", script,
                   prefix=[*on_one_cpu(), *NO_BPF])[-1]
    assert add_up(rows(last, "stack", wait="sleep"), "wait_ns") == pytest.approx(8.4e8, rel=0.25)
