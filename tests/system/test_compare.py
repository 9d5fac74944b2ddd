"""Repeated runs, the gate, differences between recordings, and regions."""

import json
import os
import select
import subprocess

import pytest

import harness
from harness import records, run, workload
from test_screen import expect
from watching import total

PROGRAM = """
#include "spin.h"
NAMED void parse(void) { spin_for_ms(PARSE); }
NAMED void render(void) { spin_for_ms(80); }
int main(void) { parse(); render(); return 0; }
"""


@pytest.fixture(autouse=True)
def counters():
    harness.need_perf()


def compare(*args, **options):
    return json.loads(run("-j", *args, **options).stdout.splitlines()[-1])


def touch(pages):
    return "--bench", f"{workload('touch_pages')} {pages}"


def test_repeated_runs_are_counted_one_by_one(tmp_path):
    script = f"echo >>{tmp_path}/runs; exec {workload('touch_pages')} 3000"
    found = compare("-r", 5, "--warmup", 2, "-e", "page-faults", "--", "sh", "-c", script)
    command, = found["commands"]
    faults = command["values"]["page-faults"]
    assert (found["schema"], found["kind"], command["runs"]) == (1, "comparison", 5)
    assert 3000 < faults["min"] <= faults["median"] <= faults["max"] < 3300
    assert faults["stddev"] < 30 and (tmp_path / "runs").read_text() == "\n" * 7


def test_commands_take_turns_and_no_shell_is_started(tmp_path):
    run("-r", 4, *(word for name in "ab" for word in (
        "--bench", f"sh -c 'printf %s \"$0\" >>{tmp_path}/order' '{name}$HOME'")))
    order = (tmp_path / "order").read_text().split("$HOME")[:-1]
    assert [sorted(order[i:i + 2]) for i in range(0, 8, 2)] == [["a", "b"]] * 4


def test_a_failing_run_stops_the_comparison():
    done = run("--bench", "true", "--bench", "sh -c 'exit 7'", status=1)
    assert "status 7" in done.stderr and "MEAN" not in done.stdout + done.stderr


@pytest.mark.parametrize("pages, status", [(10400, 3), (10200, 0), (9000, 0)])
def test_the_gate_on_page_faults(pages, status):
    found = compare(*touch(10000), *touch(pages), "-r", 5, "-e", "page-faults",
                    "--fail-if", "page-faults > +3%", status=status)
    change = found["commands"][1]["change"]["page-faults"]
    assert change["low"] <= change["ratio"] <= change["high"] and change["significant"]
    assert change["ratio"] == pytest.approx(pages / 10000, abs=0.003)


@pytest.mark.parametrize("test, status", [
    ("page-faults > 1000", 3), ("page-faults < 1000", 0), ("nothing > 1", 1),
    ("page-faults ? 1", 2)])
def test_the_gate_on_one_run(test, status):
    run("-e", "page-faults", "-M", "nothing=1/(seconds-seconds)", "--fail-if", test, "--",
        workload("touch_pages"), 2000, status=status)


@pytest.mark.alone
def test_a_slower_function_is_caught_and_named(tmp_path, screen):
    """The walk-through of doc/comparing.md."""
    for name, parse_ms in ("old", 50), ("new", 70):
        (tmp_path / name).mkdir()
        subprocess.run(["cc", "-O2", "-g", f"-DPARSE={parse_ms}", "-D_GNU_SOURCE", "-I",
                        harness.ROOT / "tests/workloads", "-xc", "-", "-o",
                        tmp_path / name / "job"],
                       input=PROGRAM.encode(), check=True)
        run("-g", "--record", f"{name}.pmtop", "--", f"{name}/job", cwd=tmp_path)
    done = run("-r", 12, "--bench", "old/job", "--bench", "new/job", "-e", "task-clock",
               "--fail-if", "task-clock > +5%", cwd=tmp_path, status=3)
    assert "holds for new/job" in done.stderr
    found = compare("--diff", "old.pmtop", "new.pmtop", cwd=tmp_path)
    assert found["functions"][0]["name"] == "parse"
    assert found["functions"][0]["change"] == pytest.approx(0.02, rel=0.4)
    terminal = screen("--diff", "old.pmtop", "new.pmtop", cwd=tmp_path)
    expect(terminal, "main", "parse")
    terminal.keys("q")
    assert terminal.wait_exit() == 0


def test_a_released_recording_compares_with_a_new_one(tmp_path):
    run("-n", 2, "-d", 0.05, "--record", tmp_path / "new")
    found = compare("--diff", harness.ROOT / "tests/recordings/v1-x86.pmtop", tmp_path / "new")
    assert found["recordings"][1]["change"]["cpu_pct"]["ratio"] > 0


def test_a_delay_leaves_out_the_start():
    script = f"{workload('touch_pages')} 9000; sleep 2; {workload('touch_pages')} 3000"
    last = records("-D", 1000, "-e", "page-faults", "--", "sh", "-c", script)[-1]
    assert 3000 <= total(last, "page-faults") < 3500


def test_a_control_fifo_marks_regions(tmp_path):
    for name in "ctl", "ack":
        os.mkfifo(tmp_path / name)
    touches = workload("touch_pages")
    script = ("exec 3>ctl 4<ack; say() { echo $1 >&3; read -r _ <&4; }; "
              f"{touches} 9000; say enable; {touches} 1000; say disable; {touches} 9000; "
              f"say enable; {touches} 2000; say disable; {touches} 9000")
    last = records("-D", -1, "--control", "fifo:ctl,ack", "-e", "page-faults", "--", "sh", "-c",
                   script, cwd=tmp_path)[-1]
    assert 3000 <= total(last, "page-faults") < 3500


def test_a_terminal_shows_the_progress_of_repeated_runs_and_a_pipe_does_not():
    words = ["-r", 3, "-e", "page-faults", "--", "sleep", 0.11]
    assert "of 3 runs" not in run(*words).stderr
    master, slave = os.openpty()
    with open(master, "rb", buffering=0) as terminal, open(slave, "wb") as errors:
        with harness.started(*harness.command(*words), stderr=errors) as process:
            assert process.wait(30) == 0
        shown = b""
        while b"2 of 3 runs" not in shown:
            assert select.select([terminal], [], [], 10)[0], shown
            shown += terminal.read(4096)
    assert b"[#" in shown
