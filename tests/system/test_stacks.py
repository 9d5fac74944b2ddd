"""Call stacks, on and off the CPU, of programs without frame pointers."""

import collections
import gzip
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import harness
from harness import records, rows, run, workload
from test_screen import expect
from test_waits import waiter  # noqa: F401

PRIVILEGE = pytest.mark.parametrize("unprivileged", [False, True])
SCRIPT = """
import time
class Worker:
    def leaf(self):
        end = time.process_time() + 0.6
        while time.process_time() < end:
            sum(range(2000))
def through_c():
    list(map(Worker.leaf, [Worker()]))
through_c()
"""


def stacks(*args, unprivileged=False):
    harness.need_perf(unprivileged)
    return rows(records("--view", "flame", *args, unprivileged=unprivileged, cwd="/")[-1], "stack")


def calls(row, *names):
    """Whether these are on the stack in this order."""
    frames = iter(row["stack"])
    return all(name in frames for name in names)


def share(found, wanted, among="inner"):
    found = [row for row in found if among in row["stack"]]
    assert sum(row["samples"] for row in found) > 30
    return sum(row["samples"] for row in found if wanted(row)) / sum(
        row["samples"] for row in found)


@PRIVILEGE
@pytest.mark.parametrize("how, root", [
    ("plain", ["_start", "main"]), ("thread", []), ("signal", ["main", "interrupted", "handler"])])
def test_a_stack_is_whole(how, root, unprivileged):
    found = stacks("--", workload("nested"), how, 300, unprivileged=unprivileged)
    assert share(found, lambda row: row["unwind"] == "complete"
                 and calls(row, *root, "outer", "middle", "inner")) > 0.99


@pytest.mark.parametrize("change", ["--compress-debug-sections=none",
                                    "--compress-debug-sections=zlib-gabi",
                                    "--remove-section=.debug_aranges"])
def test_inlined_functions_are_frames(tmp_path, change):
    subprocess.run(["objcopy", change, workload("nested"), tmp_path / "nested"], check=True)
    found = stacks("--", tmp_path / "nested", "plain", 300)
    assert share(found,
                 lambda row: calls(row, "inner", "spin_for_ms", "instructions_execute")) > 0.8


@pytest.mark.parametrize("link", [[], ["-r"]], ids=["absolute", "relative"])
def test_inlined_functions_are_named_from_the_file_that_dwz_shares(tmp_path, link):
    programs = [shutil.copy(workload("nested"), tmp_path / name) for name in ("nested", "twin")]
    subprocess.run(["dwz", "-m", tmp_path / "common.debug", *link, *programs], check=True)
    assert b"spin_for_ms" not in programs[0].read_bytes()
    assert share(stacks("--", programs[0], "plain", 300),
                 lambda row: calls(row, "inner", "spin_for_ms", "instructions_execute")) > 0.8


@pytest.mark.parametrize("damaged_at", [8, 15, 100], ids=["size", "huge size", "stream"])
def test_damaged_debug_information_leaves_the_functions(tmp_path, damaged_at):
    program = tmp_path / "nested"
    subprocess.run(["objcopy", "--compress-debug-sections=zlib-gabi", workload("nested"), program],
                   check=True)
    sections = subprocess.check_output(["readelf", "-SW", program], text=True)
    data = bytearray(program.read_bytes())
    data[int(re.search(r"\.debug_info +\w+ +\w+ (\w+)", sections)[1], 16) + damaged_at] ^= 0x55
    program.write_bytes(data)
    assert share(stacks("--", program, "plain", 300),
                 lambda row: calls(row, "outer", "middle", "inner")
                 and "spin_for_ms" not in row["stack"]) > 0.99


def test_a_stack_larger_than_the_copy_is_never_called_complete_without_its_root():
    found = stacks("--", workload("nested"), "deep", 300)
    assert share(found, lambda row: row["unwind"] == "cut" or (
        row["stack"].count("descend") == 301 and "main" in row["stack"])) == 1


def test_a_smashed_stack_is_cut():
    found = stacks("--", workload("nested"), "smashed", 300)
    assert share(found, lambda row: row["unwind"] == "cut" and calls(row, "middle", "inner")) > 0.99


def test_a_deleted_program_and_its_replay(spawn, tmp_path):
    program = shutil.copy(workload("nested"), tmp_path / "gone")
    task = spawn(program, "plain", 100000)
    program.unlink()
    live = stacks("-p", task.pid, "-n", 2, "-d", 0.5, "--total", "--record", tmp_path / "r")
    task.kill()
    assert share(live, lambda row: calls(row, "main", "outer", "middle", "inner")) > 0.99
    assert rows(records("--replay", tmp_path / "r", "--total")[-1], "stack") == live


def test_kernel_frames_follow_the_programs():
    harness.need_cpu_perf()
    found = stacks("--", workload("phases"), 3)
    assert share(found, lambda row: "fault" in " ".join(row["stack"]), "touch_pages") > 0.2


def test_any_event_weighs_stacks():
    found = stacks("-e", "page-faults", "--", workload("phases"), 2)
    assert sum(row["values"]["page-faults"] for row in found
               if calls(row, "main", "touch_pages")) == pytest.approx(50000, rel=0.05)


def test_the_hottest_line():
    harness.need_perf()
    row = rows(records("--pane", "line", "--", workload("two_loops"), "here")[-1], "line")[0]
    assert row["symbol"] == "long_loop" and row["file"].endswith("workloads/instructions.h")
    source = (harness.ROOT / "tests/workloads/instructions.h").read_text().split("\n")
    assert "asm" in source[row["line"] - 1]


@PRIVILEGE
def test_python_frames_stand_between_the_native_ones(unprivileged):
    found = stacks("--", "/usr/bin/python3", "-c", SCRIPT, unprivileged=unprivileged)
    assert share(found, lambda row: calls(row, "<module>", "through_c", "_PyEval_EvalFrameDefault",
                                          "Worker.leaf"), "_PyEval_EvalFrameDefault") > 0.8
    if unprivileged:
        assert {row["unwind"] for row in found if "Worker.leaf" in row["stack"]} == {"inferred"}


def test_folded_stacks_and_pprof(tmp_path):
    found = stacks("--record", tmp_path / "r", "--", workload("nested"), "plain", 200)
    folded = collections.Counter()
    for line in run("--replay", tmp_path / "r", "--format", "folded").stdout.splitlines():
        folded[line.rpartition(" ")[0]] += int(line.rpartition(" ")[2])
    assert sum(folded.values()) == sum(row["samples"] for row in found)
    assert re.match("nested;_start;.*;main;outer;middle;inner", folded.most_common(1)[0][0])
    run("--replay", tmp_path / "r", "--format", "pprof", "-o", tmp_path / "p")
    assert b"middle" in gzip.decompress((tmp_path / "p").read_bytes())


def waited(found, name):
    return sum(row["values"]["wait_ns"] for row in found if name in row["stack"])


@pytest.mark.alone
def test_waits_go_to_where_they_happen(waiter):  # noqa: F811
    harness.need_bpf()
    last = records("--off-cpu", "-p", waiter("naps").pid, "-n", 3, "--total")[-1]
    found = rows(last, "stack", wait="sleep")
    for name, part in ("long_nap", 0.75), ("short_nap", 0.25):
        assert waited(found, name) == pytest.approx(part * last["interval_s"] * 1e9, rel=0.25)


@pytest.mark.alone
def test_a_thread_that_was_queued_before_the_sampling_has_not_slept(spawn):
    harness.need_bpf()
    pinned = ["taskset", "-c", harness.need_cpus(1)[-1]]
    spawn(*pinned, workload("busy"))
    starved = spawn(*pinned, "nice", "-n", 19, workload("busy"))
    schedstat = Path(f"/proc/{starved.pid}/schedstat")
    harness.wait_until(lambda: int(schedstat.read_text().split()[2]) > 3)
    found = rows(records("--off-cpu", "-p", starved.pid, "-n", 1, "--total")[-1], "stack")
    assert {row["wait"] for row in found} == {"runq"}


def test_a_thread_that_never_wakes(waiter):  # noqa: F811
    harness.need_bpf()
    last = records("--off-cpu", "-p", waiter("lock").pid, "-n", 2, "-d", 0.5, "--total")[-1]
    assert waited(rows(last, "stack"), "wait_for_mutex") == pytest.approx(
        2e9 * last["interval_s"], rel=0.25)


def test_who_woke_it(spawn):
    harness.need_bpf()
    reader = spawn("cat", stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    spawn("sh", "-c", "while sleep 0.02; do echo; done", stdout=reader.stdin)
    found = rows(records("--off-cpu", "-p", reader.pid, "-n", 1, "--total")[-1], "stack")
    assert max(found, key=lambda row: row["values"]["wait_ns"])["waker"] == "sh"


def test_from_a_task_to_its_flame_graph_and_its_lines(screen, spawn):
    harness.need_perf()
    task = spawn(workload("nested"), "plain", 100000)
    terminal = screen("-d", 0.2, "-p", task.pid)
    expect(terminal, f"▸ {task.pid} ")
    terminal.keys("Enter")
    expect(terminal, "main", "outer", "middle", "inner", "Functions", "▸inner")
    terminal.keys("l")
    expect(terminal, "Lines", "instructions.h:…asm")
    terminal.keys("Escape", "F", "/", *"midd", "Enter")
    expect(terminal, "middle")
