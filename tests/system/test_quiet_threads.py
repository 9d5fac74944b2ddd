"""Without BPF, threads that do little are read from one file each, and summed."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

import harness
from harness import records, rows, state, workload
from test_screen import expect
from test_waits import PARTS
from test_waits_without_bpf import NO_BPF
from watching import Crew, Watch, add_up, without_perf

HANDS = 900
pytestmark = pytest.mark.alone


@pytest.fixture
def crew(spawn):
    crew = Crew(spawn)
    crew.do(f"hire {HANDS}", "touch 1")
    return crew


def kernel_counts(crew):
    texts = [(folder / "status").read_text() + (folder / "schedstat").read_text()
             for folder in Path(f"/proc/{crew.pid}/task").iterdir()]
    return {"switches": sum(map(int, re.findall(r"ctxt_switches:\s*(\d+)", "".join(texts)))),
            "faults": crew.faults(),
            "cpu_s": sum(int(text.split()[-3]) for text in texts) / 1e9}


def files_read(pid):
    return int(re.search(r"syscr: (\d+)", Path(f"/proc/{pid}/io").read_text())[1])


@pytest.mark.parametrize("scope", ["-p", "-u"])
def test_a_process_of_quiet_threads_counts_what_the_kernel_does(spawn, crew, scope):
    watch = Watch(spawn, scope, crew.pid if scope == "-p" else os.geteuid(), "-M",
                  "switches=cs,faults=page-faults,cpu_s", prefix=without_perf(), ms=300)
    watch.catch_up()
    before = kernel_counts(crew)
    for orders in ["touch 2"], ["nap 2"], ["touch 1", "burst 20000"], ["touch 3"], [], ["nap 1"]:
        crew.do(*orders)
        watch.next()
    watch.catch_up()
    row, = rows(watch.finish(), "task", pid=crew.pid)
    truth = {name: count - before[name] for name, count in kernel_counts(crew).items()}
    assert row["values"] == pytest.approx(truth, rel=1e-3)
    assert row["values"]["faults"] == truth["faults"] >= 6 * HANDS + 20000
    assert state(row, "switches") == state(row, "cpu_s") == "exact"


@pytest.mark.parametrize("prefix", [NO_BPF, None], ids=["descriptors", "proc"])
def test_waking_threads_cost_about_one_file_each_and_their_time_adds_up(spawn, prefix):
    task = spawn(workload("sleepers"), 5000, 5000, 400, stdout=subprocess.PIPE)
    task.stdout.readline()
    watch = Watch(spawn, "-M", ",".join([*PARTS, "switch_rate,fault_rate"]), ms=1000,
                  prefix=without_perf() if prefix is None else prefix)
    watch.next()
    before = files_read(watch.process.pid)
    row, = rows(watch.next(), "task", pid=task.pid)
    assert 5000 < files_read(watch.process.pid) - before < 2 * 5000
    assert sum(row["values"][part] or 0 for part in PARTS) == pytest.approx(5001 * 100, rel=0.02)


def test_a_quiet_thread_that_blocks_is_found(spawn, crew):
    watch = Watch(spawn, "-p", crew.pid, "-M", "blocked_pct", prefix=without_perf(), ms=300)
    watch.next()
    crew.do("nap 1", "block 1500")
    watch.catch_up()
    blocked = [row["values"]["blocked_pct"] for record in watch.records
               for row in rows(record, "task") if row["state"] == "D"]
    assert len(blocked) >= 3 and blocked[-3:] == pytest.approx([100] * 3, abs=1)


@pytest.fixture
def all_quiet(spawn):
    """all_quiet(threads) starts them after many that are busier, so that none has a row."""
    def start(*words):
        process = spawn(workload("sleepers"), *words, stdout=subprocess.PIPE)
        process.stdout.readline()
        return process

    start(150, 150, 4)
    return lambda threads: start(threads, threads, 300)


@pytest.mark.parametrize("threads", [4, 40])
def test_a_process_of_quiet_threads_has_their_state(spawn, all_quiet, threads):
    def states(count):
        return {row["state"] for _ in range(count)
                for row in rows(watch.next(), "task", pid=task.pid)}

    task = all_quiet(threads)
    watch = Watch(spawn, "-M", "cpu_pct,switch_rate", prefix=without_perf(), ms=400)
    assert {"S"} <= states(3) <= {"S", "R"}
    task.send_signal(signal.SIGUSR1)
    states(2)
    assert {"D"} <= states(3) <= {"D", "R"}


@pytest.mark.parametrize("prefix", [[], None], ids=["default", "proc"])
def test_enter_leads_to_threads_that_are_all_summed(terminal, all_quiet, prefix):
    task = all_quiet(40)
    screen = terminal(harness.command("--pane", "task", "-M", "cpu_pct,runq_pct", "-d", 0.4,
                                      prefix=without_perf() if prefix is None else prefix))
    expect(screen, "sleepers")
    screen.type(f"/{task.pid}\r")
    time.sleep(1.5)
    expect(screen, f"{task.pid}…sleepers")
    screen.keys("Enter")
    expect(screen, "Threads… of 4")


def test_faults_that_are_shared_out_among_threads_are_estimated(crew, terminal, tmp_path):
    def replayed(*options):
        return [row for record in records("--replay", tmp_path / "past", "-M", "faults=page-faults",
                                          *options) for row in rows(record, "task")]

    def keep_busy(order):
        for _ in range(8):
            crew.do(order)
            time.sleep(0.2)

    before = crew.faults()
    screen = terminal(harness.command("-p", crew.pid, "-d", 0.5, "-M", "cpu_pct,fault_rate",
                                      prefix=without_perf()), width=120)
    expect(screen, f"{crew.pid}…crew…0")
    keep_busy("touch 1")
    # Just after a refresh, so that the burst falls into no reading of the threads.
    shown = screen.capture()
    screen.wait_for(lambda text: text != shown)
    os.kill(screen.pid, signal.SIGSTOP)
    crew.do("burst 50000")
    os.kill(screen.pid, signal.SIGCONT)
    keep_busy("nap 1")
    screen.keys("S", "C-u")
    screen.type(f"{tmp_path}/past\r")
    expect(screen, "Saved")

    processes, threads = replayed(), replayed("-H")
    assert add_up(processes, "faults") == add_up(threads, "faults") == crew.faults() - before
    assert {state(row, "faults") for row in processes} == {"exact"}
    assert {state(row, "faults") for row in threads
            if "quiet" in row["comm"] and row["values"]["faults"]} == {"estimated"}
    *others, burst = sorted(row["values"]["faults"] for row in threads if row["tid"] > 0)
    assert burst == pytest.approx(50000, rel=0.02) and max(others) <= 8

    screen.keys("H")
    expect(screen, " quiet threads]")
    screen.keys("Down")
    expect(screen, f" of {HANDS + 1}")
