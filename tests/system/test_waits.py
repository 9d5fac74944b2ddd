"""Who a task is, where its time goes when it does not run, and which task gets a verdict."""

import os
import pwd
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

import harness
from harness import records, rows, run, state, workload
from test_screen import expect
from test_tasks import source  # noqa: F401
from watching import Crew, Watch, total

PARTS = ["cpu_pct", "runq_pct", "blocked_pct", "sleep_pct"]
WAITING = {"starved", "throttled", "waits on disk", "waits on a lock", "growing"}


@pytest.fixture
def waiter(spawn, tmp_path):
    def start(how, *prefix):
        process = spawn(*prefix, workload("waiter"), how, stdout=subprocess.PIPE, cwd=tmp_path)
        process.stdout.readline()
        return process

    return start


def on_one_cpu():
    return ["taskset", "-c", harness.need_cpus(1)[-1]]


def pids(*processes):
    return ",".join(str(process.pid) for process in processes)


def verdicts(record):
    return {row["pid"]: row["verdict"] for row in rows(record, "task")
            if row.get("verdict") in WAITING}


def await_verdicts(wanted, *args, **options):
    """Whatever else runs on the machine can starve the innocent for a moment, and truly so."""
    seen = []
    harness.wait_until(lambda: seen.append(verdicts(records(*args, **options)[-1]))
                       or seen[-1] == wanted, lambda: f"{wanted}, not {seen}", timeout=10)


def test_a_row_says_whose_task_it_is(spawn, source):  # noqa: F811
    task = spawn(*harness.unprivileged_prefix(), "sleep", "1000.5")
    harness.wait_until(lambda: "nanosleep" in Path(f"/proc/{task.pid}/wchan").read_text())
    uid = Path(f"/proc/{task.pid}").stat().st_uid
    row, = rows(records("-n", 1, "-d", 0.05, "-p", task.pid, prefix=source[1])[0], "task")
    assert [row[key] for key in ("ppid", "uid", "user", "state")] == [
        os.getpid(), uid, pwd.getpwuid(uid).pw_name, "S"]
    resident_kb = re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{task.pid}/status").read_text())[1]
    assert row["values"]["rss_bytes"] == pytest.approx(1024 * int(resident_kb), rel=0.2)


def test_arguments_leave_only_with_the_option(spawn, tmp_path):
    task = spawn("sh", "-c", "sleep 1000; true", "s3cret")
    harness.wait_until(lambda: b"s3cret" in Path(f"/proc/{task.pid}/cmdline").read_bytes())
    watch = ["-n", 1, "-d", 0.05, "-p", task.pid]
    for name in "text", "csv", "json", "html":
        assert "s3cret" not in run("--format", name, *watch, "--record", tmp_path / name).stdout
        assert "s3cret" not in run("-j", "--cmdline", "--replay", tmp_path / name).stdout
        assert "s3cret" in run("--format", name, *watch, "--cmdline").stdout
    assert "s3cret" not in run("--format", "prometheus", *watch, "--cmdline", status=None).stdout


def test_a_command_line_follows_an_exec_that_keeps_the_name(spawn, source):  # noqa: F811
    task = spawn("sh", "-c", 'read x; exec sh -c "read x" SECOND', "FIRST", stdin=subprocess.PIPE,
                 bufsize=0)
    watch = Watch(spawn, "-p", task.pid, "--cmdline", prefix=source[1])
    assert rows(watch.next(), "task")[0]["cmdline"].endswith("FIRST")
    task.stdin.write(b"\n")
    harness.wait_until(lambda: "FIRST" not in Path(f"/proc/{task.pid}/cmdline").read_text())
    assert rows(watch.catch_up(), "task")[0]["cmdline"] == "sh -c read x SECOND"


def test_a_name_takes_in_later_processes(spawn, source, tmp_path):  # noqa: F811
    program = tmp_path / f"n{os.getpid()}-with-a-long-name"
    program.symlink_to(workload("busy"))
    first = spawn(program)
    watch = Watch(spawn, "-p", program.name, prefix=source[1])
    second = spawn(program)
    harness.wait_until(lambda: {row["pid"] for row in rows(watch.next(), "task")
                                if row["pid"] > 0} == {first.pid, second.pid})


@pytest.mark.parametrize("children", [[], ["--children"]])
def test_a_scope_means_the_same_in_every_pane(spawn, children):
    harness.need_bpf()
    crew = Crew(spawn)
    watch = Watch(spawn, "-p", crew.pid, *children, "--pane", "task,function", "-e", "page-faults")
    crew.do("hire 1", "touch 3000", "fork 9000")
    watch.catch_up()
    last = watch.finish()
    for pane in "task", "function":
        assert total(last, "page-faults", pane) == pytest.approx(12000 if children else 3000,
                                                                 abs=150)


def test_groups_of_a_command_and_of_its_replay(tmp_path):
    harness.need_bpf()
    script = f"for i in 1 2 3; do {workload('touch_pages')} 2000; done"
    live = records("--group-by", "comm", "-e", "page-faults", "--record", tmp_path / "r", "--",
                   "sh", "-c", script)[-1]
    for record in live, records("--group-by", "comm", "--replay", tmp_path / "r")[-1]:
        row, = rows(record, "task", group="touch_pages")
        assert row["tasks"] == 3 and 6000 <= row["values"]["page-faults"] < 6400
    assert re.search(r"\n +3 .*ms +touch_pages", run("--", "sh", "-c", script).stderr)


def test_joined_recordings_list_a_process_once(spawn, tmp_path):
    task = spawn(workload("busy"))
    for name in "ab":
        run("-p", task.pid, "-n", 1, "-d", 0.05, "--record", tmp_path / name)
    joined = (tmp_path / "a").read_bytes() + (tmp_path / "b").read_bytes()
    assert len(rows(records("--replay", "-", "--total", input=joined)[-1], "task")) == 1


def test_each_threads_time_adds_up_and_agrees_with_schedstat(spawn, waiter):
    harness.need_bpf()
    busy = [spawn(*on_one_cpu(), workload("busy")) for _ in range(3)]
    others = [waiter(how) for how in ("naps", "lock", "blocked")]

    def stopped_wait_ns():
        busy[0].send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, busy[0].pid, os.WSTOPPED)
        return int(Path(f"/proc/{busy[0].pid}/schedstat").read_text().split()[1])

    before = stopped_wait_ns()
    watch = Watch(spawn, "-H", "-p", pids(*busy, *others), "-M",
                  ",".join([*PARTS, "waited=os.runq_ns"]))
    busy[0].send_signal(signal.SIGCONT)
    time.sleep(1.5)
    waited = stopped_wait_ns() - before
    watch.catch_up()
    row, = rows(watch.finish(), "task", tid=busy[0].pid)
    assert row["values"]["waited"] == pytest.approx(waited, rel=0.01)
    for record in watch.records[:-1]:
        for row in (row for row in rows(record, "task") if row.get("tid", -1) > 0):
            # The kernel's clocks for a CPU and pmtop's own are read microseconds apart.
            assert sum(row["values"][part] for part in PARTS) == pytest.approx(100, abs=5), row


@pytest.mark.parametrize("how, expected", [("rwlock", "estimated"), ("pool", "exact")])
def test_no_lock_wait_is_exact_only_where_none_is_possible(waiter, how, expected):
    harness.need_bpf()
    last = records("-M", "lock_wait_pct", "-p", waiter(how).pid, "-n", 3, "-I", 100)[-1]
    assert state(rows(last, "task")[0], "lock_wait_pct") == expected


def test_a_thread_that_stays_blocked_has_a_row(waiter):
    harness.need_bpf()
    blocked, pool = waiter("blocked"), waiter("pool")
    time.sleep(0.2)
    last = records("-n", 2, "-d", 0.2, "--view", "waits")[-1]
    row, = rows(last, "task", pid=blocked.pid)
    assert row["state"] == "D" and row["values"]["blocked_pct"] == pytest.approx(100, abs=1)
    assert state(row, "blocked_pct") == "exact" and not rows(last, "task", pid=pool.pid)


@pytest.mark.alone
def test_a_thread_that_is_woken_and_never_gets_its_cpu(spawn):
    harness.need_bpf()
    harness.need_root()
    harness.need_cpus(2)
    victim = spawn(*on_one_cpu(), "chrt", "-f", 1, "cat", stdin=subprocess.PIPE,
                   stdout=subprocess.PIPE, bufsize=0)

    def echo():
        victim.stdin.write(b"x")
        assert victim.stdout.read(1)
        harness.wait_until(lambda: "(cat) S" in Path(f"/proc/{victim.pid}/stat").read_text())
        return int(Path(f"/proc/{victim.pid}/schedstat").read_text().split()[1])

    before = echo()
    watch = Watch(spawn, "-M", "runq_pct,waited=os.runq_ns",
                  prefix=["taskset", "-c", harness.need_cpus(2)[0]])
    spawn(*on_one_cpu(), "chrt", "-f", 2, workload("nested"), "plain", 800)
    time.sleep(0.25)
    waited = echo() - before
    watch.catch_up()
    row, = rows(watch.finish(), "task", pid=victim.pid)
    assert row["values"]["waited"] == pytest.approx(waited, rel=0.01) and waited > 3e8
    assert any(row["values"]["runq_pct"] > 99 and row["state"] == "R"
               for record in watch.records for row in rows(record, "task", pid=victim.pid))


def test_a_task_that_only_switches_has_the_kernels_counts(spawn):
    def kernel_counts():
        text = Path(f"/proc/{task.pid}/status").read_text()
        asleep, preempted = map(int, re.findall(r"ctxt_switches:\s*(\d+)", text))
        return {"switches": asleep + preempted, "preempted": preempted}

    def stop():
        task.send_signal(signal.SIGSTOP)
        harness.wait_until(lambda: Path(f"/proc/{task.pid}/stat").read_text().split()[2] == "T")
        watch.catch_up()

    harness.need_bpf()
    task = spawn(*on_one_cpu(), "sh", "-c", f"kill -STOP $$; exec {workload('pingpong')} 999999999")
    os.waitid(os.P_PID, task.pid, os.WSTOPPED)
    watch = Watch(spawn, "-M", "runq_pct,switches=cs,preempted=os.preemptions")
    before = kernel_counts()
    task.send_signal(signal.SIGCONT)
    harness.wait_until(lambda: kernel_counts()["switches"] > 50000)
    stop()
    row, = rows(watch.finish(), "task", pid=task.pid)
    for name, count in kernel_counts().items():
        assert row["values"][name] == count - before[name]


def test_quiet_threads_are_summed_until_someone_looks_at_them(spawn, screen, tmp_path):
    harness.need_bpf()
    task = spawn(workload("sleepers"), 700, 600, 250, stdout=subprocess.PIPE)
    task.stdout.readline()
    options = ["-p", task.pid, "-d", 0.5, "-M", ",".join([*PARTS, "switches=cs"])]
    row, = rows(records(*options, "-n", 2, "--total")[-1], "task")
    assert sum(row["values"][part] for part in PARTS) == pytest.approx(701 * 100, rel=0.001)
    assert row["values"]["switches"] == pytest.approx(600 * 4, rel=0.3)

    terminal = screen(*options, "-H", width=120)
    expect(terminal, " quiet threads]")
    terminal.keys("S", "C-u")
    terminal.type(f"{tmp_path}/past\r")
    expect(terminal, "Saved")
    *_, last, summed = records("--replay", tmp_path / "past", "-H", "--total")
    assert sum(row["values"]["switches"] for row in rows(last, "task")) == total(last, "switches")
    assert {state(row, "switches") for row in rows(summed, "task")} == {"estimated"}
    terminal.keys("Down")
    expect(terminal, " of 601")


@pytest.mark.alone
def test_summed_threads_live_as_long_as_they_do_one_by_one(spawn):
    harness.need_bpf()
    crew = Crew(spawn)
    watches = [Watch(spawn, "-p", crew.pid, "-M", ",".join(PARTS), *more) for more in ([], ["-H"])]
    crew.do("hire 900")
    for watch in watches:
        watch.catch_up()
    crew.do("fire 0")
    for watch in watches:
        watch.catch_up()
    summed, apart = (sum(total(last, part) for part in PARTS) * last["interval_s"]
                     for last in [watch.finish() for watch in watches])
    assert summed == pytest.approx(apart, rel=0.02)


def test_a_task_that_stopped_keeps_its_row_and_says_since_when(spawn):
    harness.need_bpf()
    task = spawn(workload("busy"))
    watch = Watch(spawn)
    harness.wait_until(lambda: any(row["values"]["cpu_pct"] > 10
                                   for row in rows(watch.next(), "task", pid=task.pid)))
    task.send_signal(signal.SIGSTOP)
    time.sleep(0.5)
    row, = rows(watch.catch_up(), "task", pid=task.pid)
    assert row["values"]["cpu_pct"] == 0 and row["idle_s"] > 0.3


def test_sorting_by_memory_lists_sleepers(spawn, source):  # noqa: F811
    task = spawn("/usr/bin/python3", "-uc", "held = b'x' * 200_000_000; print(); input()",
                 stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    task.stdout.readline()
    record = records("-n", 1, "-d", 0.1, "--sort", "rss_bytes", prefix=source[1])[-1]
    assert 200e6 < rows(record, "task", pid=task.pid)[0]["values"]["rss_bytes"] < 230e6


@pytest.mark.alone
@pytest.mark.parametrize("how, verdict", [
    ("lock", "waits on a lock"), ("disk", "waits on disk"), ("grow", "growing")])
def test_the_culprit_gets_its_verdict_and_the_innocent_none(waiter, tmp_path, how, verdict):
    harness.need_bpf()
    kind = subprocess.check_output(["stat", "-fc", "%T", tmp_path], text=True).strip()
    if how == "disk" and kind == "tmpfs":
        pytest.skip("the temporary folder is not on a disk")
    tasks = [waiter(each) for each in (how, "pool", "recycle", "naps")]
    await_verdicts({tasks[0].pid: verdict}, "-n", 5 if how == "grow" else 2, "-d", 0.5, "-p",
                   pids(*tasks))


@pytest.mark.alone
def test_the_starved_and_who_starves_them(spawn, waiter, screen, source):  # noqa: F811
    # In one session, as the scheduler may share a CPU evenly among sessions.
    hog = spawn(*on_one_cpu(), "sh", "-c", 'nice -n 19 "$0" & echo $!; exec "$1" plain 1e6',
                workload("busy"), workload("nested"), stdout=subprocess.PIPE)
    starved = int(hog.stdout.readline())
    scope = ["-d", 0.5, "-p", f"{starved},{pids(hog, waiter('pool'))}"]
    await_verdicts({starved: "starved"}, "-n", 2, *scope, prefix=source[1])
    if source[0] == "bpf":
        terminal = screen(*scope)
        expect(terminal, f"● starved: busy {starved} (RUNQ%…nested takes")
        terminal.keys("!", "Enter")
        expect(terminal, f"▸ {starved} ")


def test_nobody_on_another_cpu_is_blamed(spawn, screen):
    harness.need_bpf()
    first, second = harness.need_cpus(2)[:2]
    tasks = [spawn("taskset", "-c", first, workload("busy")) for _ in range(2)]
    tasks.append(spawn("taskset", "-c", second, "sh", "-c", "while :; do :; done"))
    terminal = screen("-d", 0.3, "-p", pids(*tasks), width=200)
    assert "takes" not in expect(terminal, "● starved: busy")
    terminal.keys("G", "G", "G")
    expect(terminal, f"● starved: the children of … {os.getpid()} ")


@pytest.fixture
def quota(cleanup):
    """A wrapper that runs a command within a fifth of a CPU, under whichever version has that."""
    for mount, file, text in (("", "cpu.max", "20000 100000"),
                              ("cpu", "cpu.cfs_quota_us", "20000")):
        folder = Path("/sys/fs/cgroup", mount, f"pmtop-quota-{os.getpid()}")
        if os.access(folder.with_name("cgroup.procs"), os.W_OK):
            folder.mkdir()
            cleanup.callback(folder.rmdir)
            if (folder / file).exists():
                cleanup.callback(harness.wait_until,
                                 lambda: not (folder / "cgroup.procs").read_text())
                (folder / file).write_text(text)
                return ["sh", "-c", 'echo $$ >"$0/cgroup.procs"; exec "$@"', folder]
    pytest.skip("needs a writable cpu controller")


@pytest.mark.alone
def test_a_quota_throttles(quota, spawn, waiter):
    harness.need_bpf()
    limited, free = spawn(*quota, workload("busy")), waiter("naps")
    last = records("-n", 2, "-d", 0.5, "--view", "containers")[-1]
    assert verdicts(last)[limited.pid] == "throttled" and free.pid not in verdicts(last)
    row, = rows(last, "cgroup", cgroup=f"/{quota[-1].name}")
    assert row["values"]["quota_pct"] == 20 and row["values"]["throttled_pct"] > 60


def test_the_keys_of_htop(screen, spawn):
    parent = spawn("sh", "-c", "sleep 1000; sleep 1000")
    terminal = screen("-d", 0.1, "-p", parent.pid, "--children")
    expect(terminal, "Mem…Swap…Load", "PID USER COMMAND CPU%▼ RUNQ%…RSS", "sleep")
    terminal.keys("F5")
    expect(terminal, f"{parent.pid} …sh", "└ sleep")
    terminal.keys("F5", "M")
    expect(terminal, "RSS▼")
    terminal.keys("F6")
    terminal.type("runq\r")
    expect(terminal, "RUNQ%▼")
    terminal.keys("F4", *str(parent.pid), "Enter")
    expect(terminal, f"▸ {parent.pid} ")
    terminal.keys("F9", "Enter")
    expect(terminal, f"SIGTERM…{parent.pid}")
    terminal.keys("Escape")
    terminal.wait_gone("SIGTERM")
    assert parent.poll() is None
    terminal.keys("F9", "Enter", "y", "Enter")
    assert parent.wait(30) == -signal.SIGTERM
