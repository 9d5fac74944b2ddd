"""Task rows from each source, against workloads whose counts are known."""

import os
import re
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import harness
import pytest
from harness import records, rows, run, state, workload
from watching import Crew, Watch, add_up, beside_nested_task, notes, total, without_perf

WITHOUT_BPF = ["setpriv", "--bounding-set=-bpf,-sys_admin", "--inh-caps=-bpf,-sys_admin"]


@pytest.fixture(params=["bpf", "descriptors", "proc"])
def source(request):
    """A source's name, and the wrapper under which a whole-machine run must choose it."""
    if request.param == "bpf":
        harness.need_bpf()
        return "bpf", []
    if request.param == "proc":
        return "proc", without_perf()
    harness.need_perf()
    return "descriptors", WITHOUT_BPF if os.geteuid() == 0 else []


def test_short_lived_processes_get_their_cpu_time():
    harness.need_bpf()
    done = run("-j", "-a", "-I", 100, "-e", "cpu-clock", "--", "sh", "-c",
               f"echo $$ >&2; exec {workload('churn')} 300 1000 5000")
    parent, used_ns = map(int, done.stderr.split())
    briefs = rows(harness.parse_records(done.stdout)[-1], "task", comm="brief", ppid=parent)
    assert len(briefs) == 300 and all(row["exited"] for row in briefs)
    # The kernel's own figure leaves out time that a hypervisor took, so it can only be lower.
    assert 0.99 < add_up(briefs, "cpu-clock") / used_ns < 1.5


def test_task_rows_add_up_to_cpu_rows_and_those_to_the_clock(spawn):
    harness.need_bpf()
    spawn(workload("churn"), 100000, 1000, 5000)
    events = ["cpu-clock", "page-faults", "context-switches"]
    for record in records("-n", 3, "-d", 0.5, "-e", ",".join(events)):
        assert len(rows(record, "task", comm="[idle]")) <= 1
        for event in events:
            assert add_up(rows(record, "task"), event) == pytest.approx(
                add_up(rows(record, "cpu"), event), rel=0.005)
    last = records("-n", 3, "-d", 0.5, "--total", "-e", "cpu-clock")[-1]
    for row in rows(last, "cpu"):
        assert row["values"]["cpu-clock"] == pytest.approx(last["interval_s"] * 1e9, rel=0.02)


def test_what_bpf_counts_without_reading_equals_what_perf_reads(spawn):
    """Switches and time come from the hook itself; cs:k is the kernel's own counter."""
    harness.need_bpf()
    last = records("-a", "-e", "cs,cs:k", "--", workload("pingpong"), 20000)[-1]
    assert total(last, "cs", "cpu") >= 20000
    assert total(last, "cs", "cpu") == pytest.approx(total(last, "cs:k", "cpu"), rel=0.001)


def test_a_thread_that_never_switches_is_seen_in_every_interval(spawn):
    harness.need_bpf()
    spinner = spawn("sh", "-c", "while :; do :; done")
    for record in records("-n", 4, "-I", 200, "-M", "cpu_pct"):
        [row] = rows(record, "task", pid=spinner.pid)
        assert row["values"]["cpu_pct"] > 0


def test_a_process_is_the_sum_of_its_threads_even_those_that_came_and_went(spawn, source):
    name, prefix = source
    crew = Crew(spawn)
    crew.do("hire 3")
    watch = Watch(spawn, "-e", "page-faults", prefix=prefix)
    crew.do("touch 2000", "hire 2", "touch 2000", "fire 0", "hire 1", "touch 2000", "rename 7")
    watch.catch_up()
    last = watch.finish()
    [row] = rows(last, "task", pid=crew.pid)
    assert last["task_source"] == name
    assert (row["comm"], row["exited"]) == ("crew-7", False)
    assert 18000 <= row["values"]["page-faults"] < 18100


def test_no_fault_is_lost_or_repeated_as_busy_threads_get_counters_and_exit(spawn, source):
    """/proc and a thread's counters are never read at the same instant."""
    crew = Crew(spawn)
    crew.do("hire 4", "touch 1", "fire 0")
    watch = Watch(spawn, "-e", "page-faults", prefix=source[1])
    before = crew.faults()
    for _ in range(3):
        crew.do("hire 4", *["touch 4000"] * 20, "fire 0")
        watch.catch_up()
    [row] = rows(watch.finish(), "task", pid=crew.pid)
    assert row["values"]["page-faults"] == crew.faults() - before


def test_no_fault_is_repeated_when_a_thread_wakes_just_before_it_is_read(spawn, source):
    """Until the next tick, its time in /proc is that of a thread that still sleeps."""
    crew = Crew(spawn)
    crew.do("hire 2", "touch 1")
    watch = Watch(spawn, "-e", "page-faults", ms=10, prefix=source[1])
    before = crew.faults()
    for _ in range(60):
        crew.do("touch 500")
        time.sleep(0.013)
    watch.catch_up()
    [row] = rows(watch.finish(), "task", pid=crew.pid)
    assert row["values"]["page-faults"] == crew.faults() - before


@pytest.mark.alone
def test_a_scan_that_is_held_up_makes_no_task_faster(spawn, tmp_path):
    """strace delays the listing of /proc, which follows the timing of the interval."""
    if harness.sanitized():
        pytest.skip("the leak checker does not run under strace")
    spinner = spawn("sh", "-c", "while :; do :; done")
    found = records("-n", 6, "-I", 300, "--total", "-M", "cpu_pct,cpu_s", prefix=[
        "strace", "-o", tmp_path / "trace", "-P", "/proc", "-e", "trace=getdents64",
        "-e", "inject=getdents64:delay_enter=150ms:when=7+6",
        *(WITHOUT_BPF if os.geteuid() == 0 else [])])
    windows = []
    for record in found:
        [row] = rows(record, "task", pid=spinner.pid)
        assert row["values"]["cpu_pct"] < 115
        seconds = 100 * row["values"]["cpu_s"] / row["values"]["cpu_pct"]
        windows.append(seconds / record["interval_s"])
    assert max(windows) > 1.2


@pytest.mark.alone
def test_a_flush_that_is_held_up_makes_no_task_faster_or_slower(spawn, tmp_path):
    """strace delays the flush of one CPU after another: before the first, and between two."""
    harness.need_bpf()
    if harness.sanitized():
        pytest.skip("the leak checker does not run under strace")
    cpus = sorted(os.sched_getaffinity(0))
    spinners = [spawn("taskset", "-c", cpu, workload("busy")) for cpu in {cpus[0], cpus[-1]}]
    found = records("-n", 8, "-I", 300, "-M", "cpu_pct,runq_pct,sleep_pct", prefix=[
        "strace", "-o", tmp_path / "trace", "-e", "trace=bpf",
        "-e", f"inject=bpf:delay_enter=100ms:when=1+{os.cpu_count() + 1}"])
    assert len(re.findall("TEST_RUN.*DELAYED", (tmp_path / "trace").read_text())) >= 3
    for record in found:
        for spinner in spinners:
            [row] = rows(record, "task", pid=spinner.pid)
            assert row["values"]["cpu_pct"] < 101
            assert sum(row["values"].values()) == pytest.approx(100, abs=1)
            assert row["values"]["sleep_pct"] < 10


def test_threads_have_their_own_rows_and_names(spawn, source):
    crew = Crew(spawn)
    crew.do("hire 3")
    watch = Watch(spawn, "-H", "-e", "page-faults,context-switches", prefix=source[1])
    crew.do("touch 3000", "nap 50")
    watch.catch_up()
    hands = rows(watch.finish(), "task", pid=crew.pid, comm="hand")
    assert len({row["tid"] for row in hands}) == 3
    for row in hands:
        assert 3000 <= row["values"]["page-faults"] < 3020
        assert row["values"]["context-switches"] >= 50


@pytest.mark.parametrize("threads", [[], ["-H"]])
def test_p_counts_threads_made_before_and_after_attaching_once(spawn, source, threads):
    crew, other = Crew(spawn), Crew(spawn)
    crew.do("hire 4")
    watch = Watch(spawn, "-p", crew.pid, *threads, "-e", "page-faults", prefix=source[1])
    other.do("hire 1", "touch 5000")
    crew.do("touch 2000", "hire 3", "touch 2000")
    watch.catch_up()
    crew.do("touch 2000", "fire 0", "fork 9000")
    watch.catch_up()
    last = watch.finish()
    assert {row["pid"] for row in rows(last, "task")} == {crew.pid}
    assert 36000 <= total(last, "page-faults") < 36150
    assert "cpu" not in last["panes"]
    if threads and last["task_source"] == "descriptors":
        assert all(row["includes"] == "threads" for row in rows(last, "task"))


def test_t_counts_one_thread(spawn, source):
    crew = Crew(spawn)
    crew.do("hire 3")
    tid = max(int(name) for name in os.listdir(f"/proc/{crew.pid}/task") if int(name) != crew.pid)
    watch = Watch(spawn, "-t", tid, "-e", "page-faults", prefix=source[1])
    crew.do("touch 4000")
    watch.catch_up()
    [row] = rows(watch.finish(), "task")
    assert (row["pid"], row["tid"]) == (crew.pid, tid)
    assert 4000 <= row["values"]["page-faults"] < 4020


def test_a_sleeping_process_reads_an_exact_zero(spawn):
    harness.need_perf()
    crew = Crew(spawn)
    [row] = rows(records("-p", crew.pid, "-n", 2, "-I", 50, "-M", "cpu_pct")[-1], "task")
    assert (row["values"], row["quality"]) == ({"cpu_pct": 0}, {})


@pytest.mark.parametrize("option", ["-Hp", "-t"])
def test_a_named_thread_has_one_row_asleep_or_awake(spawn, source, option):
    crew = Crew(spawn)
    watch = Watch(spawn, option, crew.pid, "-e", "page-faults", prefix=source[1])
    [row] = rows(watch.catch_up(), "task")
    assert (row["tid"], row["values"], row["quality"]) == (crew.pid, {"page-faults": 0}, {})
    crew.do("touch 0")
    watch.catch_up()
    assert [row["tid"] for row in rows(watch.finish(), "task")] == [crew.pid]


def test_p_ends_with_the_process_and_keeps_its_last_counts(spawn):
    harness.need_perf()
    crew = Crew(spawn)
    watch = Watch(spawn, "-p", crew.pid, "-e", "page-faults")
    crew.do("hire 1", "touch 6000")
    crew.leave()
    assert watch.process.wait(timeout=30) == 0
    [row] = rows(watch.finish(), "task")
    assert row["exited"] and 6000 <= row["values"]["page-faults"] < 6100


def test_u_shows_one_users_tasks(spawn, source):
    harness.need_root()
    uid = 100000 + os.getpid()
    theirs, ours = Crew(spawn, ["setpriv", f"--reuid={uid}"]), Crew(spawn)
    watch = Watch(spawn, "-u", uid, "-e", "page-faults", prefix=source[1])
    for crew in theirs, ours:
        crew.do("hire 1", "touch 3000")
    watch.catch_up()
    [row] = rows(watch.finish(), "task")
    assert row["pid"] == theirs.pid and 3000 <= row["values"]["page-faults"] < 3100


def test_c_shows_what_ran_on_those_cpus(spawn, source):
    first, second = harness.need_cpus(2)[:2]
    here, there = (Crew(spawn, ["taskset", "-c", cpu]) for cpu in (first, second))
    for crew in here, there:
        crew.do("hire 1")
    watch = Watch(spawn, "-C", first, "-e", "page-faults", prefix=source[1])
    for crew in here, there:
        crew.do("touch 3000")
    watch.catch_up()
    last = watch.finish()
    assert [row["cpu"] for row in rows(last, "cpu")] == [first]
    assert 3000 <= add_up(rows(last, "task", pid=here.pid), "page-faults") < 3100
    assert not any(row["values"]["page-faults"] for row in rows(last, "task", pid=there.pid))


def test_out_of_descriptors_the_busiest_are_counted_and_the_rest_come_from_proc(spawn):
    harness.need_perf()
    crew = Crew(spawn)
    crew.do("hire 199")
    watch = Watch(spawn, "-p", crew.pid, "-e", "page-faults,minor-faults,cpu-migrations",
                  prefix=[*(WITHOUT_BPF if os.geteuid() == 0 else []), "prlimit", "--nofile=64:64"])
    crew.do("touch 200")
    note = notes(watch.catch_up())
    last = watch.finish()
    attached = int(note.split(" of 200 tasks")[0].split()[-1])
    assert 0 < attached < 64 and "ulimit -n" in note
    assert 39800 <= total(last, "page-faults") < 40200
    assert state(rows(last, "task")[0], "cpu-migrations") != "exact"


def test_a_reused_pid_is_another_task():
    harness.need_bpf()
    harness.need_namespaces()
    again = "echo 499 >/proc/sys/kernel/ns_last_pid; {} {};"
    script = "".join(again.format(workload("touch_pages"), n) for n in (5000, 9000)) + ":"
    last = records("-a", "-e", "page-faults", "--", "sh", "-c", script,
                   prefix=["unshare", "--pid", "--fork", "--mount-proc"])[-1]
    assert [round(row["values"]["page-faults"], -3) for row in rows(last, "task", pid=500)] == [
        9000, 5000]


def test_in_a_pid_namespace_ids_are_its_own_and_outsiders_are_unattributed(spawn):
    harness.need_bpf()
    harness.need_namespaces()
    spawn("sh", "-c", "while :; do :; done")
    last = records("-a", "-M", "cpu_pct", "--", "sleep", "0.3",
                   prefix=["unshare", "--pid", "--fork", "--mount-proc"])[-1]
    named = {row["comm"]: row["pid"] for row in rows(last, "task")}
    named.pop("[idle]", None)
    assert named == {"pmtop": 1, "sleep": 2, "[unattributed]": -1}


@pytest.mark.parametrize("scope", ["-Hp", "--pane cpu,task -t"])
def test_a_named_task_in_a_nested_pid_namespace_reads_no_false_zero(scope):
    harness.need_bpf()
    harness.need_namespaces()
    prefix = beside_nested_task(f"{scope} $id")
    record, = records("-n", 1, "-d", 1.5, "-M", "cpu_pct", prefix=prefix)
    [row] = rows(record, "task")
    assert row["comm"] == "busy" and row["values"]["cpu_pct"] > 5


@pytest.mark.alone
def test_the_bpf_path_opens_nothing_per_task_on_a_refresh(spawn, tmp_path):
    harness.need_bpf()
    if harness.sanitized():
        pytest.skip("the leak checker does not run under strace")
    sleepers = spawn(workload("sleepers"), 300, 0, 1000, stdout=subprocess.PIPE)
    sleepers.stdout.readline()

    def refreshes(*options):
        run("-H", "-n", 20, "-I", 20, *options,
            prefix=[harness.need_program("strace"), "-o", tmp_path / "calls"])
        calls = (tmp_path / "calls").read_text()
        return calls[calls.index("ppoll("):]

    default = refreshes()
    assert "getdents" not in default and f'"/proc/{sleepers.pid}/task' not in default
    # Resident memory is the one figure that is read for each process that ran.
    assert '/statm"' not in refreshes("-M", "cpu_pct,runq_pct,fault_rate")


def test_without_bpf_sleeping_threads_are_read_only_once_one_has_run(spawn, tmp_path):
    if harness.sanitized():
        pytest.skip("the leak checker does not run under strace")
    crew, calls = Crew(spawn), tmp_path / "calls"
    crew.do("hire 300", "touch 1")
    watch = Watch(spawn, "-H", "-p", crew.pid, "-e", "page-faults",
                  prefix=[harness.need_program("strace"), "-Do", calls, *without_perf()])
    hired = {row["tid"] for row in rows(watch.records[-1], "task")} - {crew.pid}
    watch.catch_up()
    began = calls.stat().st_size
    for _ in range(3):
        crew.do("rename 1")
        watch.catch_up()
    opened = re.findall(r'(\d+)/schedstat"', calls.read_text()[began:])
    # A tick that falls between two readings of the main thread costs one reading of all.
    assert len(hired) == 300 and 0 < len(opened) < 3 * 300
    crew.do("touch 40")
    watch.catch_up()
    last = watch.finish()
    for tid in hired:
        assert 40 <= rows(last, "task", tid=tid)[0]["values"]["page-faults"] <= 43


@pytest.mark.alone
def test_more_tasks_than_the_table_holds_are_unattributed_and_mark_a_narrowed_scope(tmp_path):
    harness.need_bpf()
    if resource.getrlimit(resource.RLIMIT_NPROC)[0] in range(20000):
        pytest.skip("needs many threads")
    threads = int(Path("/proc/loadavg").read_text().split("/")[1].split()[0])
    count = 65536 + 3 * threads + 320 * os.cpu_count() + 4000
    narrowed = harness.command("-j", "-o", tmp_path / "narrowed", "-a", "-u", os.getuid(),
                               "-d", 600, "--group-by", "comm", "-e", "page-faults")
    record, _ = records("-a", "-d", 600, "--group-by", "comm", "-e", "cpu-clock,page-faults", "--",
                        *narrowed, "--", "env", "--ignore-signal=CHLD", workload("zombies"), count,
                        100)
    assert "more tasks ran than the table" in notes(record)
    assert add_up(rows(record, "task", group="[unattributed]"), "page-faults") > 0
    for row in rows(record, "cpu"):
        assert row["values"]["cpu-clock"] == pytest.approx(record["interval_s"] * 1e9, rel=0.02)
    last = harness.parse_records((tmp_path / "narrowed").read_text())[-1]
    assert "more tasks ran than the table" in notes(last)
    assert harness.state(last["panes"]["task"]["total"], "page-faults") == "estimated"


def test_sums_without_bpf_say_that_they_miss_short_lived_tasks(spawn):
    spawn(workload("user_loop"), 10**9)
    record, = records("-n", 1, "-d", 0.2, "--pane", "task,cgroup", "-M", "cpu_pct",
                      unprivileged=True)
    for pane in "task", "cgroup":
        assert harness.state(record["panes"][pane]["total"], "cpu_pct") == "estimated"
    assert harness.state(rows(record, "cgroup")[0], "cpu_pct") == "estimated"
    assert harness.state(rows(record, "task")[0], "cpu_pct") == "exact"


def test_a_process_that_proc_has_forgotten_is_not_counted(spawn):
    crew = Crew(spawn)
    watch = Watch(spawn, "-p", crew.pid, "-e", "page-faults", prefix=without_perf())
    watch.process.send_signal(signal.SIGSTOP)
    crew.do("hire 1", "touch 4000")
    crew.leave()
    watch.process.send_signal(signal.SIGCONT)
    row, = rows(watch.finish(), "task")
    assert row["exited"] and harness.state(row, "page-faults") in ("not_counted", "estimated")


def test_cpus_are_counted_without_sysfs(spawn, tmp_path):
    harness.need_bpf()
    spawn(workload("user_loop"), 10**9)
    record, = records("-n", 1, "-d", 0.2, "--sysfs", tmp_path, "-M", "cpu_pct")
    assert len(rows(record, "cpu")) == os.cpu_count()
    assert total(record, "cpu_pct", "cpu") > 50 / os.cpu_count()


def test_a_process_whose_second_thread_execs_has_exited_in_the_end():
    harness.need_bpf()
    script = ("import os, threading, time\n"
              "threading.Timer(0.02, os.execlp, ['true', 'true']).start()\n"
              "time.sleep(60)")
    last = records("-a", "-d", 60, "-M", "cpu_pct", "--", "sh", "-c", '"$0" -c "$1"; sleep 0.1',
                   sys.executable, script)[-1]
    assert rows(last, "task", comm="true") and not rows(last, "task", comm="true", exited=False)
