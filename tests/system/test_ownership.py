"""Counts belong to their task, and `exact` is earned, on odd but ordinary set-ups."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import harness
from harness import records, rows, run, state, workload
from test_cgroups import tree  # noqa: F401
from test_compare import compare
from test_tasks import source  # noqa: F401
from watching import Crew, Watch, add_up, total


def assert_right_or_marked(row, truth, slack):
    if state(row, "page-faults") == "exact":
        assert truth * 0.999 <= row["values"]["page-faults"] <= truth * 1.001 + slack


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("scope", ["command", "children", "cgroup", "user"])
def test_random_process_trees(spawn, tree, source, scope, seed):  # noqa: F811
    top, inside = tree("top")
    folders = [tree(f"top/{name}")[1][-1] for name in "ab"]
    uid = 40000 + os.getpid() % 20000
    words = [*inside, workload("family"), seed, *folders]
    if scope == "user":
        words = ["setpriv", f"--reuid={uid}", workload("family"), seed]
    if scope == "command":
        done = run("-j", "-I", 20, "-e", "page-faults", "-o", "/dev/stderr", "--", *words,
                   input="\n", prefix=source[1])
        last, truth = harness.parse_records(done.stderr)[-1], int(done.stdout.split()[1])
    else:
        family = spawn(*words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        family.stdout.readline()
        watch = Watch(spawn, "-e", "page-faults", *{
            "children": ["-p", family.pid, "--children"], "cgroup": ["-G", top],
            "user": ["-u", uid]}[scope], prefix=source[1])
        family.stdin.write(b"\n")
        truth = int(family.stdout.readline())
        watch.catch_up()
        last = watch.finish()
    whole = last["panes"]["task"]["total"]
    # The truth leaves out the start of the first process.
    assert_right_or_marked(whole, truth, 300 if scope == "command" else 0)
    assert source[0] != "bpf" or state(whole, "page-faults") == "exact", (whole, last.get("notes"))


def test_a_command_that_leaves_the_counted_cpu_to_pmtop():
    harness.need_perf()
    first, second = harness.need_cpus(2)[:2]
    last = records("-C", first, "-H", "-e", "page-faults", "--", "taskset", "-c", first,
                   workload("touch_pages"), 20000, prefix=["taskset", "-c", second])[-1]
    assert 20000 <= total(last, "page-faults") < 20200


def test_a_set_id_child_is_counted_by_root(tmp_path):
    harness.need_bpf()
    harness.need_root()
    program = shutil.copy(workload("touch_pages"), tmp_path / "set-id")
    os.chown(program, harness.NOBODY, -1)
    program.chmod(0o4755)
    last = records("-e", "page-faults", "--", "sh", "-c", f"{program} 30000; true")[-1]
    assert 30000 <= total(last, "page-faults") < 30400


def test_a_child_that_is_never_waited_for():
    harness.need_perf(True)
    work = "import os, time; held = bytearray(b'x') * 80_000_000; print(flush=True); time.sleep(1)"
    last = records("-e", "page-faults", "-M", "cpu_s", "--", "bash", "-c",
                   f'read -r _ < <(exec /usr/bin/python3 -c "{work}")', unprivileged=True, cwd="/")
    assert total(last[-1], "page-faults") > 500


def test_a_cpu_that_the_online_file_leaves_out(tmp_path):
    harness.need_namespaces()
    first, second = harness.need_cpus(2)[:2]
    (tmp_path / "online").write_text(f"{first}\n")
    hide = ["unshare", "-m", "sh", "-c",
            f'mount --bind {tmp_path}/online /sys/devices/system/cpu/online && exec "$@"', "sh"]
    last = records("-e", "page-faults", "--", "taskset", "-c", second, workload("touch_pages"),
                   20000, prefix=hide)[-1]
    assert_right_or_marked(last["panes"]["task"]["total"], 20000, 300)


def test_a_pid_namespace_without_its_own_proc():
    harness.need_namespaces()
    last = records("-e", "page-faults", "--", workload("touch_pages"), 5000,
                   prefix=["unshare", "--pid", "--fork"])[-1]
    assert 5000 <= add_up(rows(last, "task", comm="touch_pages"), "page-faults") < 5200


def test_many_short_children_on_one_cpu_take_no_more_than_it_has(source):  # noqa: F811
    last = records("-d", 0.02, "-M", "cpu_pct", "--", "taskset", "-c", harness.need_cpus(1)[0],
                   "sh", "-c", "for i in $(seq 500); do /bin/true; done", prefix=source[1])[-1]
    assert total(last, "cpu_pct") <= 102


def test_a_move_between_cgroups(spawn, tree, source):  # noqa: F811
    (first, in_first), (second, in_second) = tree("a"), tree("b")
    watch = Watch(spawn, "--pane", "cgroup", "-e", "page-faults", prefix=source[1])
    touch = workload("touch_pages")
    spawn(*in_first, "sh", "-c", f'{touch} 9000; exec "$@"', "sh", *in_second, touch, 3000).wait()
    watch.catch_up()
    last = watch.finish()
    for path, truth in (first, 9000), (second, 3000):
        assert source[0] != "bpf" or rows(last, "cgroup", cgroup=path)
        for row in rows(last, "cgroup", cgroup=path):
            assert_right_or_marked(row, truth, 400)


@pytest.mark.parametrize("event", ["task-clock:u", "task-clock:k", "cs:u"])
def test_a_modifier_that_the_kernel_ignores_gives_no_number(event):
    harness.need_cpu_perf()
    whole = records("-e", event, "--", "sleep", 0.01)[-1]["panes"]["task"]["total"]
    assert whole["values"][event] is None and whole["quality"][event]["reason"]


def test_perfs_tool_events():
    last = records("-e", "duration_time,user_time,system_time", "--", workload("nested"), "plain",
                   200)[-1]
    used = total(last, "user_time") + total(last, "system_time")
    assert used == pytest.approx(2e8, rel=0.2) and total(last, "duration_time") >= 2e8


def test_a_uprobe_counts_each_call():
    harness.need_bpf()
    harness.need_root()
    if not os.path.exists("/sys/bus/event_source/devices/uprobe"):
        pytest.skip("this kernel has no uprobes")
    event = f"uprobe:{workload('two_loops')}:long_loop"
    for spec in event, f"{event}:u":
        assert total(records("-e", spec, "--", workload("two_loops"), "here")[-1], spec) == 5
    repeated = compare("-r", 2, "-e", event, "--", workload("two_loops"), "here")
    assert repeated["commands"][0]["values"][event]["mean"] == 5


def test_faults_before_a_change_of_user_are_the_old_users(spawn):
    harness.need_bpf()
    harness.need_root()
    uid = 40000 + os.getpid() % 20000
    watch = Watch(spawn, "-u", uid, "-e", "page-faults")
    spawn("/usr/bin/python3", "-c", "import mmap, os; held = mmap.mmap(-1, 9000 * 4096); "
          f"held[::4096] = bytes(9000); os.setuid({uid}); os._exit(0)").wait()
    watch.catch_up()
    assert_right_or_marked(watch.finish()["panes"]["task"]["total"], 0, 100)


def test_nothing_is_lost_while_a_process_starts_thousands_of_threads(spawn):
    harness.need_bpf()
    crew = Crew(spawn)

    watch = Watch(spawn, "-H", "-p", crew.pid, "-e", "page-faults")
    before = crew.faults()
    crew.do(*4 * ["hire 1000", "touch 5", "fire 0"])
    watch.catch_up()
    assert total(watch.finish(), "page-faults") == pytest.approx(crew.faults() - before, rel=0.001)


@pytest.mark.parametrize("option, name", [("-e", "page-faults"), ("-M", "fault_rate")])
def test_each_of_thousands_of_threads_keeps_its_own_counts_over_many_intervals(spawn, option, name):
    harness.need_bpf()
    crews = [Crew(spawn), Crew(spawn)]
    for crew in crews:
        crew.do("hire 1000", "touch 1", "nap 1")

    def faults():
        stats = (path.read_text().split() for crew in crews
                 for path in Path(f"/proc/{crew.pid}/task").glob("*/stat"))
        return {int(stat[0]): int(stat[9]) + int(stat[11]) for stat in stats}

    watch = Watch(spawn, "-H", "-p", ",".join(str(crew.pid) for crew in crews), option, name)
    for crew in crews:
        crew.do("nap 1")
    before = faults()
    for _ in range(5):
        for crew in crews:
            crew.do("touch 3", "nap 2")
        watch.catch_up()
    truth = {tid: count - before[tid] for tid, count in faults().items()}
    assert sum(count >= 15 for count in truth.values()) == 2000
    last = watch.finish()
    seconds = last["interval_s"] if name == "fault_rate" else 1
    found = {row["tid"]: round(row["values"][name] * seconds) for row in rows(last, "task")}
    assert {tid: found[tid] for tid in truth} == truth


def test_a_thread_is_not_charged_for_another_that_execs_into_its_id(spawn):
    harness.need_bpf()
    script = ("import os, sys, threading; print(flush=True); input(); threading.Thread("
              "target=os.execv, args=(sys.argv[1], ['touch', '20000'])).start(); input()")
    task = spawn("/usr/bin/python3", "-c", script, workload("touch_pages"), stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE, bufsize=0)
    task.stdout.readline()
    watch = Watch(spawn, "-t", task.pid, "-e", "page-faults")
    task.stdin.write(b"\n")
    watch.process.wait(30)
    whole = watch.finish()["panes"]["task"]["total"]
    faults = whole["values"]["page-faults"]
    assert harness.state(whole, "page-faults") != "exact" or faults < 100 or 20000 <= faults < 20200


def test_a_user_and_a_cgroup_are_followed_into_a_nested_pid_namespace(tree):  # noqa: F811
    harness.need_bpf()
    harness.need_namespaces()
    path, inside = tree("nested")
    uid = 40000 + os.getpid() % 20000
    for scope in ["-u", uid], ["-G", path]:
        last = records("-a", *scope, "-e", "page-faults", "--", *inside, "unshare", "--pid",
                       "--fork", "setpriv", f"--reuid={uid}", workload("touch_pages"), 9000,
                       prefix=["unshare", "--pid", "--fork", "--mount-proc"])[-1]
        assert 9000 <= total(last, "page-faults") < 9900


def test_another_namespaces_proc_lends_no_task_its_name():
    harness.need_namespaces()
    last = records("-e", "page-faults", "--", "env", workload("touch_pages"), 5000,
                   prefix=["unshare", "--pid", "--fork"])[-1]
    assert {row["comm"] for row in rows(last, "task")} == {"touch_pages"}


def test_without_a_descriptor_for_the_baseline_no_lifetime_passes_for_an_interval():
    harness.need_cpu_perf()
    for limit in range(10, 22):
        done = run("-j", "-a", "-M", "cpu_pct,fault_rate", "--", "sleep", 0.02, status=None,
                   prefix=["prlimit", f"--nofile={limit}:{limit}"])
        for record in harness.parse_records(done.stdout):
            assert (total(record, "cpu_pct") or 0) < 150 * os.cpu_count()


@pytest.mark.parametrize("limit", range(5, 55, 2))
def test_no_descriptor_limit_makes_living_threads_vanish(spawn, limit):
    process = spawn(workload("sleepers"), 20, 20, 5, stdout=subprocess.PIPE)
    process.stdout.readline()
    events = ",".join(f"software/config=2,config1={n}/" for n in range(16))
    done = run("-j", "-n", 2, "-d", 0.1, "-H", "--pane", "cpu,task", "-e", events,
               "-M", "cpu_pct,rss_bytes", status=None, prefix=["prlimit", f"--nofile={limit}"])
    if done.returncode:
        assert "ulimit -n" in done.stderr and limit < 20
    else:
        threads = rows(harness.parse_records(done.stdout)[-1], "task", pid=process.pid)
        assert len(threads) >= 20 and not any(row.get("exited") for row in threads)
        assert threads[0]["values"]["rss_bytes"]


@pytest.mark.alone
def test_many_new_cgroups_keep_their_names(spawn, tree, cleanup):  # noqa: F811
    harness.need_bpf()
    top, inside = tree("many")
    watch = Watch(spawn, "-G", top, "--pane", "cgroup", "-e", "page-faults")
    cleanup.callback(lambda: [folder.rmdir() for folder in inside[-1].glob("*/")])
    visitor = ("import pathlib, sys\nfor number in range(10000):\n"
               "    folder = pathlib.Path(sys.argv[1], str(number)); folder.mkdir()\n"
               "    (folder / 'cgroup.procs').write_text('0')")
    assert spawn("/usr/bin/python3", "-c", visitor, inside[-1]).wait() == 0
    watch.catch_up()
    assert {row["cgroup"] for row in rows(watch.finish(), "cgroup")} == {
        f"{top}/{number}" for number in range(10000)}


def test_both_panes_follow_a_cgroups_members(spawn, tree):  # noqa: F811
    harness.need_bpf()
    (path, inside), (_, outside) = tree("a"), tree("b")
    watch = Watch(spawn, "-G", path, "--pane", "task,function", "-e", "page-faults")
    touch = workload("touch_pages")
    spawn(*inside, "sh", "-c", f'sleep 1.5; {touch} 9000; exec "$@"', "sh", *outside, "sh", "-c",
          f"sleep 0.1; exec {touch} 20000").wait()
    watch.catch_up()
    last = watch.finish()
    for pane in "task", "function":
        assert 9000 <= total(last, "page-faults", pane) < 10000
