"""Counts and samples follow a task through changes of its name, user, cgroup and program."""

import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path

import pytest

import harness
from harness import records, rows, run, state, workload
from profiling import sums
from test_cgroups import tree  # noqa: F401
from test_compare import compare
from test_tasks import source  # noqa: F401
from watching import Crew, Watch, add_up, notes, total

TOUCH = "import mmap, os, sys, time; mmap.mmap(-1, 9000 * 4096)[::4096] = bytes(9000); "
V1_CPU = Path("/sys/fs/cgroup/cpu")


@pytest.fixture
def own_uid():
    harness.need_root()
    return 40000 + os.getpid() % 20000


@pytest.fixture
def copy():
    """copy(path, name) is a copy that any user can run, under a name of this test's own."""
    folder = harness.public.__wrapped__(harness.ROOT / "tests/workloads/spin.h").parent
    return lambda path, name: Path(shutil.copy(path, folder / f"{name}{os.getpid()}"))


@pytest.fixture
def set_id(copy, own_uid):
    def make(name):
        program = copy(workload(name), "set-id")
        os.chown(program, own_uid, -1)
        program.chmod(0o4755)
        return program

    return make


def test_a_name_has_the_counts_from_while_it_lasted(spawn, copy):
    harness.need_bpf()
    first, second = copy("/usr/bin/python3", "first"), copy(workload("touch_pages"), "second")
    watches = [Watch(spawn, "-p", program.name, "-e", "page-faults", ms=500)
               for program in (first, second)]
    spawn(first, "-S", "-c", TOUCH + "os.execv(sys.argv[1], ['touch', '3000'])", second).wait()
    for watch, program, least, most in (watches[0], first, 9000, 11000), (
            watches[1], second, 3000, 3200):
        watch.catch_up()
        last = watch.finish()
        assert least <= add_up(rows(last, "task", comm=program.name), "page-faults") < most


@pytest.mark.parametrize("key", ["user", "comm"])
def test_a_groups_total_is_the_sum_of_its_intervals(own_uid, key):
    harness.need_bpf()
    *intervals, last = records(
        "-I", 50, "-e", "page-faults", "--group-by", key, "--", "/usr/bin/python3", "-c",
        TOUCH + f"time.sleep(0.3); os.setuid({own_uid}); os.execv(sys.argv[1], ['touch', '3000'])",
        workload("touch_pages"))
    by_group = sums([row for record in intervals for row in rows(record, "task")], "page-faults",
                    "group")
    assert sorted(count // 3000 for count in by_group.values()) == [1, 3]
    assert sums(rows(last, "task"), "page-faults", "group") == by_group


def test_a_row_that_includes_children_is_no_exact_group():
    harness.need_perf(True)
    last = records("-e", "page-faults", "--group-by", "comm", "--", "sh", "-c",
                   f"{workload('touch_pages')} 5000; true", unprivileged=True, cwd="/")[-1]
    row, = rows(last, "task", group="sh")
    assert row["values"]["page-faults"] > 5000 and state(row, "page-faults") == "estimated"


@pytest.mark.parametrize("repeated", [False, True])
def test_a_set_id_childs_small_share_is_not_lost_unmarked(set_id, repeated):
    harness.need_perf(True)
    words = ["-e", "page-faults", "--", "sh", "-c",
             f"{workload('nested')} plain 300; {set_id('nested')} plain 40; true"]
    if repeated:
        quality = compare("-r", 2, *words)["commands"][0]["quality"]
    else:
        quality = records(*words, unprivileged=True, cwd="/")[-1]["panes"]["task"]["total"][
            "quality"]
    assert quality["page-faults"]["state"] == "estimated"
    assert "set-id" in quality["page-faults"]["reason"]


@pytest.mark.parametrize("kind", ["set-id", "unreadable", "ordinary"])
def test_one_short_program_that_is_not_counted_is_found_among_hundreds(set_id, copy, kind):
    harness.need_perf(True)
    program = set_id("nested") if kind == "set-id" else copy(workload("nested"), "odd")
    if kind == "unreadable":
        program.chmod(0o111)
    many = "for i in $(seq 150); do /bin/true & /bin/true; wait; done"
    last = records("-e", "page-faults", "--", "sh", "-c", f"{many}; {program} plain 1; {many}",
                   unprivileged=True, cwd="/")[-1]
    quality = last["panes"]["task"]["total"]["quality"].get("page-faults", {})
    assert (program.name in quality.get("reason", "")) == (kind != "ordinary")


def test_a_flood_of_mappings_hides_no_set_id_program(set_id):
    harness.need_perf(True)
    flood = "import mmap\nfor _ in range(5000): mmap.mmap(-1, 4096, prot=mmap.PROT_EXEC)"
    script = (f"kill -STOP $PPID; /usr/bin/python3 -c '{flood}'; {set_id('nested')} plain 1; "
              "kill -CONT $PPID")
    last = records("-e", "page-faults", "--", "sh", "-c", script, unprivileged=True, cwd="/")[-1]
    quality = last["panes"]["task"]["total"]["quality"]["page-faults"]
    assert quality["state"] == "estimated" and "set-id" in quality["reason"]


@pytest.mark.parametrize("unprivileged", [False, True])
def test_sampling_resumes_in_a_set_id_program_or_says_that_it_cannot(set_id, unprivileged):
    harness.need_perf(unprivileged)
    last = records("--pane", "function", "-e", "cpu-clock", "--", "sh", "-c",
                   f"{set_id('nested')} plain 600; true", unprivileged=unprivileged, cwd="/")[-1]
    assert f"Samples of set-id{os.getpid()} are missing" in notes(last)
    assert (sums(rows(last, "function"), "cpu-clock")["inner"] > 3e8) == (not unprivileged)


def test_sampling_names_a_set_id_program_however_short(set_id):
    harness.need_perf(True)
    last = records("--pane", "function", "-e", "cpu-clock", "--", "sh", "-c",
                   f"{set_id('nested')} plain 1; /bin/true; true", unprivileged=True, cwd="/")[-1]
    assert f"Samples of set-id{os.getpid()} are missing" in notes(last)


@pytest.mark.parametrize("option", ["-u", "-p"])
def test_short_jobs_that_join_a_scope_are_sampled(spawn, copy, own_uid, option):
    harness.need_cpu_perf()
    job = copy(workload("nested"), "job")
    watch = Watch(spawn, option, own_uid if option == "-u" else job.name, "--pane", "function",
                  "-e", "cpu-clock")
    stranger = spawn(workload("busy"))
    for _ in range(3):
        spawn("setpriv", f"--reuid={own_uid}", job, "plain", 200).wait()
    stranger.kill()
    watch.catch_up()
    found = sums(rows(watch.finish(), "function"), "cpu-clock")
    assert found["inner"] == pytest.approx(6e8, rel=0.2) and sum(found.values()) < 8e8


def test_a_cgroup_is_meant_on_its_own_hierarchy(spawn, tree, cleanup, source):  # noqa: F811
    if not os.access(V1_CPU / "tasks", os.W_OK):
        pytest.skip("needs a writable v1 cpu controller beside the v2 tree")
    (path, in_namesake), (_, in_other) = tree("a"), tree("b")
    folder = Path(f"{V1_CPU}{path}")
    folder.mkdir()
    cleanup.callback(lambda: (harness.wait_until(lambda: not (folder / "tasks").read_text()),
                              folder.rmdir()))
    member, stranger = Crew(spawn, [*in_other[:-1], folder, *in_other]), Crew(spawn, in_namesake)
    watch = Watch(spawn, "-G", folder, "-e", "page-faults", prefix=source[1])
    for crew in member, stranger:
        crew.do("hire 1", "touch 4000")
    watch.catch_up()
    last = watch.finish()
    assert {row["pid"] for row in rows(last, "task")} == {member.pid}
    assert 4000 <= total(last, "page-faults") < 4200


def in_cgroup_namespace(inside):
    harness.need_namespaces()
    mount = inside[-1].parent
    return [*inside, "unshare", "--cgroup", "--mount", "sh", "-c",
            f'umount {mount} && mount -t cgroup2 none {mount} && exec "$@"', "sh"]


def test_a_cgroup_namespaces_root_leaves_out_the_rest(spawn, tree):  # noqa: F811
    stranger = spawn(workload("busy"))
    last = records("-n", 2, "-I", 100, "-G", "/", "-e", "cpu-clock", "--pane", "task",
                   prefix=in_cgroup_namespace(tree("a")[1]))[-1]
    assert rows(last, "task") and not rows(last, "task", pid=stranger.pid)


def test_a_cgroup_namespaces_root_leaves_out_short_lives_elsewhere(spawn, tree):  # noqa: F811
    harness.need_bpf()
    watch = Watch(spawn, "-G", "/", "-e", "page-faults", "--pane", "task",
                  prefix=in_cgroup_namespace(tree("a")[1]))
    for number in range(5):
        spawn(*tree(f"b{number}")[1], "true").wait()
    watch.catch_up()
    assert {row["comm"] for row in rows(watch.finish(), "task")} == {"pmtop"}


@pytest.mark.parametrize("clock", ["--boottime", "--monotonic"])
def test_a_time_namespace_changes_nothing(spawn, clock):
    harness.need_bpf()
    harness.need_namespaces()
    shifted = ["unshare", "--time", clock, "100000"]
    if subprocess.call([*shifted, "true"]):
        pytest.skip("this kernel has no time namespaces")
    crew = Crew(spawn)
    watch = Watch(spawn, "-H", "-p", crew.pid, "-e", "page-faults", "-M",
                  "cpu_pct,runq_pct,blocked_pct,sleep_pct", prefix=[*shifted, "env"])
    crew.do("hire 1", "touch 4000", "fire 0")
    watch.catch_up()
    last = watch.finish()
    assert 4000 <= total(last, "page-faults") < 4200
    leader, = rows(last, "task", tid=crew.pid)
    assert sum(leader["values"].values()) - leader["values"]["page-faults"] == pytest.approx(
        100, abs=2)


def test_a_process_has_memory_after_its_leader_has_exited(spawn, source):  # noqa: F811
    task = spawn("/usr/bin/python3", "-c",
                 "import ctypes, threading, time; held = b'x' * 50_000_000; "
                 "threading.Thread(target=time.sleep, args=[60]).start(); "
                 "ctypes.CDLL(None).pthread_exit(0)")
    harness.wait_until(lambda: Path(f"/proc/{task.pid}/stat").read_text().split()[2] == "Z")
    last = records("-n", 1, "-I", 50, "-p", task.pid, "-M", "rss_bytes", prefix=source[1])[-1]
    assert 5e7 < total(last, "rss_bytes") < 8e7


def test_a_program_that_was_overwritten_lends_no_names(tmp_path):
    harness.need_perf()
    for name, turns in ("worker", 10_000_000), ("idler", 1):
        subprocess.run([harness.need_program("gcc"), "-xc", "-", "-o", tmp_path / name], check=True,
                       input=f"void {name}(void) {{ for (volatile int i = 0; i < {turns}; i++); }}"
                       f"int main(void) {{ {name}(); }}", text=True)
    done = run("-j", "--pane", "function", "-e", "cpu-clock", "--", "sh", "-c",
               "for i in $(seq 12); do cp -p worker x; ./x; cp -p idler x; sleep 0.03; done",
               cwd=tmp_path)
    found = [row["symbol"] for row in rows(harness.parse_records(done.stdout)[-1], "function",
                                           object=str(tmp_path / "x"))]
    assert found and "idler" not in found


def test_faults_from_proc_do_not_pass_for_the_event(spawn, source):  # noqa: F811
    populates = spawn(workload("waiter"), "recycle", stdout=subprocess.PIPE)
    populates.stdout.readline()

    def its_row(*columns):
        last = records("-n", 3, "-I", 100, "--total", "--pane", "task", *columns,
                       prefix=source[1])[-1]
        return rows(last, "task", pid=populates.pid)[0]

    row = its_row("-e", "page-faults")
    if source[0] == "bpf":
        assert state(row, "page-faults") == "exact" and row["values"]["page-faults"] < 100
    else:
        assert state(row, "page-faults") == "estimated"
        assert "MAP_POPULATE" in row["quality"]["page-faults"]["reason"]
    assert state(its_row("-M", "fault_rate"), "fault_rate") == "exact"


@pytest.mark.alone
@pytest.mark.parametrize("scope", [[], ["-a"]])
def test_mean_memory_takes_in_the_time_asleep(scope):
    harness.need_bpf()
    script = ("import time; held = b'x' * 100_000_000; time.sleep(2); del held\n"
              "for _ in range(20): time.sleep(0.02)")
    *_, last = records("-I", 50, *scope, "-M", "rss_bytes,rss_rate", "--", "sh", "-c",
                       f'exec python3 -c "{script}"', env={"PATH": "/usr/bin:/bin"})
    row = max(rows(last, "task", comm="python3", exited=True),
              key=lambda row: row["values"]["rss_bytes"] or 0)
    assert row["values"]["rss_bytes"] > 0.9 * 1e8 * 2 / last["interval_s"]
    assert scope or total(last, "rss_rate") == 0


def test_a_peak_survives_a_move_to_another_cpu():
    harness.need_bpf()
    first, second = harness.need_cpus(2)[:2]
    script = f"import os; held = b'x' * 50_000_000; os.sched_setaffinity(0, [{second}])"
    last = records("-M", "rss_max_bytes", "-d", 600, "--", "taskset", "-c", first,
                   "/usr/bin/python3", "-c", script)[-1]
    assert total(last, "rss_max_bytes") > 5e7


def test_a_v1_namesake_lends_no_quota(spawn, tree, cleanup):  # noqa: F811
    harness.need_bpf()
    if not os.access(V1_CPU / "tasks", os.W_OK):
        pytest.skip("needs a writable v1 cpu controller beside the v2 tree")
    path, inside = tree("a")
    namesake = Path(f"{V1_CPU}{path}")
    namesake.mkdir()
    cleanup.callback(namesake.rmdir)
    (namesake / "cpu.cfs_quota_us").write_text("12300")
    watch = Watch(spawn, "-G", path, "--pane", "cgroup", "-M", "cpu_pct,quota_pct")
    spawn(*inside, workload("touch_pages"), 100).wait()
    watch.catch_up()
    row, = rows(watch.finish(), "cgroup", cgroup=path)
    assert row["values"]["quota_pct"] != pytest.approx(12.3, rel=0.9)


def test_waits_of_a_name_begin_with_its_process(spawn, copy):
    harness.need_bpf()
    nap = copy("/bin/sleep", "nap")
    watch = Watch(spawn, "-p", nap.name, "--off-cpu", "--pane", "stack", ms=500)
    for _ in range(5):
        spawn(nap, 0.1).wait()
    watch.catch_up()
    assert add_up(rows(watch.finish(), "stack", wait="sleep"), "wait_ns") == pytest.approx(
        5e8, rel=0.2)


@pytest.mark.alone
@pytest.mark.parametrize("by", ["name", "ancestor", "user", "cgroup"])
def test_waits_outside_the_scope_do_not_spoil_those_in_it(spawn, copy, own_uid, tree,  # noqa: F811
                                                          by):
    harness.need_bpf()
    nap, shell, (path, _), (_, below) = (copy("/bin/sleep", "nap"), copy("/bin/sh", "sh"),
                                         tree("a"), tree("a/b"))
    scope, prefix = {"name": (["-p", nap.name], []),
                     "ancestor": (["-p", shell.name, "--children"], [shell, "-c", '"$@"; :', "-"]),
                     "user": (["-u", own_uid], ["setpriv", f"--reuid={own_uid}"]),
                     "cgroup": (["-G", path], below)}[by]
    spawn(workload("sleepers"), 1000, 1000, 30, stdout=subprocess.PIPE).stdout.readline()
    watch = Watch(spawn, *scope, "--off-cpu", "--pane", "stack", ms=500)
    for _ in range(10):
        spawn(*prefix, nap, 0.03).wait()
    watch.catch_up()
    naps = {}
    for row in rows(watch.finish(), "stack", wait="sleep", comm=nap.name):
        naps[row["pid"]] = naps.get(row["pid"], 0) + row["values"]["wait_ns"]
    assert len(naps) == 10 and min(naps.values()) > 2.9e7
    assert statistics.median(naps.values()) == pytest.approx(3e7, rel=0.2)


def test_waits_of_children_that_join_a_user(spawn, copy, own_uid):
    harness.need_bpf()
    nap = copy("/bin/sleep", "nap")
    parent = spawn("sh", "-c", f"while read go; do setpriv --reuid={own_uid} {nap} 0.1; echo; done",
                   stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    watch = Watch(spawn, "-p", parent.pid, "--children", "-u", own_uid, "--off-cpu", "--pane",
                  "stack", ms=500)
    began = time.monotonic()
    for _ in range(8):
        parent.stdin.write(b"\n")
        parent.stdout.readline()
    lasted_ns = (time.monotonic() - began) * 1e9
    watch.catch_up()
    assert 7.9e8 < add_up(rows(watch.finish(), "stack", wait="sleep"), "wait_ns") < lasted_ns * 1.05


def test_nvmls_ids_name_no_stranger_in_a_pid_namespace(tmp_path):
    harness.need_namespaces()
    (tmp_path / "libnvidia-ml.so.1").symlink_to(workload("libnvidia-ml.so"))
    (tmp_path / "nvml").write_text("ok")
    as_5000 = "while [ ${!:-0} -lt 4999 ]; do : & done; sleep 60 & \"$@\""
    record, = records("-n", 1, "-I", 50, "--view", "gpu", "--pane", "gpu_task",
                      env={"LD_LIBRARY_PATH": tmp_path, "TEST_NVML": tmp_path / "nvml"},
                      prefix=["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", as_5000,
                              "sh"])
    assert {row["comm"] for row in rows(record, "gpu_task", pid=5000)} == {"[unknown]"}
