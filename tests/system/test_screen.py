"""Keys, and the screen that they must give, on recordings of the scene in tests/unit/scene.c."""

import functools
import random
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml

import harness


@functools.cache
def folder():
    return tempfile.TemporaryDirectory(prefix="pmtop-scenes-")


@functools.cache
def recording(panes="cpu,task", cpus=4, gpus=0, workers=0):
    path = Path(folder().name, f"{panes}-{cpus}-{gpus}-{workers}")
    subprocess.run([harness.PMTOP.with_name("record-scene"), path, panes, str(cpus), str(gpus),
                    str(workers)], check=True)
    return path


@pytest.fixture
def scene(screen):
    """The scene, paused at its first interval."""
    def start(width=80, height=24, env=None, **shape):
        terminal = screen("--replay", recording(**shape), width=width, height=height,
                          env={"TZ": "UTC", **(env or {})})
        terminal.wait_for("REPLAY")
        terminal.keys("Z", "{")
        terminal.wait_for(re.compile(r"paused.* 1/12"))
        return terminal

    return start


def expect(terminal, *lines):
    """These come in this order, each within a line. Spaces may be more, and … is anything."""
    patterns = [re.escape(line).replace(r"\ ", " +").replace("…", ".*") for line in lines]
    return terminal.wait_for(re.compile(r"(?s:.*)\n.*".join(patterns)))


def go_to(terminal, interval):
    terminal.keys("g", *str(interval), "Enter")
    terminal.wait_for(f" {interval}/12")


def click(terminal, text, button=0):
    """In whichever encoding the program has asked for."""
    lines = terminal.wait_for(text).split("\n")
    y = next(y for y, line in enumerate(lines) if text in line) + 1
    x = lines[y - 1].index(text) + 1
    if terminal.variable("mouse_sgr_flag") == "1":
        press, release = (f"\033[<{button};{x};{y}{end}" for end in "Mm")
    else:
        press, release = (f"\033[M{32 + code:c}{32 + x:c}{32 + y:c}" for code in (button, 3))
    terminal.type(press + release if button == 0 else press)


def test_first_screen(scene):
    terminal = scene()
    expected = f"""\
 pmtop  db1 · scene · invented · bpf · 1s · self 0.10%
 REPLAY  paused      1×  2026-01-05 10:00:01  ●──────────────────────────  1/12
 CPU% !{"▆" * 11}{"▅" * 11}{"▆" * 23}{"▇" * 18} j J jump
 ● memory-bound: postgres 100 (LL_MPKI 30.00~). It waits for memory          +1
─ CPUs {"─" * 62} 2 more → ─
              CPU%      IPC   LL_MPKI   FAULT/s  ■RET% ■STALL%     VERDICT
 all          31.2     1.02      6.42~    90.7k  ■■■■■■■■■■■■■■■■
 CPU 0        23.0     0.74      8.59~      705  ■■■■■■■■■■■■■■■■
 CPU 1        45.0     0.40     30.00~        0  ■■■■■■■■■■■■■■■■  memory-bound
 CPU 2        20.0     2.50      1.00~       40  ■■■■■■■■■■■■■■■■
 CPU 3        37.0     1.16      2.00~    90.0k  ■■■■■■■■■■■■■■■■  page faults
─ Processes {"─" * 68}
     PID COMMAND                 CPU%▼     IPC   LL_MPKI  FAULT/s  VERDICT
         all                    125.0     1.02      6.42~   90.7k
▸    100 postgres                55.0     0.40     30.00~       0  memory-bound
     300 cc1                     30.0     1.20      2.00~   90.0k  page faults
     200 gzip                    20.0     2.50      1.00~      40
     400 cron                     8.0     1.00      2.00~       5
     500 make +children           5.0     1.00      2.00~     700
     600 数据库                   4.0     1.00      2.00~       0
     700 a?[2Jb?c??               3.0     1.00      2.00~       0
 No BR_MPKI: this core counts no branches
 memory-bound: It waits for memory                                     ~ scaled
 ? Help  Enter Open  x Explain  F Flame  Z Pause  , . Step  v View  q Quit
"""
    terminal.wait_for(lambda shown: shown == expected)


def test_findings_name_what_is_slow_and_why(scene):
    terminal = scene(width=132, height=40)
    expect(terminal, "Findings", "● memory-bound: postgres 100 (LL_MPKI 30.00~). It waits for",
           "● page faults: cc1 300 (FAULT/s 90.0k). It touches new memory", "CPUs")
    terminal.keys("H")
    expect(terminal, "● memory-bound: scanner 101 (…) and 1 more")
    go_to(terminal, 9)
    assert "page faults" not in expect(terminal, "● memory-bound")


def test_findings_follow_the_path(scene):
    terminal = scene()
    terminal.keys("Down", "Down", "Enter")
    expect(terminal, "● Nothing stands out", "▸deflate")


def test_a_share_past_its_threshold_is_a_finding(scene, tmp_path):
    view = tmp_path / "strict.yaml"
    view.write_text("version: 1\npanes: [{kind: cpu, columns: [fault_rate, "
                    "{metric: cpu_pct, warn: 30, crit: 33}]}]\n")
    terminal = scene()
    go_to(terminal, 4)
    terminal.keys("v")
    terminal.type(f"{view}\r")
    expect(terminal, "● Nothing stands out", "all…26.")
    terminal.keys("}")
    expect(terminal, "● high: over all CPUs (CPU% 38.")


def test_sort_and_reverse(scene):
    terminal = scene()
    terminal.keys(">")
    expect(terminal, "IPC▼", "▸ 200 gzip", "300 cc1", "100 postgres")
    terminal.keys("R")
    expect(terminal, "IPC▲", "▸ 100 postgres", "300 cc1", "200 gzip")
    terminal.keys("R", "<", "<")
    expect(terminal, "PID▲", "100 postgres", "200 gzip", "300 cc1", "400 cron")
    terminal.keys("Right", "Right", "Right", "s")
    expect(terminal, "FAULT/s▼", "▸ 300 cc1 …90.0k", "500 make")


def test_filter(scene):
    terminal = scene()
    terminal.keys("/", "C", "r", "q")
    expect(terminal, "No task that ran matches", "Filter: Crq")
    terminal.keys("BSpace", "Enter")
    assert "gzip" not in expect(terminal, "filter 'Cr'", "▸ 400 cron", "Help")
    terminal.keys("Escape")
    expect(terminal, "postgres", "gzip", "cron")
    terminal.keys("/", "2", "0", "0", "Enter")
    expect(terminal, "filter '200'", "▸ 200 gzip")


def test_threads_and_command_lines(scene):
    terminal = scene(width=120)
    terminal.keys("H")
    expect(terminal, "Threads", "PID TID", "100 101 scanner 45.0", "100 100 postgres 10.0")
    terminal.keys("H", "c")
    expect(terminal, "Processes", "100 /usr/bin/postgres --fast 55.0")


def test_scrolling(scene):
    terminal = scene(workers=100)
    terminal.keys("End")
    expect(terminal, "107 of 107", "all", "▸ 1099 worker")
    terminal.keys("PPage", "Home")
    expect(terminal, " 1-…of 107", "▸ 100 postgres")


def test_selection_follows_its_task(scene):
    terminal = scene(width=100)
    terminal.keys("Down", "Down")
    expect(terminal, "postgres", "cc1", "▸ 200 gzip")
    go_to(terminal, 10)
    expect(terminal, "▸ 200 gzip 74.0", "postgres")
    terminal.keys("H")
    expect(terminal, "▸ 200 200 gzip")


def test_selected_task_keeps_its_line_while_idle(scene):
    terminal = scene()
    terminal.keys("Down", "Down", "Down", ".", ".")
    shown = expect(terminal, " 3/12", "▸ 400 cron (idle)")
    assert not re.search(r"\(idle\).*\d", shown)
    terminal.keys("Down")
    assert "cron" not in expect(terminal, "▸ 500 make")


def test_exited_task_lingers_dimmed(scene):
    terminal = scene()
    terminal.keys(".", ".", ".", ".")
    expect(terminal, " 5/12", "gzip 44.0", "make", "300 cc1 (exited) 30.0")
    line = next(line for line in terminal.capture(colours=True).split("\n") if "cc1" in line)
    assert set(re.findall(r"38;5;(\d+)", line)) <= {"244", "32"}
    terminal.keys(".", ".")
    assert "cc1" not in expect(terminal, " 7/12")


def test_the_selection_does_not_rest_on_an_exited_task(scene):
    terminal = scene()
    terminal.keys("Right", "Right", "Right", "s", ".", ".", ".")
    expect(terminal, " 4/12", "▸ 500 make", "300 cc1 (exited)")


def test_path_from_cpu_to_function(scene):
    terminal = scene()
    terminal.keys("Tab", "Down", "Enter")
    assert "gzip" not in expect(terminal, "CPUs › CPU 1 › Processes", "▸ 100 postgres 45.0")
    terminal.keys("Escape", "Up", "Up", "Enter")
    expect(terminal, "CPUs › all › Processes", "▸ 100 postgres 55.0")
    terminal.keys("Enter")
    expect(terminal, "CPUs › all › postgres 100 › Threads", "▸ 101 scanner", "100 postgres")
    terminal.keys("Enter")
    shown = expect(terminal, "› postgres 100 › scanner 101 › Functions",
                   "▸heap_scan postgres 450 45.0…0.40?", "? estimated")
    assert "parse" not in shown
    terminal.keys("x")
    expect(terminal, "cpu_pct of heap_scan", "Samples 450")
    terminal.keys("Escape")
    terminal.wait_gone("cpu_pct of")
    terminal.keys("Escape")
    expect(terminal, "postgres 100 › Threads", "▸ 101 scanner")


def test_single_thread_goes_straight_to_functions(scene):
    terminal = scene()
    terminal.keys("Down", "Down", "Enter")
    expect(terminal, "Processes › gzip 200 › Functions", "▸deflate gzip 200 20.0")


def test_functions_of_a_cpu(scene):
    terminal = scene()
    terminal.keys("Tab", "f")
    assert "heap_scan" not in expect(terminal, "CPUs › CPU 0 › Functions", "▸parse")


def test_cgroup_leads_to_its_tasks(scene):
    terminal = scene(panes="cgroup", width=100)
    terminal.keys("Down")
    expect(terminal, "/system.slice/postgresql.service 55.0", "▸/user.slice 55.0")
    terminal.keys("Enter")
    shown = expect(terminal, "Cgroups › /user.slice › Processes", "cc1", "gzip", "make")
    assert "postgres" not in shown


def test_explain(scene):
    terminal = scene(height=30)
    terminal.keys("Right", "Right", "x")
    expect(terminal, "llc_mpki of postgres", "Meaning Cache misses",
           "Formula 1000 * misses / instructions", "Value 30 per 1k instructions", "State scaled",
           "Coverage 50% of the time", "Event misses",
           "raw count 3300000, running 275 of 550 ms enabled", "taken as 6600000",
           "Event instructions", "raw count 220000000", "Verdict memory-bound: It waits for memory",
           "because llc_mpki > 20")


def test_baseline(scene):
    terminal = scene()
    go_to(terminal, 4)
    terminal.keys("b", ".", ".")
    expect(terminal, "CHANGE FROM 10:00:04", "postgres +0.0", "gzip +12.0")
    terminal.keys("{")
    expect(terminal, "cc1 30.0", "gzip -18.0")
    terminal.keys("b")
    assert "CHANGE" not in expect(terminal, "gzip 20.0")


def test_notes_and_limits_are_visible(scene):
    terminal = scene()
    terminal.keys("}")
    expect(terminal, "6 of 9 tasks have counters", "FAULT/s: user mode only",
           "No BR_MPKI: this core counts no branches")
    terminal.keys("Enter")
    expect(terminal, "7 lost")


def test_256_cpus_fit_as_a_heat_map(scene):
    terminal = scene(cpus=256, env={"NO_COLOR": "1"})
    shown = expect(terminal, "map of CPU%", "postgres")
    cells = "".join(re.findall(r"^ +\d+ ([▁-▇× ]+)$", shown, re.MULTILINE)).replace(" ", "")
    assert len(cells) == 256
    assert (cells[5], cells[50], cells[99], cells[100]) == ("×", "▄", "▇", "▁")
    terminal.keys("Tab", "End", "Left")
    expect(terminal, "▸CPU 254 54.0")
    terminal.keys("m")
    expect(terminal, "CPU 253 53.0", "▸CPU 254 54.0")
    terminal.keys("Home")
    expect(terminal, "CPU 5 offline")


def test_roll_up(scene):
    terminal = scene()
    terminal.keys("r")
    expect(terminal, "Cores", "core 0 34.0", "core 2 28.5")
    terminal.keys("r")
    expect(terminal, "Packages", "package 0 34.0", "package 1 28.5")
    terminal.keys("r", "Tab", "Down", "Enter")
    assert "postgres" not in expect(terminal, "NUMA nodes › node 1 › Processes", "cc1", "gzip")


def test_stacked_bar_is_proportional(scene):
    terminal = scene(width=160, env={"NO_COLOR": "1"})
    bar = re.search(r"CPU 2 .* ([█▒]+)", terminal.capture())[1]
    assert re.fullmatch("█+▒+", bar) and abs(bar.count("█") - len(bar) * 0.625) <= 0.5


def test_sparkline_shows_history(scene):
    terminal = scene(width=120)
    terminal.keys(*"." * 11)
    expect(terminal, "gzip 86.0 …▂▃▃▃▄▄▄▅▅▅▆▆")


def test_one_line_for_each_gpu(scene):
    terminal = scene(panes="cpu,gpu,task", gpus=8, height=40)
    expect(terminal, "CPU 3", *(f"GPU {n} i915…{n + 1}0.0 GPU%" for n in range(8)), "postgres")


def test_a_gpu_leads_to_its_processes_and_their_functions(scene):
    terminal = scene(panes="engine,gpu_task,task", gpus=2, height=30)
    shown = expect(terminal, "GPU engines", "1 rcs0 20.0", "GPU processes", "1 200 gzip 20.0")
    assert shown.count("VERDICT") == 1
    terminal.keys("Tab", "Enter")
    expect(terminal, "GPU processes", "▸ 0 200 gzip")
    terminal.keys("Enter")
    expect(terminal, "GPU processes › gzip 200 › Functions", "▸deflate")


def test_a_gpu_leads_to_a_process_of_its_own(scene):
    terminal = scene(panes="engine,gpu_task,task", gpus=2, height=30)
    terminal.keys("Tab", "Down", "Enter")
    expect(terminal, "GPU processes", "▸ 1 200 gzip")


def test_columns_do_not_jump(scene):
    terminal = scene()
    headings = set()
    for interval in (1, 3, 4, 11):
        go_to(terminal, interval)
        headings.add(tuple(line for line in terminal.capture().split("\n") if " IPC" in line))
    assert len(headings) == 1 and len(headings.pop()) == 2


def test_narrow_screen_drops_the_least_important_but_never_the_sorted(scene):
    terminal = scene(panes="task")
    terminal.resize(52, 24)
    terminal.wait_for(lambda shown: re.search("PID.* IPC +FAULT/s", shown))
    terminal.keys(">", ">")
    terminal.resize(24, 8)
    expect(terminal, "LL_MPKI▼", "postgres 30.00~")


def test_resizing_from_nothing_to_huge(scene):
    terminal = scene(panes="cpu,gpu,task", cpus=256, gpus=8)
    for width, height in ((1, 1), (300, 100), (2, 50), (200, 2), (80, 24)):
        terminal.resize(width, height)
        if width >= 80:
            expect(terminal, "postgres 55.0")
    expect(terminal, "pmtop", "Quit")
    terminal.keys("q")
    assert terminal.wait_exit() == 0


def test_add_a_column_and_save_the_view(scene, tmp_path):
    terminal = scene(panes="task", width=120, env={"XDG_CONFIG_HOME": tmp_path})
    terminal.keys("e")
    terminal.type("useful")
    expect(terminal, "▸retiring_pct Useful slots")
    terminal.keys("Enter", "s")
    expect(terminal, "RET%▼", "gzip…62.5", "postgres…10.0")
    terminal.keys("e")
    terminal.type("twice=2*ipc\r")
    expect(terminal, "twice", "gzip…62.5 5")
    terminal.keys("e")
    terminal.type("broken=2*\r")
    expect(terminal, "gzip…62.5 5", "broken")

    terminal.keys("W", *"mine", "Enter")
    terminal.wait_for("Saved as")
    path = tmp_path / "pmtop/views/mine.yaml"
    saved = path.read_text()
    assert yaml.safe_load(saved)["panes"][0]["sort"] == "retiring_pct"
    terminal.keys("W", *"mine", "Enter")
    terminal.wait_for("exists")
    assert path.read_text() == saved
    terminal.keys("v", *"mine", "Enter")
    expect(terminal, "view mine", "RET%▼ twice", "gzip")


def test_pickers_switch_view_and_profile(scene, tmp_path):
    views = tmp_path / "pmtop/views"
    views.mkdir(parents=True)
    (views / "brief.yaml").write_text("version: 1\nname: brief\nabout: Only the speed\n"
                                      "panes: [{kind: task, columns: [ipc]}]\n")
    (views / "bad.yaml").write_text("version: 1\nname: bad\npanes: [{kind: nonsense}]\n")
    terminal = scene(width=120, env={"XDG_CONFIG_HOME": tmp_path})
    go_to(terminal, 4)
    terminal.keys("v", *"only speed")
    expect(terminal, "Views", "▸brief Only the speed")
    terminal.keys("Enter")
    expect(terminal, "view brief", " 4/12", "PID COMMAND IPC▼", "▸ 200 gzip 2.50")
    terminal.keys("v", *"bad", "Enter")
    expect(terminal, "view brief", "gzip 2.50", "bad.yaml:3:")
    terminal.keys("1")
    expect(terminal, "view overview", " 4/12", "postgres 55.0")
    terminal.keys("P", *"software", "Enter")
    assert "IPC " not in expect(terminal, "profile software", " 4/12", "postgres 55.0")


@pytest.mark.parametrize("term", ["tmux-256color", "xterm-256color"])
def test_mouse(scene, term):
    terminal = scene(panes="task", workers=50, env={"TERM": term})
    click(terminal, "gzip")
    expect(terminal, "▸ 200 gzip")
    click(terminal, "gzip", button=65)
    expect(terminal, "▸ 600")
    click(terminal, "FAULT/s")
    expect(terminal, "FAULT/s▼", "cc1", "make", "gzip")
    click(terminal, "gzip")
    expect(terminal, "▸ 200 gzip")
    click(terminal, "gzip")
    expect(terminal, "gzip 200 › Functions")
    click(terminal, "Quit")
    assert terminal.wait_exit() == 0


def test_an_unknown_escape_sequence_is_not_taken_for_keys(scene):
    terminal = scene(width=120)
    terminal.type("\033[27;5;13~\033[<35;2;1M\033[F\033[1;9A")
    expect(terminal, "view scene", " 1/12", "▸ 600")


def test_help(scene):
    terminal = scene()
    for key in ("h", "?", "F1"):
        terminal.keys(key)
        expect(terminal, "Help", "x explain this value", "Replay")
        terminal.keys("End")
        expect(terminal, "~ scaled", "? estimated", "denied", "Esc closes")
        terminal.keys("q")
        terminal.wait_gone("Esc closes")
    terminal.keys("F10")
    assert terminal.wait_exit() == 0


def test_replay_steps_seeks_and_speeds_up(scene):
    terminal = scene()
    for keys, expected in ((".", "10:00:02…2/12"), ("]]", "10:00:04…4/12"), (",", "10:00:03…3/12"),
                           ("}.", "10:00:12…12/12"), ("[", "10:00:11…11/12"), ("{,", " 1/12")):
        terminal.keys(*keys)
        expect(terminal, "REPLAY paused…" + expected)
    terminal.keys(*"+" * 6, "Z")
    expect(terminal, "REPLAY ended 64×…12/12", "gzip 86.0")
    terminal.keys(",")
    expect(terminal, "11/12", "gzip 80.0")


def test_piped_replay_reads_keys_from_the_terminal(terminal):
    window = terminal(["sh", "-c", 'cat "$1" | "$0" --replay -', harness.PMTOP, recording()])
    expect(window, "REPLAY ended…interval 12", "gzip 86.0")
    window.keys("H", ",")
    assert "Seek" not in expect(window, "scanner", "A pipe can only pause and step forward")
    window.keys("q")
    assert window.wait_exit() == 0


def test_odd_and_wide_names_keep_their_columns(scene):
    terminal = scene(panes="task")
    shown = expect(terminal, "500 make +children 5.0", "600 数据库 4.0", "700 a?[2Jb?c?? 3.0")
    ends = {line.replace("数据库", "x" * 6).index(".0") for line in shown.split("\n")
            if re.match(r" +[5-7]00 ", line)}
    assert len(ends) == 1


@pytest.mark.parametrize("term", ["tmux-256color", "xterm-256color", "linux", "vt100"])
def test_a_screen_drawn_by_its_changes_equals_one_drawn_whole(scene, term):
    terminal = scene(width=120, height=40, env={"TERM": term}, workers=30)
    keys = random.Random(term).choices([".", ",", ">", "<", "t", "H", "j", "\t", "?", "}"], k=40)
    for key in keys:
        terminal.type(key)
    terminal.type("/end of keys")
    terminal.wait_for("end of keys")

    def look():
        """tmux trims a line's trailing spaces, so a change of colour can fall either side."""
        return re.sub(r"((?:\033\[[\d;]*m)+)\n", r"\n\1", terminal.capture(colours=True))

    by_changes = look()
    terminal.tmux("send-keys", "-R", "C-l")
    terminal.wait_for("end of keys")
    assert look() == by_changes


def test_ascii_outside_utf8(scene):
    terminal = scene(width=120, height=40, env={"LC_ALL": "C"})
    terminal.keys(".", "Enter")
    assert expect(terminal, "Processes > postgres 100 > Threads", "> 101 scanner").isascii()
    terminal.keys("Escape")
    assert expect(terminal, "CPU 1 45.0 ####", "600 ??? 4.0").isascii()


@pytest.mark.parametrize("env, colours", [
    ({}, {"256"}), ({"TERM": "screen"}, {"8"}), ({"NO_COLOR": "1"}, set()),
    ({"TERM": "vt100"}, set()), ({"NO_COLOR": ""}, {"256"})])
def test_colours(scene, env, colours):
    shown = scene(env=env).capture(colours=True)
    kinds = {"256": r"\033\[[34]8;5;", "8": r"\033\[[34][0-7]m"}
    assert {kind for kind, pattern in kinds.items() if re.search(pattern, shown)} == colours
