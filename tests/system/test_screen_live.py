"""The screen on the real kernel and on a real terminal line."""

import datetime
import fcntl
import os
import pty
import re
import select
import shlex
import signal
import struct
import subprocess
import sys
import termios
from pathlib import Path

import pyte
import pytest

import harness
from test_endurance import held
from test_screen import expect, recording
from watching import Crew, beside_nested_task


def test_from_the_first_screen_to_a_busy_function(screen, spawn):
    harness.need_cpu_perf()
    busy = spawn(harness.workload("busy"))
    terminal = screen("-d", "0.3")
    terminal.keys("/", *str(busy.pid), "Enter")
    expect(terminal, f"▸ {busy.pid} …busy")
    terminal.keys("Enter")
    expect(terminal, f"Processes › busy {busy.pid} › Functions", "▸keep_busy busy")
    terminal.keys("L")
    expect(terminal, "led by CPU%", "▸keep_busy busy")
    terminal.keys("Escape")
    expect(terminal, "─ Processes ─", f"▸ {busy.pid} …busy")
    harness.wait_until(lambda: "perf_event" not in Path(f"/proc/{terminal.pid}/maps").read_text(),
                       "the end of sampling")


@pytest.mark.parametrize("unprivileged", [False, True])
def test_a_column_leads_sampling_to_where_its_event_happens(screen, spawn, unprivileged):
    harness.need_perf(unprivileged)
    task = spawn(*harness.unprivileged_prefix(), harness.workload("phases"), 1000000)
    terminal = screen("-d", "0.3", "-p", task.pid, "-M", "cpu_pct,fault_rate",
                      unprivileged=unprivileged, cwd="/")
    expect(terminal, f"▸ {task.pid} …phases")
    terminal.keys("Right", "L")
    expect(terminal, "› Functions…led by FAULT/s", "FAULT/s▼", "▸touch_pages phases")


def test_a_remote_screen_through_a_pipe(terminal, spawn):
    busy = spawn(harness.workload("busy"))
    window = terminal(["sh", "-c", '"$0" -d 0.1 --record - | "$0" --replay -', harness.PMTOP])
    expect(window, "REPLAY playing")
    window.keys("/", *str(busy.pid), "Enter")
    expect(window, f"▸ {busy.pid} …busy")
    window.keys("q")
    assert window.wait_exit() == 0


def test_the_first_screen_has_numbers_in_every_column(screen):
    harness.need_bpf()
    terminal = screen("-d", "0.3", width=200, height=60)
    terminal.wait_for(re.compile(r"PID.* CPU%.* CSW/s.* FAULT/s.*\n. +all +[<\d]"))
    assert "n/a" not in terminal.capture()


def test_keys_answer_within_an_hour_long_interval(screen):
    terminal = screen("-d", "3600", width=120)
    expect(terminal, "interval 3600s", "all")
    terminal.keys("H")
    expect(terminal, "Threads", "TID")
    terminal.keys("v", *"os", "Enter")
    expect(terminal, "view os", "all")
    terminal.keys("d", *"soon", "Enter")
    expect(terminal, "interval 3600s", "soon")
    terminal.keys("d", *"0.25", "Enter")
    expect(terminal, "interval 0.25s")


def test_idle_tasks(screen, spawn):
    sleeper = spawn("sleep", "1000")
    harness.wait_until(lambda: "nanosleep" in Path(f"/proc/{sleeper.pid}/wchan").read_text())
    terminal = screen("-d", "0.2", width=120)
    terminal.keys("/", *str(sleeper.pid), "Enter")
    terminal.wait_for("No task that ran matches")
    terminal.keys("i", "c")
    expect(terminal, f"{sleeper.pid} … S sleep 1000 0.0")


def test_a_task_in_a_nested_pid_namespace_has_one_row_among_the_idle(terminal):
    harness.need_bpf()
    harness.need_namespaces()
    window = terminal(harness.command("-d", "0.1", "--pane", "task", prefix=beside_nested_task()))
    window.wait_for(re.compile(r"\[unattributed\]| busy "))
    window.keys("i")
    shown = expect(window, "PID", "unshare", "Quit").split("PID")[1]
    assert len([line for line in shown.split("\n") if " busy " in line]) == 1


def test_a_new_thread_is_the_same_row_asleep_and_awake(screen, spawn, tmp_path):
    harness.need_bpf()
    path = tmp_path / "recording"
    terminal = screen("-H", "-d", "0.05", "-e", "page-faults", "--record", path, width=120)
    expect(terminal, "all")
    crew = Crew(spawn)
    terminal.keys("/", *str(crew.pid), "Enter")
    crew.do("hire 2")
    harness.wait_until(lambda: crew.do("touch 1000") or "hand" in terminal.capture())
    terminal.wait_for("No task that ran matches")
    terminal.keys("i")
    terminal.wait_for(re.compile(r"hand +0\b"))
    terminal.keys("q")
    assert terminal.wait_exit() == 0
    threads = harness.rows(harness.records("--replay", path, "-H", "--total")[-1], "task")
    assert sorted(row["comm"] for row in threads if row["pid"] == crew.pid) == [
        "crew", "hand", "hand"]


def test_an_added_event_is_counted(screen):
    harness.need_cpu_perf()
    terminal = screen("-d", "0.2", "--pane", "cpu", "-M", "cpu_pct")
    terminal.keys("e", *"cpu-clock")
    expect(terminal, "▸cpu-clock")
    terminal.keys("Enter")
    terminal.wait_for(re.compile(r"cpu-clock.*\n.*all.*\dms"))


def test_pause_freezes_the_numbers(screen, tmp_path):
    path = tmp_path / "recording"
    terminal = screen("-d", "0.02", "--record", path)
    expect(terminal, "all")
    terminal.keys("Z")
    frozen = expect(terminal, "PAUSED", "Quit")
    for _ in range(5):
        size = path.stat().st_size
        harness.wait_until(lambda: path.stat().st_size > size, "another interval")
    assert terminal.capture() == frozen
    terminal.keys("Z")
    terminal.wait_gone("PAUSED")


def test_without_privilege(screen):
    terminal = screen("-d", "0.2", unprivileged=True, cwd="/")
    terminal.wait_for(re.compile(r"CPU \d+ +[<\d]"))
    terminal.wait_for(re.compile(r"\d+ \S+ +pmtop +[<\d]"))


def test_count_ends_the_screen(screen):
    assert screen("-d", "0.05", "-n", "3").wait_exit() == 0


def in_a_shell(terminal):
    window = terminal(["env", "PS1=ready> ", "sh", "-i"])
    window.wait_for("ready>")
    window.type("ulimit -c 0; before=$(stty -g); "
                + shlex.join(harness.command("--replay", recording())) + "\r")
    window.wait_for("postgres")
    assert window.variable("alternate_on") == window.variable("mouse_any_flag") == "1"
    return window, int(Path(f"/proc/{window.pid}/task/{window.pid}/children").read_text())


def assert_restored(window):
    window.wait_gone("postgres")
    window.type('test "$before" = "$(stty -g)" && echo line-is-$((1 + 1))\r')
    window.wait_for("line-is-2")
    modes = ("alternate_on", "mouse_any_flag", "keypad_flag", "cursor_flag")
    assert [window.variable(mode) for mode in modes] == ["0", "0", "0", "1"]


@pytest.mark.parametrize("way", ["q", "C-c", "C-\\", signal.SIGTERM, signal.SIGHUP, signal.SIGABRT,
                                 signal.SIGUSR1, signal.SIGSEGV], ids=str)
def test_terminal_is_restored(terminal, way):
    if way == signal.SIGSEGV and harness.sanitized():
        pytest.skip("the sanitizer catches this signal")
    window, pid = in_a_shell(terminal)
    if isinstance(way, str):
        window.keys(way)
    else:
        os.kill(pid, way)
    harness.wait_until(lambda: not Path(f"/proc/{pid}").exists(), "pmtop's end")
    assert_restored(window)


def test_suspend_and_resume(terminal):
    window, pid = in_a_shell(terminal)
    window.keys("C-z")
    window.wait_for("Stopped")
    assert_restored(window)
    window.resize(100, 30)
    window.type("fg\r")
    window.wait_for(lambda shown: "Quit" in shown.split("\n")[29])
    window.keys("End", "H")
    expect(window, "Threads", "scanner", "▸ 700 700")
    assert window.variable("mouse_any_flag") == "1"


def test_unknown_terminal_type(screen):
    terminal = screen("--replay", recording(), env={"TERM": "no-such-terminal"})
    expect(terminal, "postgres", "TERM 'no-such-terminal' is unknown")


def test_dumb_terminal_gets_text(screen):
    terminal = screen("-n", "1", "-d", "0.05", env={"TERM": "dumb"}, width=200, height=500)
    assert terminal.wait_exit() == 0
    assert "TERM 'dumb' cannot move the cursor" in terminal.tmux("capture-pane", "-p", "-S", "-")


class Line:
    """pmtop on a bare pseudo-terminal, with SIGHUP ignored as under nohup."""

    def __init__(self, spawn, cleanup, *args, **options):
        master, slave = pty.openpty()
        self.master = cleanup.enter_context(open(master, "r+b", buffering=0))
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        self.process = spawn("sh", "-c", 'trap "" HUP; exec "$@"', "sh",
                             *harness.command(*args, **options), cwd="/",
                             stdin=slave, stdout=slave, stderr=slave,
                             env={"TERM": "xterm-256color"})
        os.close(slave)
        self.screen = pyte.Screen(80, 24)
        self.stream = pyte.ByteStream(self.screen)

    def writes(self):
        return int(Path(f"/proc/{self.process.pid}/io").read_text().split("syscw:")[1].split()[0])

    def read_until(self, pattern, row, silence=0):
        """All bytes until a row matches, and then until so many seconds of silence."""
        output = b""
        while True:
            found = re.search(pattern, "".join(self.screen.buffer[row][x].data for x in range(80)))
            if not select.select([self.master], [], [], silence if found else 30)[0]:
                assert found, "\n".join(self.screen.display)
                return output
            output += (piece := self.master.read(65536))
            self.stream.feed(piece)


@pytest.mark.parametrize("source", ["live", "replay"])
def test_hang_up_ends_the_screen(spawn, cleanup, source):
    options = ["-d", "3600"] if source == "live" else ["--replay", recording()]
    line = Line(spawn, cleanup, *options)
    line.master.write(b"Z")
    line.read_until("Quit", row=23)
    line.master.close()
    assert line.process.wait(timeout=30) == 0


def test_only_changes_are_sent_and_names_stay_text(spawn, cleanup):
    line = Line(spawn, cleanup, "--replay", recording())
    first = line.read_until("Quit", row=23)
    line.master.write(b"Z{")
    first += line.read_until("paused", row=1, silence=0.3)
    assert b"a?[2Jb?c??" in first
    first.decode()
    line.master.write(b"\033[H")
    assert line.read_until("1/12", row=1, silence=0.3) == b""
    writes = line.writes()
    line.master.write(b".")
    step = line.read_until("2/12", row=1, silence=0.3)
    assert b"postgres" not in step and len(step) < len(first) / 4
    assert line.writes() - writes <= 3


# Loading and detaching BPF take a while, so it gets fewer.
@pytest.mark.parametrize("switches, unprivileged", [(1000, True), (40, False)])
def test_memory_and_descriptors_stay_flat_through_view_switches(spawn, cleanup, switches,
                                                                unprivileged):
    target = spawn(*harness.unprivileged_prefix(), "sleep", 1000)
    line = Line(spawn, cleanup, "-d", "0.01", "-p", target.pid, unprivileged=unprivileged)
    names = [view["name"] for view in harness.records("--list", "views")[0]["views"]]

    def switch(keys):
        """Each view gets as far as its first numbers, which is when the header has `self`."""
        for key in keys:
            line.master.write(b"%d" % key)
            line.read_until(f" {names[key - 1]} .* self", row=0)
        return held(line.process.pid)

    cycle = [2, 3, 4, 5, 6, 7, 8, 9, 2, 1]
    # Enough to fill the memory that is kept for rewinding.
    memory_kb, descriptors = switch(cycle * 4)
    switch(cycle * (switches // len(cycle)))

    def is_flat():
        """The last symbols may still be on their way out. The sanitizer keeps freed memory."""
        now = switch([2, 1])
        return now[1] <= descriptors and (now[0] < memory_kb + 1000 or harness.sanitized())

    harness.wait_until(is_flat, lambda: f"{memory_kb, descriptors}, not {held(line.process.pid)}")
    line.master.write(b"q")
    assert line.process.wait() == 0


def test_a_live_task_with_an_odd_name(screen, spawn):
    task = spawn(sys.executable, "-c", r"""
import time
open("/proc/self/comm", "wb").write(b"\033[2J\n)\xe6\x95")
while True: time.sleep(0.01)""")
    terminal = screen("-d", "0.2", "-p", task.pid)
    expect(terminal, "pmtop", f"{task.pid} … ?[2J?)??", "Quit")


def test_keys_load_no_program_and_leave_no_gap_or_secret_in_the_recording(screen, spawn, tmp_path):
    harness.need_bpf()
    task = spawn("sh", "-c", "sleep 1000; true", "s3cret")
    terminal = screen("-d", 0.05, "-p", task.pid, "--record", tmp_path / "r", width=140)

    def programs():
        return set(re.findall(r"prog_id:\s+(\d+)",
                              subprocess.getoutput(f"cat /proc/{terminal.pid}/fdinfo/*")))

    expect(terminal, f"▸ {task.pid} ")
    before = programs()
    terminal.keys("c")
    expect(terminal, "s3cret")
    terminal.keys("v")
    terminal.type("waits\r")
    expect(terminal, "SLEEP%", f"▸ {task.pid} ")
    assert programs() == before != set()
    terminal.keys("F")
    harness.wait_until(lambda: programs() > before, "the program that stacks need")
    terminal.keys("Escape")
    harness.wait_until(lambda: programs() == before, "the end of sampling")
    terminal.keys("q")
    assert terminal.wait_exit() == 0
    replayed = harness.records("--replay", tmp_path / "r", "--cmdline")
    assert "s3cret" not in str(replayed)
    first, last = (datetime.datetime.fromisoformat(replayed[i]["time"]) for i in (0, -1))
    assert sum(record["interval_s"] for record in replayed[1:]) == pytest.approx(
        (last - first).total_seconds(), abs=0.02)


def test_a_stopped_terminal_holds_up_neither_a_recording_nor_the_end(spawn, cleanup, tmp_path):
    line = Line(spawn, cleanup, "-d", 0.01, "--record", tmp_path / "r")
    line.read_until("Quit", row=23)
    line.master.write(b"\x13")
    size = (tmp_path / "r").stat().st_size
    harness.wait_until(lambda: (tmp_path / "r").stat().st_size > size + 100_000)
    line.process.terminate()
    line.process.wait(30)


def test_a_signal_is_offered_for_the_process_that_was_entered(spawn, screen):
    harness.need_perf()
    busy, asleep = spawn(harness.workload("busy")), spawn("sleep", 600)
    terminal = screen("-d", 0.2, "-p", f"{busy.pid},{asleep.pid}", "--pane", "cpu,task", height=40)
    expect(terminal, f"▸ {busy.pid} ")
    terminal.keys("BTab", "Home", "Up", "Enter")
    expect(terminal, "CPUs › all", f" {asleep.pid} ")
    terminal.keys("End")
    expect(terminal, f"▸ {asleep.pid} ")
    terminal.keys("f")
    expect(terminal, f"› sleep {asleep.pid} › ")
    terminal.keys("k")
    expect(terminal, f"Signal for sleep {asleep.pid}")


def test_a_functions_lines_are_those_of_its_own_program(spawn, screen, tmp_path):
    harness.need_perf()
    for name in "alpha", "beta":
        (tmp_path / f"{name}.c").write_text("int main(void) { for (;;); }")
        subprocess.run([harness.need_program("gcc"), "-g", "-o", name, f"{name}.c"], cwd=tmp_path,
                       check=True)
    pids = ",".join(str(spawn(tmp_path / name).pid) for name in ("alpha", "beta"))
    terminal = screen("-d", 0.5, "-p", pids, "--view", "hot")
    expect(terminal, "main", "main")
    terminal.keys("Home", "Enter")
    shown = expect(terminal, "main › Lines", "a.c:1")
    assert ("alpha.c:1" in shown) != ("beta.c:1" in shown)
