"""With little or no privilege pmtop still shows a live table, and never a false zero."""

import errno
import shutil
import subprocess

import harness
import pytest
from harness import records, rows, run, state, workload
from watching import Crew, Watch, notes, total, without_perf


@pytest.mark.parametrize("refusal", [errno.EPERM, errno.ENOSYS])
def test_with_perf_forbidden_the_table_is_live_labelled_and_says_how_to_get_more(spawn, refusal):
    spinner = spawn("sh", "-c", "while :; do :; done")
    prefix = without_perf(refusal)
    [record] = records("-n", 1, "-d", 0.5, unprivileged=True, prefix=prefix)
    [row] = rows(record, "task", pid=spinner.pid)
    assert record["task_source"] == "proc"
    assert row["values"]["cpu_pct"] > 1 and row["values"]["switch_rate"] is not None
    assert total(record, "cpu_pct", "cpu") > 0
    assert total(record, "fault_rate", "cpu") is None
    note = notes(record)
    assert len(record["notes"]) == 1 and "seccomp" in note
    text = run("-n", 1, "-I", 50, unprivileged=True, prefix=prefix).stdout
    assert "tasks from proc" in text and note in text


def test_context_switches_are_never_a_false_zero(spawn):
    crew = Crew(spawn, harness.unprivileged_prefix())
    crew.do("hire 2")
    watch = Watch(spawn, "-p", crew.pid, "-e", "context-switches,cpu-migrations", unprivileged=True)
    crew.do("nap 100", "hire 1", "nap 100")
    watch.catch_up()
    [row] = rows(watch.finish(), "task")
    assert 500 <= row["values"]["context-switches"] < 1000
    if harness.paranoid() >= 2:
        assert (row["values"]["cpu-migrations"], state(row, "cpu-migrations")) == (None, "denied")


def test_a_commands_switches_come_from_the_kernels_own_figures():
    last = records("-e", "context-switches", "--", workload("pingpong"), 5000,
                   unprivileged=True)[-1]
    assert 5000 <= total(last, "context-switches") < 22000


def test_a_count_limited_to_user_mode_says_so():
    harness.need_perf(unprivileged=True)
    if harness.paranoid() < 2:
        pytest.skip("kernel mode may be counted here")
    [row] = rows(records("-e", "page-faults", "--", workload("touch_pages"), 5000,
                         unprivileged=True)[-1], "task")
    assert 5000 <= row["values"]["page-faults"] < 5200
    assert "user mode only" in row["quality"]["page-faults"]["reason"]


def test_with_perf_forbidden_a_command_is_counted_with_its_children():
    script = f"{workload('touch_pages')} 10000; sleep 0.1; {workload('touch_pages')} 10000; exit 5"
    last = records("-I", 20, "-e", "page-faults,cpu-migrations", "--", "sh", "-c", script, status=5,
                   prefix=without_perf())[-1]
    [row] = rows(last, "task")
    assert 20000 <= row["values"]["page-faults"] < 20600
    assert (state(row, "page-faults"), state(row, "cpu-migrations")) == ("estimated", "denied")


def test_another_users_task_has_the_figures_of_proc_and_the_rest_is_denied(spawn):
    harness.need_root()
    crew = Crew(spawn)
    watch = Watch(spawn, "-p", crew.pid, "-e", "page-faults,alignment-faults", unprivileged=True)
    crew.do("hire 1", "touch 4000")
    watch.catch_up()
    [row] = rows(watch.finish(), "task")
    assert 4000 <= row["values"]["page-faults"] < 4100
    assert (row["values"]["alignment-faults"], state(row, "alignment-faults")) == (None, "denied")


@pytest.fixture
def unreadable():
    """The kernel drops a task's counters when it runs a program that it may not read."""
    harness.need_root()
    harness.need_perf(unprivileged=True)

    def make(name):
        path = harness.workload(name).with_name(f"secret_{name}")
        shutil.copy(harness.workload(name), path)
        path.chmod(0o711)
        return path

    return make


def test_a_command_whose_counters_are_dropped_reads_no_false_zero(unreadable):
    last = harness.records("-e", "page-faults,alignment-faults", "--", unreadable("touch_pages"),
                           50000, unprivileged=True)[-1]
    row, = harness.rows(last, "task")
    assert 50000 <= row["values"]["page-faults"] < 50200
    assert harness.state(row, "page-faults") == "estimated"
    assert "set-id or unreadable" in row["quality"]["alignment-faults"]["reason"]


def test_a_process_whose_counters_are_dropped_falls_back_to_proc(spawn, unreadable):
    shell = spawn(*harness.unprivileged_prefix(), "sh", "-c",
                  f"echo; read go; exec {unreadable('user_loop')} 1000000000",
                  stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    shell.stdout.readline()
    watch = Watch(spawn, "-p", shell.pid, "-M", "cpu_pct", unprivileged=True)
    shell.stdin.close()
    harness.wait_until(lambda: total(watch.next(), "cpu_pct") > 10, timeout=10)
    watch.finish()


def test_a_command_outside_the_scope_is_not_counted():
    harness.need_root()
    last = harness.records("-u", "root", "-e", "page-faults", "--", "true", unprivileged=True)[-1]
    assert harness.rows(last, "task") == []
