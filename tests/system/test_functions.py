"""Leader sampling on the real kernel: who is charged with what, and that it all adds up."""

import collections
import csv
import io
import os
import re
import signal
import subprocess
from datetime import datetime
from pathlib import Path

import pytest

import harness
from harness import records, rows, run, state, wait_until, workload
from profiling import UNATTRIBUTED, functions, samples, share, sums, time_ms

ROUNDS = 5
FAULTS = ROUNDS * 25000
both_users = pytest.mark.parametrize("unprivileged", [False, True], ids=["own", "unprivileged"])


@pytest.fixture(autouse=True)
def perf_allowed():
    harness.need_perf()


def phases(rounds=ROUNDS):
    return ["--", workload("phases"), rounds]


def start_pmtop(spawn, *args, **options):
    """Returns pmtop's records, as they come."""
    process = spawn(*harness.command("-j", "--pane", "function", *args, **options),
                    stdout=subprocess.PIPE, text=True)
    return process, (harness.parse_records(line)[0] for line in process.stdout)


def start_waiting(spawn, *steps, prefix=()):
    """A `places` process that has reached its `wait` step; release() lets it go on."""
    process = spawn(*prefix, workload("places"), *steps,
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdout.readline() == b"\n"
    return process


def release(process):
    process.stdin.write(b"\n")
    process.stdin.flush()


@both_users
def test_a_clock_leader_keeps_faults_from_the_spinning_function(unprivileged):
    harness.need_perf(unprivileged)
    found = functions("-e", "cpu-clock,page-faults", *phases(), unprivileged=unprivileged)
    faults = sums(found, "page-faults")
    assert sum(faults.values()) == pytest.approx(FAULTS, rel=0.01)
    assert share(faults, "spin") < 0.05
    spin, = (row for row in found if row["symbol"] == "spin")
    assert spin["values"]["cpu-clock"] > 0.8 * ROUNDS * 60e6
    assert spin["object"] == str(workload("phases"))
    assert spin["samples"] > 100
    assert state(spin, "page-faults") == "estimated"


@both_users
@pytest.mark.parametrize("rate", [[], ["-c", "50"]], ids=["frequency", "period"])
def test_a_fault_leader_finds_the_function_that_takes_them(rate, unprivileged):
    harness.need_perf(unprivileged)
    found = functions("-e", "page-faults,cpu-clock", *rate, *phases(), unprivileged=unprivileged)
    assert share(sums(found, "page-faults"), "touch_pages") >= 0.98
    if rate:
        assert sum(row["samples"] for row in found) == pytest.approx(FAULTS / 50, rel=0.01)


def perf_script_faults(folder, events, *args):
    """Faults by symbol, from a group that `perf record` samples."""
    data = folder / "perf.data"
    subprocess.run(["perf", "record", "-qN", "--per-thread", "-o", data, "-e", f"{{{events}}}:S",
                    *map(str, args)], check=True)
    text = subprocess.check_output(["perf", "script", "-i", data, "-F", "event,period,ip,sym"],
                                   text=True)
    faults = collections.Counter()
    for count, symbol in re.findall(r"(\d+) +page-faults\S* +\S+ (\S+)", text):
        faults[symbol] += int(count)
    return faults


@pytest.mark.parametrize("events, rate", [("cpu-clock,page-faults", ["-F", "4000"]),
                                          ("page-faults,cpu-clock", ["-c", "100"])])
def test_the_dump_adds_up_and_agrees_with_perf(tmp_path, events, rate):
    dump = samples(records("--samples", "-d", "0.1", "-e", events, *rate, *phases()))
    ours = sums(dump, "page-faults")
    theirs = perf_script_faults(tmp_path, events, *rate, *phases())
    assert sum(ours.values()) == pytest.approx(FAULTS, rel=0.01)
    assert sum(ours.values()) == pytest.approx(sum(theirs.values()), rel=0.01)
    assert share(ours, "spin") == pytest.approx(share(theirs, "spin"), abs=0.02)
    if events.startswith("page-faults"):
        assert ours["touch_pages"] == pytest.approx(theirs["touch_pages"], rel=0.01)
    times = [sample["time"] for sample in dump if sample["symbol"] != UNATTRIBUTED]
    assert times == sorted(times)
    assert {sample["comm"] for sample in dump} == {"phases"}
    assert {sample["cpu"] for sample in dump if sample["symbol"] == "spin"} <= set(range(8192))


@pytest.mark.parametrize("interval", ["0.02", "10"])
def test_processes_too_short_for_a_sample_still_add_up(interval):
    script = f"{workload('phases')} 1 & for i in $(seq 200); do /bin/true; done; wait"
    found = records("--pane", "task,function", "--samples", "-d", interval, "-F", "97",
                    "-e", "task-clock,page-faults", "--", "sh", "-c", script)
    for event in ("page-faults", "task-clock"):
        counted = found[-1]["panes"]["task"]["total"]["values"][event]
        in_rows = sum(sums(rows(found[-1], "function"), event).values())
        assert sum(sums(samples(found), event).values()) == pytest.approx(in_rows, rel=1e-6)
        if event == "page-faults":
            assert in_rows == pytest.approx(counted, rel=0.01)
    assert sums(samples(found), "page-faults")[UNATTRIBUTED] > 200 * 20


def test_the_csv_dump_has_every_increase():
    text = run("--format", "csv", "--samples", "-e", "page-faults", "-c", "100", *phases(1)).stdout
    lines = [line for line in csv.DictReader(io.StringIO(text))
             if line["kind"] == "sample" and line["metric"] == "page-faults"]
    assert sum(int(line["value"]) for line in lines) == pytest.approx(25000, rel=0.01)


@both_users
def test_new_threads_and_children_are_followed(unprivileged):
    harness.need_perf(unprivileged)
    spent = time_ms(workload("places"), "main", "thread", "child", unprivileged=unprivileged)
    assert min(spent["main_spin"], spent["thread_spin"], spent["child_spin"]) > 150


@both_users
@pytest.mark.parametrize("descriptors", [None, 40], ids=["ample", "few-descriptors"])
@pytest.mark.parametrize("children", [[], ["--children"]], ids=["alone", "children"])
def test_attaching_to_a_process(spawn, unprivileged, descriptors, children):
    harness.need_perf(unprivileged)
    target = start_waiting(spawn, "wait", "main", "thread", "child", "wait",
                           prefix=harness.unprivileged_prefix() if unprivileged else [])
    spawn(workload("user_loop"), 100000)
    limit = ["prlimit", f"--nofile={descriptors}"] if descriptors else []
    pmtop, found = start_pmtop(spawn, "-p", target.pid, "-e", "cpu-clock", "-d", "0.1", "--total",
                               *children, unprivileged=unprivileged, prefix=limit)
    next(found)
    release(target)
    target.stdout.readline()
    pmtop.send_signal(signal.SIGINT)
    spent = sums(rows(list(found)[-1], "function"), "cpu-clock")
    names = ["main_spin", "thread_spin", *(["child_spin"] if children else [])]
    assert ("child_spin" in spent) == bool(children)
    for name in names:
        assert share(spent, name) == pytest.approx(1 / len(names), abs=0.08)


def test_a_thread_alone(spawn):
    target = start_waiting(spawn, "wait", "thread", "main", "wait")
    pmtop, found = start_pmtop(spawn, "-t", target.pid, "-e", "cpu-clock", "-d", "0.1", "--total")
    next(found)
    release(target)
    target.stdout.readline()
    pmtop.send_signal(signal.SIGINT)
    assert share(sums(rows(list(found)[-1], "function"), "cpu-clock"), "main_spin") > 0.8


def test_without_privilege_the_default_is_ones_own_tasks(spawn):
    harness.need_root()
    harness.need_perf(unprivileged=True)
    if harness.paranoid() < 1:
        pytest.skip("anyone may sample whole CPUs here")
    spawn(workload("phases"), 10000)
    _, found = start_pmtop(spawn, "-e", "cpu-clock", "-d", "0.2", "-n", "150", unprivileged=True)
    next(found)
    spawn(*harness.unprivileged_prefix(), workload("places"), "ms", 60000, "main")
    for record in found:
        assert not rows(record, "function", object=str(workload("phases")))
        if rows(record, "function", object=str(workload("places")), symbol="main_spin"):
            return
    pytest.fail("a process that started later was never sampled")


def test_little_locked_memory_is_enough():
    harness.need_perf(unprivileged=True)
    found = functions("--", workload("nested"), "plain", 100, unprivileged=True,
                      prefix=["prlimit", "--memlock=65536"])
    assert found[0]["samples"] > 50


def test_another_users_process_is_denied(spawn):
    harness.need_root()
    target = spawn("sleep", 60)
    record, = records("--pane", "function", "-p", target.pid, "-e", "cpu-clock", "-n1", "-d0.05",
                      unprivileged=True)
    row, = rows(record, "function")
    assert (row["values"]["cpu-clock"], state(row, "cpu-clock")) == (None, "denied")


def test_a_task_switch_charges_no_bystander(spawn):
    harness.need_cpu_perf()
    cpu = harness.need_cpus(1)[-1]
    spawn("taskset", "-c", cpu, workload("phases"), 10000)
    spawn("taskset", "-c", cpu, workload("places"), "ms", 60000, "main")
    found = functions("-C", cpu, "-e", "cpu-clock,page-faults", "-F", 997, "-n", 2, "--total")
    faults = sums(found, "page-faults")
    bystander, = (row for row in found if row["symbol"] == "main_spin"
                  and row["object"] == str(workload("places")))
    assert bystander["samples"] > 10
    assert bystander["values"]["page-faults"] <= 1
    assert faults[UNATTRIBUTED] < 0.1 * sum(faults.values()) and sum(faults.values()) > 1000


@pytest.mark.alone
@pytest.mark.parametrize("leader", ["cpu-clock", "page-faults"])
def test_functions_add_up_to_the_cpus(spawn, leader):
    harness.need_cpu_perf()
    total = records("--pane", "cpu,function", "-e", f"{leader},minor-faults", "-M", "cpu_pct",
                    "-a", *phases())[-1]
    cpus, ours = (total["panes"][pane]["total"]["values"] for pane in ("cpu", "function"))
    assert ours["minor-faults"] == pytest.approx(cpus["minor-faults"], rel=0.03)
    assert ours["cpu_pct"] == pytest.approx(cpus["cpu_pct"] * len(rows(total, "cpu")), rel=0.1)


@pytest.mark.alone
def test_short_work_on_an_idle_cpu_is_sampled_and_the_rest_is_idle():
    """An idle CPU has no tick, and the kernel throttles what overflows too often between two."""
    harness.need_cpu_perf()
    cpu = harness.need_cpus(1)[-1]
    total = records("--pane", "function", "-e", "cpu-clock", "-M", "cpu_pct", "-F", 10000, "-a",
                    "-C", cpu, "--", "taskset", "-c", cpu, workload("places"), "ms", 1,
                    *["nap", 70, "main"] * 20)[-1]
    found = rows(total, "function")
    clock = sums(found, "cpu-clock")
    busy_ns = sum(sums(found, "cpu_pct").values()) / 100 * total["interval_s"] * 1e9
    assert total["throttled_samples"] == 0
    assert clock["main_spin"] > 16e6
    assert sum(clock.values()) == pytest.approx(total["interval_s"] * 1e9, rel=0.02)
    assert clock["[idle]"] > 0
    assert clock["[idle]"] + busy_ns == pytest.approx(total["interval_s"] * 1e9, rel=0.02)


def test_lost_samples_are_counted_and_charged_to_no_function(spawn):
    target = start_waiting(spawn, "wait", "shell", f"{workload('phases')} 4", "wait",
                           "shell", f"{workload('phases')} 1", "wait")
    pmtop, found = start_pmtop(spawn, "-p", target.pid, "-e", "page-faults", "-c", 1, "-d", 0.1,
                               "--total", "--children")
    next(found)
    for signal_number in (signal.SIGSTOP, signal.SIGCONT):
        pmtop.send_signal(signal_number)
        release(target)
        target.stdout.readline()
    pmtop.send_signal(signal.SIGINT)
    total = list(found)[-1]
    faults = sums(rows(total, "function"), "page-faults")
    assert sum(faults.values()) == pytest.approx(125000, rel=0.01)
    assert faults[UNATTRIBUTED] > 10000
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 12):
        assert total["lost_samples"] == pytest.approx(faults[UNATTRIBUTED], rel=0.01)
    for row in rows(total, "function"):
        assert row["symbol"] == UNATTRIBUTED or row["values"]["page-faults"] == row["samples"]


@pytest.mark.parametrize("descriptors", [1024, 28], ids=["inherited", "attached"])
def test_a_rare_leader_makes_no_impossible_rate(descriptors):
    """Half a second of spinning ends in the first page fault of a new thread."""
    found = records("--pane", "function", "-e", "page-faults,task-clock", "-c", 1, "-d", 0.1,
                    "--", workload("places"), "ms", 500, "main", "ms", 1, "thread",
                    prefix=["prlimit", f"--nofile={descriptors}"])
    for record in found[:-1]:
        spent_ns = sum(sums(rows(record, "function"), "task-clock").values())
        assert spent_ns / 1e9 < record["interval_s"] + 0.15
    total = rows(found[-1], "function")
    assert sum(sums(total, "task-clock").values()) > 480e6
    for row in total:
        assert row["symbol"] == UNATTRIBUTED or row["values"]["page-faults"] == row["samples"]


def test_without_samples_there_is_no_number(spawn):
    target = start_waiting(spawn, "wait")
    wait_until(lambda: ") S " in Path(f"/proc/{target.pid}/stat").read_text())
    record, = records("--pane", "function", "-p", target.pid, "-e", "cpu-clock", "-n1", "-d0.05")
    assert state(record["panes"]["function"]["total"], "cpu-clock") == "not_counted"


def test_samples_rank_functions_when_the_sorted_column_has_no_number():
    found = functions("-e", "software/config=0x7777/,cpu-clock", *phases(2))
    counts = [row["samples"] for row in found]
    assert len(set(counts)) > 1 and counts == sorted(counts, reverse=True)


def test_prometheus_has_no_place_for_samples():
    assert "--samples needs" in run("--samples", "--format", "prometheus", status=2).stderr


@pytest.mark.parametrize("offset_s", [-5, 100000])
def test_a_time_namespace_changes_no_time_or_name(offset_s):
    harness.need_namespaces()
    if not Path("/proc/self/ns/time").exists():
        pytest.skip("no time namespaces")
    *dump, total = records("--samples", "-e", "cpu-clock", "--", workload("places"), "main",
                           prefix=["unshare", "--time", f"--monotonic={offset_s}", "--fork"])
    end = datetime.fromisoformat(total["time"][:23])
    for sample in samples(dump):
        before_s = (end - datetime.fromisoformat(sample["time"][:23])).total_seconds()
        assert -1 < before_s < total["interval_s"] + 1
    assert share(sums(samples(dump), "cpu-clock"), "main_spin") > 0.6


def test_a_pid_namespace_says_why_strangers_are_unattributed():
    harness.need_namespaces()
    harness.need_cpu_perf()
    record, = records("--view", "hot", "-n1", "-d0.05",
                      prefix=["unshare", "--pid", "--fork", "--mount-proc"])
    assert "outside this pid namespace" in str(record["notes"])


def need_tsc():
    harness.need_cpu_perf()
    if not Path("/sys/bus/event_source/devices/msr/events/tsc").exists():
        pytest.skip("no msr PMU")


def test_each_function_has_the_tsc_rate():
    need_tsc()
    rate = rows(records("--pane", "cpu", "-M", "tsc_mhz", "-n1", "-d0.1")[0], "cpu")[0]
    spin, = (row for row in functions("-M", "tsc_mhz", *phases(2)) if row["symbol"] == "spin")
    assert spin["values"]["tsc_mhz"] == pytest.approx(rate["values"]["tsc_mhz"], rel=0.02)


def test_a_leader_that_cannot_sample_is_replaced_and_still_counts():
    need_tsc()
    total = records("--pane", "function", "-e", "msr/tsc/", "-F", 997, *phases(2))[-1]
    assert "leads in place of msr/tsc/" in str(total["notes"])
    assert rows(total, "function", symbol="spin")[0]["values"]["msr/tsc/"] > 1e7


def test_a_refused_column_costs_no_neighbour():
    found = functions("-e", "cpu-clock,software/config=0x7777,name=bad/,page-faults",
                      "-M", "user_pct", *phases(1))
    assert {state(row, name) for row in found for name in ("bad", "user_pct")} == {"unsupported"}
    assert sum(sums(found, "page-faults").values()) == pytest.approx(25000, rel=0.01)


def test_the_hot_view():
    total = records("--view", "hot", "--", workload("places"), "main")[-1]
    first = rows(total, "function")[0]
    assert first["symbol"] == "main_spin"
    assert first["values"]["cpu_pct"] / 100 * total["interval_s"] == pytest.approx(0.2, rel=0.3)


def test_nothing_samples_without_a_function_pane(spawn):
    def rings(*args):
        process = spawn(*harness.command("-j", "-d", "0.05", *args), stdout=subprocess.PIPE)
        process.stdout.readline()
        return Path(f"/proc/{process.pid}/maps").read_text().count("[perf_event]")

    assert rings("--view", "os") == 0
    assert rings("--view", "hot", "-p", os.getpid()) > 0


def test_descriptors_stay_flat_through_many_children(spawn):
    target = start_waiting(spawn, "ms", 1, "wait", *["child"] * 300, "wait")
    pmtop, found = start_pmtop(spawn, "-p", target.pid, "-e", "cpu-clock", "-d", 0.05,
                               prefix=["prlimit", "--nofile=40"])

    def descriptors():
        next(found)
        return len(os.listdir(f"/proc/{pmtop.pid}/fd"))

    before = descriptors()
    release(target)
    target.stdout.readline()
    wait_until(lambda: descriptors() <= before, "descriptors to be closed")


def test_slow_samples_of_a_switching_machine_keep_their_function(spawn):
    harness.need_cpu_perf()
    spawn(workload("pingpong"), 10 ** 9)
    found = functions("--total", "-n", 1, "-F", 99, "-e", "cpu-clock")
    assert share(sums(found, "cpu-clock"), UNATTRIBUTED) < 0.5
    assert not any(row["samples"] for row in found if row["symbol"] == UNATTRIBUTED)


def test_without_privilege_time_in_the_kernel_is_one_row():
    harness.need_perf(True)
    if harness.paranoid() != 2:
        pytest.skip("needs perf_event_paranoid 2")
    found = sums(functions("-e", "cpu-clock", "--", "dd", "if=/dev/urandom", "of=/dev/null",
                           "bs=1M",
                           "count=100", unprivileged=True), "cpu-clock")
    assert share(found, "[kernel]") > 0.9
