"""Ways to measure what a program costs."""

import contextlib
import dataclasses
import os
import pty
import re
import select
import statistics
import subprocess
import sys
import termios
import time
from pathlib import Path

import pyte

import harness

ROWS, COLUMNS = 40, 120
# Programs refresh once a second; this much silence ends a refresh.
QUIET_S = 0.3
PR_SET_CHILD_SUBREAPER = 36


def table(heading, *rows):
    def cell(value):
        if not isinstance(value, float):
            return str(value)
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"

    lines = [heading, ["---"] * len(heading), *rows]
    print(*("| " + " | ".join(map(cell, line)) + " |" for line in lines), "", sep="\n", flush=True)


def target(name, limit, measured, unit=""):
    return [name, f"at most {limit:.3g}{unit}", f"{measured:.3g}{unit}",
            "met" if measured <= limit else "**missed**"]


def medians(rounds, contenders):
    """Run each contender once a round, in turn. Each returns a number or a dict of numbers."""
    results = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            results[name].append(contender())
    return {name: {key: statistics.median(run[key] for run in runs) for key in runs[0]}
            if isinstance(runs[0], dict) else statistics.median(runs)
            for name, runs in results.items()}


def slowdowns(rounds, contenders):
    """Tabulates by what percent each takes longer than the first, and returns the medians.

    Each is set against the first of its own round, since the machine's speed drifts.
    """
    base, *others = names = list(contenders)
    ratios = {name: [] for name in others}
    for turn in range(rounds):
        times = {name: contenders[name]() for name in (names[::-1] if turn % 2 else names)}
        for name in others:
            ratios[name].append(100 * (times[name] / times[base] - 1))
    return tabulate_slowdowns(ratios)


def tabulate_slowdowns(ratios):
    """Returns the medians. The interval is the sign test's."""
    rounds = min(map(len, ratios.values()))
    edge = max(0, int((rounds - 1.96 * rounds ** 0.5) / 2))
    table(["Watched by", "Slower by, %", "95% interval"],
          *([name, f"{statistics.median(values):.2f}",
             f"{sorted(values)[edge]:.2f} to {sorted(values)[~edge]:.2f}"]
            for name, values in ratios.items()))
    return {name: statistics.median(values) for name, values in ratios.items()}


def total_cpu_ms(*words, env=None):
    """The CPU time of a command, with the children that it waited for."""
    with harness.started(*words, env=env, stdout=subprocess.DEVNULL,
                         stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"failed: {words}"
    return (usage.ru_utime + usage.ru_stime) * 1e3


def cpu_ms_with_helpers(*words):
    """The same, with the helpers that it leaves behind, as `perf script` does its addr2line."""
    reaper = ("import ctypes, os, resource, subprocess, sys\n"
              f"ctypes.CDLL(None).prctl({PR_SET_CHILD_SUBREAPER}, 1)\n"
              "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)\n"
              "try:\n    while os.wait(): pass\n"
              "except ChildProcessError:\n"
              "    print(1e3 * sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))")
    return float(subprocess.check_output([sys.executable, "-c", reaper, *map(str, words)],
                                         stderr=subprocess.DEVNULL))


def cpu_ms_per_interval(words_for, few, many, env=None):
    """The difference between a long and a short run leaves out starting and ending."""
    short, long = (total_cpu_ms(*words_for(count), env=env) for count in (few, many))
    return (long - short) / (many - few)


def cpu_ms_so_far(pid):
    # The id of a process's CPU clock, as clock_getcpuclockid() makes it.
    return time.clock_gettime(~pid << 3 | 2) * 1e3


def memory_mb(pid):
    """Resident memory at its peak and now, and what the kernel holds for its BPF objects."""
    peak_kb, now_kb = re.findall(r"Vm(?:HWM|RSS):\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    locked = 0
    for fdinfo in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            locked += sum(map(int, re.findall(r"memlock:\s*(\d+)", fdinfo.read_text())))
    # A map that is mapped is resident too, and must not count twice.
    locked -= 1024 * sum(map(int, re.findall(r"anon_inode:bpf-map\n(?:.*\n)*?Rss:\s*(\d+)",
                                             Path(f"/proc/{pid}/smaps").read_text())))
    return {"resident_mb": int(peak_kb) / 1024, "settled_mb": int(now_kb) / 1024,
            "bpf_mb": locked / 2**20}


@dataclasses.dataclass
class Screen:
    pid: int
    fd: int
    start: float

    def read(self, timeout):
        return os.read(self.fd, 1 << 16) if select.select([self.fd], [], [], timeout)[0] else b""

    def skip_refresh(self):
        assert self.read(30), "the program stopped drawing"
        while self.read(QUIET_S):
            pass


@contextlib.contextmanager
def on_screen(words):
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (ROWS, COLUMNS))
    start = time.monotonic()
    with harness.started(*words, stdin=slave, stdout=slave, stderr=slave,
                         env={"TERM": "xterm-256color", "HTOPRC": os.devnull,
                              "HOME": "/nonexistent", "PERF_CONFIG": os.devnull}) as process:
        os.close(slave)
        yield Screen(process.pid, master, start)
    os.close(master)


def refresh_cost(words, refreshes, warm_up=2):
    with on_screen(words) as screen:
        for _ in range(warm_up):
            screen.skip_refresh()
        before = cpu_ms_so_far(screen.pid)
        for _ in range(refreshes):
            screen.skip_refresh()
        return {"cpu_ms": (cpu_ms_so_far(screen.pid) - before) / refreshes, **memory_mb(screen.pid)}


def start_times(words):
    """Milliseconds until there is any text, and until there is a task's row with a figure."""
    display = pyte.Screen(COLUMNS, ROWS)
    stream, times = pyte.ByteStream(display), {}
    with on_screen(words) as screen:
        while "numbers_ms" not in times:
            # Rendering is slow, so it waits for a pause in the output.
            chunks = [(screen.read(30), time.monotonic())]
            assert chunks[0][0], "the program drew no task"
            while data := screen.read(QUIET_S):
                chunks.append((data, time.monotonic()))
            for data, when in chunks:
                stream.feed(data)
                text = "\n".join(display.display)
                if text.strip():
                    times.setdefault("screen_ms", (when - screen.start) * 1e3)
                if re.search(r"^\W*\d+ +(\d+ +)?[a-z].* <?\d+\.\d", text, re.MULTILINE):
                    times.setdefault("numbers_ms", (when - screen.start) * 1e3)
    return times
