"""Stalls, long runs and sudden death."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import harness
import pytest
from harness import records, rows, workload
from watching import Crew, Watch, add_up, total


def test_intervals_keep_to_their_grid():
    lengths = [record["interval_s"] for record in records("-n", 60, "-I", 20, "--pane", "cpu")]
    assert len(lengths) == 60 and lengths[0] >= 0.02
    # Drift would make every interval long; on a grid, one that starts late is short.
    assert min(lengths) < 0.02


def test_sigstop_gives_one_longer_interval_with_the_right_count(spawn):
    crew = Crew(spawn)
    crew.do("hire 1")
    watch = Watch(spawn, "-e", "page-faults", "-M", "fault_rate,span=seconds")
    watch.process.send_signal(signal.SIGSTOP)
    harness.wait_until(lambda: ") T " in Path(f"/proc/{watch.process.pid}/stat").read_text())
    crew.do("touch 8000")
    time.sleep(1)
    watch.process.send_signal(signal.SIGCONT)
    watch.catch_up()
    watch.catch_up()
    watch.finish()
    intervals = watch.records[:-2]
    [long] = [record for record in intervals
              if add_up(rows(record, "task", pid=crew.pid), "page-faults") > 100]
    [row] = rows(long, "task", pid=crew.pid)
    assert 8000 <= row["values"]["page-faults"] < 8050
    assert row["values"]["fault_rate"] == pytest.approx(
        row["values"]["page-faults"] / row["values"]["span"], rel=1e-6)
    # The task's own two readings enclose the stop, and each precedes the end of the next interval.
    following = watch.records[watch.records.index(long) + 1]
    assert 1 <= row["values"]["span"] < long["interval_s"] + following["interval_s"]
    assert max(record["interval_s"] for record in intervals) >= 1
    assert min(record["interval_s"] for record in intervals) >= 0.05


def test_a_stalled_reader_does_not_hold_up_counting(spawn):
    harness.need_cpu_perf()
    process = spawn(*harness.command("-j", "-I", 10, "--raw", "--pane", "cpu", "-e", "cpu-clock"),
                    stdout=subprocess.PIPE, pipesize=4096)
    seen = [json.loads(process.stdout.readline())]
    time.sleep(3)
    while sum(record["interval_s"] for record in seen) < 3.5:
        seen.append(json.loads(process.stdout.readline()))
    assert max(record["interval_s"] for record in seen) < 2
    assert sum(total(record, "cpu-clock", "cpu") for record in seen) == pytest.approx(
        sum(record["interval_s"] for record in seen) * 1e9 * len(rows(seen[0], "cpu")), rel=0.05)


def held(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("RssAnon:")[1].split()[0]), len(os.listdir(f"/proc/{pid}/fd"))


# It watches the whole machine, and its heap is as large as the busiest interval made it.
@pytest.mark.alone
def test_memory_and_descriptors_stay_flat_through_100000_processes(spawn, tmp_path):
    harness.need_bpf()
    if harness.sanitized():
        pytest.skip("the address sanitizer holds on to freed memory")
    output = tmp_path / "out"
    process = spawn(*harness.command("-j", "--total", "-I", 100, "--top", 5000, "-o", output,
                                     "-e", "page-faults"))
    harness.wait_until(lambda: output.exists() and output.stat().st_size)
    subprocess.run([workload("churn"), "20000", "0", "0"], check=True, capture_output=True)
    memory_kb, descriptors = held(process.pid)
    subprocess.run([workload("churn"), "80000", "0", "0"], check=True, capture_output=True)
    assert held(process.pid)[0] < memory_kb + 3000 and held(process.pid)[1] <= descriptors + 1
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0
    last = json.loads(output.read_text().splitlines()[-1])
    assert len([row for row in rows(last, "task", exited=True) if row["pid"] > 0]) == 2000
    assert add_up(rows(last, "task", comm="brief"), "page-faults") > 100000
    assert add_up(rows(last, "task"), "page-faults") == total(last, "page-faults")


def test_nothing_stays_in_the_kernel_after_kill_9(spawn):
    harness.need_root()
    harness.need_bpf()
    bpftool = harness.need_program("bpftool")
    watch = Watch(spawn)
    ours = {(kind, line.split()[1])
            for info in Path(f"/proc/{watch.process.pid}/fdinfo").iterdir()
            if "bpf" in os.path.realpath(info.parents[1] / "fd" / info.name)
            for line in info.read_text().splitlines()
            for kind in ("prog", "map", "link") if line.startswith(f"{kind}_id:")}
    assert {kind for kind, _ in ours} == {"prog", "map", "link"}

    def remaining():
        return [item for item in ours if subprocess.run(
            [bpftool, item[0], "show", "id", item[1]], capture_output=True).returncode == 0]

    assert len(remaining()) == len(ours)
    watch.process.kill()
    harness.wait_until(lambda: not remaining(), remaining)
